#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

#include "jaunt/error.hpp"

namespace jaunt {

/// Creates a private directory in `parent`, and removes it recursively on destruction.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const std::filesystem::path& parent = std::filesystem::temp_directory_path()) {
    std::string path_template = std::filesystem::absolute(parent) / "jaunt-XXXXXX";
    if (mkdtemp(path_template.data()) == nullptr) {
      throw RunError("cannot create a temporary directory in " + parent.string() + ": " +
                     std::strerror(errno));
    }
    path_ = path_template;
  }
  ~TemporaryDirectory() {
    std::error_code ignored_error;
    std::filesystem::remove_all(path_, ignored_error);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::filesystem::path& get_path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace jaunt
