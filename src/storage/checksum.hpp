// Two checks of a file's bytes. Extent hashes are computed from memory and detect a write that failed
// silently. The trailer covers the whole file and detects later corruption; it is verified before HDF5 parses
// the file, because corrupt metadata can crash the HDF5 library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "parallel/communicator.hpp"

namespace jaunt {

/// The hashes of the byte ranges that this rank has written to one file.
class WriteLog {
 public:
  void record_write(std::size_t file_offset, std::span<const std::byte> bytes);

  /// Throws RunError unless the file at `path` contains the recorded bytes.
  void verify_file(const std::filesystem::path& path) const;

 private:
  struct Extent {
    std::size_t file_offset, byte_count;
    std::uint64_t hash;
  };
  std::vector<Extent> extents_;
};

/// Appends the checksum trailer, which HDF5 ignores, to the file at `path`. Collective.
void append_checksum(const Communicator& communicator, const std::filesystem::path& path);

/// Returns an error description if the file at `path` is truncated, corrupt or unreadable. Collective.
std::expected<void, std::string> verify_checksum(const Communicator& communicator,
                                                 const std::filesystem::path& path);

}  // namespace jaunt
