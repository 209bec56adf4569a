#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "jaunt/error.hpp"

namespace jaunt {

/// Returns `return_code`, or throws RunError with the errno message if it is negative.
template <class ReturnCode>
ReturnCode check_system_call(ReturnCode return_code) {
  if (return_code < 0) throw RunError(std::generic_category().message(errno));
  return return_code;
}

/// Owns a POSIX file descriptor.
class FileDescriptor {
 public:
  FileDescriptor(const std::filesystem::path& path, int flags)
      : descriptor_(check_system_call(::open(path.c_str(), flags | O_CLOEXEC, 0666))) {}
  ~FileDescriptor() { ::close(descriptor_); }
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;

  operator int() const { return descriptor_; }

 private:
  int descriptor_;
};

/// Returns the parent directory of `path`, or "." if `path` has no directory component.
inline std::filesystem::path get_parent_directory(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace jaunt
