#include "model/backends/cache_directory.hpp"

#include <sys/file.h>

#include <cerrno>
#include <cstring>
#include <string>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "model/backends/compiler.hpp"

namespace jaunt {

std::filesystem::path get_cache_directory() {
  const std::string home = get_environment_variable("HOME");
  const std::string base = get_environment_variable("XDG_CACHE_HOME", home.empty() ? "" : home + "/.cache");
  const std::string directory = get_environment_variable("JAUNT_CACHE", base.empty() ? "" : base + "/jaunt");
  if (directory.empty())
    throw InputError(
        "set JAUNT_CACHE to a cache directory for compiled models; XDG_CACHE_HOME and HOME are also unset");
  return std::filesystem::absolute(directory);
}

CacheLock::CacheLock(const std::filesystem::path& key_directory) {
  std::error_code error;
  std::filesystem::create_directories(key_directory, error);
  file_.reset(std::fopen((key_directory / "lock").c_str(), "ae"));
  if (!file_) {
    throw InputError(
        format_text("cannot write to the model cache directory {}: {}; set JAUNT_CACHE to another directory",
                    key_directory.parent_path().string(), error ? error.message() : std::strerror(errno)));
  }
  flock(fileno(file_.get()), LOCK_EX);
}

}  // namespace jaunt
