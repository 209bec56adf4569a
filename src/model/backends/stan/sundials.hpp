// SUNDIALS has Stan's implicit solvers. CmdStan's own build of it is not position-independent, so a shared
// library cannot link it, and jaunt compiles the sources that CmdStan includes.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/backends/compiler.hpp"

namespace jaunt {

/// A part of SUNDIALS, and the command that compiles it to one object file, without the argument "-o".
struct SundialsObject {
  std::string file_name;
  Command command;
};

/// Returns the parts of the SUNDIALS in `directory` that the text of the Stan `program` may call.
std::vector<SundialsObject> list_sundials_objects(const std::filesystem::path& directory,
                                                  std::string_view program);

}  // namespace jaunt
