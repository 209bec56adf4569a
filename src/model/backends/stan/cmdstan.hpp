#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace jaunt {

/// An installation of CmdStan, and the arguments that compile and link a model against it.
struct CmdStan {
  std::filesystem::path directory, sundials_directory;
  std::string version;
  std::vector<std::filesystem::path> include_directories;
  std::vector<std::string> compiler_flags, linker_flags;
};

/// Returns the installation in $CMDSTAN or, if that is unset, the latest in ~/.cmdstan. Throws InputError
/// with installation instructions if there is none.
CmdStan find_cmdstan();

}  // namespace jaunt
