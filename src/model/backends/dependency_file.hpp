#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace jaunt {

/// Returns the prerequisites of the first rule of `text`, which a compiler wrote for -MD.
std::vector<std::filesystem::path> parse_compiler_dependencies(std::string_view text);

/// Returns the input files in `text`, which a linker wrote for --dependency-file.
std::vector<std::filesystem::path> parse_linker_dependencies(std::string_view text);

}  // namespace jaunt
