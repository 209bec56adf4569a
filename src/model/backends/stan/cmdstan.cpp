#include "model/backends/stan/cmdstan.hpp"

#include <cstring>
#include <ranges>
#include <string_view>

#include "core/file_contents.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "model/backends/compiler.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

/// Returns the subdirectory of `parent` with the highest version after `prefix`, or an empty path.
fs::path find_latest_version(const fs::path& parent, std::string_view prefix) {
  fs::path latest;
  std::error_code ignored_error;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored_error)) {
    if (entry.is_directory(ignored_error) && entry.path().filename().native().starts_with(prefix) &&
        strverscmp(entry.path().c_str(), latest.c_str()) > 0)
      latest = entry.path();
  }
  return latest;
}

/// Returns the value of the last assignment to `name` in `makefile`, or an empty string.
std::string read_make_variable(const fs::path& makefile, std::string_view name) {
  std::string value;
  const std::string text = read_file_contents(makefile);
  for (const auto line_range : text | std::views::split('\n')) {
    std::string_view line(line_range);
    if (consume_token(line, " \t:?=") == name && line.contains('='))
      value = trim_whitespace(line.substr(line.find('=') + 1));
  }
  return value;
}

fs::path find_cmdstan_directory() {
  const std::string variable = get_environment_variable("CMDSTAN");
  const fs::path directory =
      variable.empty() ? find_latest_version(get_environment_variable("HOME") + "/.cmdstan", "cmdstan-")
                       : fs::path(variable);
  std::error_code ignored_error;
  if (!directory.empty() && fs::exists(directory / "bin/stanc", ignored_error))
    return fs::canonical(directory);
  throw InputError(format_text(
      "a Stan model requires CmdStan, but {}. Install it with `conda install -c conda-forge cmdstan` and "
      "activate the environment, or set CMDSTAN to the directory of an installation in which `make build` "
      "has run",
      directory.empty() ? "CMDSTAN is unset and ~/.cmdstan has no installation"
                        : format_text("{} has no bin/stanc", directory.string())));
}

}  // namespace

CmdStan find_cmdstan() {
  const fs::path directory = find_cmdstan_directory(), math = directory / "stan/lib/stan_math",
                 sundials = find_latest_version(math / "lib", "sundials_"),
                 local_makefile = directory / "make/local";
  // A packaged CmdStan names an external TBB in make/local. Otherwise `make build` builds the bundled one.
  const fs::path tbb_headers = read_make_variable(local_makefile, "TBB_INC"),
                 tbb_libraries = read_make_variable(local_makefile, "TBB_LIB"),
                 tbb_library =
                     tbb_libraries.empty() ? math / "lib/tbb/libtbb.so.2" : tbb_libraries / "libtbb.so";
  CmdStan cmdstan{directory,
                  sundials,
                  read_make_variable(directory / "makefile", "CMDSTAN_VERSION"),
                  {directory / "stan/src", math, find_latest_version(directory / "stan/lib", "rapidjson_"),
                   find_latest_version(math / "lib", "eigen_"), find_latest_version(math / "lib", "boost_"),
                   sundials / "include", sundials / "src/sundials",
                   tbb_headers.empty() ? find_latest_version(math / "lib", "tbb_") / "include" : tbb_headers},
                  {"-std=c++17", "-pthread", "-D_REENTRANT", "-DBOOST_DISABLE_ASSERTS", "-DSTAN_THREADS"},
                  {tbb_library, "-Xlinker", "-rpath", "-Xlinker", tbb_library.parent_path()}};
  if (!read_make_variable(local_makefile, "TBB_INTERFACE_NEW").empty())
    cmdstan.compiler_flags.emplace_back("-DTBB_INTERFACE_NEW");
  for (const fs::path& include_directory : cmdstan.include_directories)
    cmdstan.compiler_flags.push_back("-I" + include_directory.string());
  return cmdstan;
}

}  // namespace jaunt
