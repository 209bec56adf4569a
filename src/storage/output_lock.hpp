#pragma once

#include <expected>
#include <filesystem>
#include <optional>
#include <string>

#include "storage/file_descriptor.hpp"

namespace jaunt {

/// Exclusive write lock on an output file and its checkpoints. It is an fcntl() lock on OUTPUT.lock, which
/// unlike flock() is cluster-wide on GPFS, and the operating system releases it however the process
/// terminates. Use on the root rank only.
class OutputLock {
 public:
  /// Throws InputError if another job holds the lock or `output_path` is not writable.
  explicit OutputLock(const std::filesystem::path& output_path);
  ~OutputLock();

  /// Returns false if the file system does not support locks.
  bool is_enforced() const { return is_enforced_; }

 private:
  /// Returns the cause if a retry may succeed, and throws RunError if not.
  std::expected<void, std::string> try_lock();

  std::filesystem::path lock_path_;
  std::optional<FileDescriptor> descriptor_;
  bool is_enforced_ = true;
};

}  // namespace jaunt
