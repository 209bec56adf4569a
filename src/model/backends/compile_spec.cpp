#include "model/backends/compile_spec.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"

namespace jaunt {

namespace fs = std::filesystem;

Language detect_language(const fs::path& source) {
  const std::string extension = source.extension();
  if (extension == ".c") return Language::c;
  if (extension == ".stan") return Language::stan;
  for (const char* known_extension : {".cpp", ".cc", ".cxx", ".c++", ".C"}) {
    if (extension == known_extension) return Language::cpp;
  }
  for (const char* known_extension : {".f", ".for", ".f90", ".f95", ".f03", ".f08"}) {
    if (to_lower_case(extension) == known_extension) return Language::fortran;
  }
  throw InputError(format_text("{} is not C (.c), C++ (.cpp, .cc, .cxx), Fortran (.f90, .f) or Stan (.stan)",
                               source.string()));
}

bool CompileSpec::uses_language(Language language) const {
  return std::ranges::find(sources, language, detect_language) != sources.end();
}

std::vector<fs::path> CompileSpec::get_flag_directories(std::string_view flag) const {
  std::vector<fs::path> directories;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (!flags[i].starts_with(flag)) continue;
    directories.emplace_back(flags[i] == flag && i + 1 < flags.size() ? flags[i + 1]
                                                                      : flags[i].substr(flag.size()));
  }
  return directories;
}

fs::path CompileSpec::make_relative_path(const fs::path& source) const {
  return fs::relative(source.parent_path(), working_directory) / source.filename();
}

}  // namespace jaunt
