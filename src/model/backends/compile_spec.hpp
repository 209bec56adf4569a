#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace jaunt {

enum class Language { c, cpp, fortran, stan };

/// Determines the language from the extension of `source`. Throws InputError if the extension is unknown.
Language detect_language(const std::filesystem::path& source);

/// The source files and compiler flags of a model. Paths are absolute.
struct CompileSpec {
  std::vector<std::filesystem::path> sources;
  std::vector<std::string> flags;
  std::filesystem::path working_directory;  ///< The compiler's working directory.

  /// Returns the directory argument of each occurrence of `flag`, in either form: -Idir or -I dir.
  std::vector<std::filesystem::path> get_flag_directories(std::string_view flag) const;
  /// Returns `source` relative to working_directory. Its dependencies are then also relative, so a cache
  /// entry stays valid when the directory is moved or copied.
  std::filesystem::path make_relative_path(const std::filesystem::path& source) const;
  bool uses_language(Language language) const;
};

}  // namespace jaunt
