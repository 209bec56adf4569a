#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "parallel/communicator.hpp"
#include "storage/hdf5.hpp"

namespace jaunt {

/// Incremented whenever a reader of the previous format version would misinterpret a file.
inline constexpr std::int64_t kFormatVersion = 3;

/// Metadata and callbacks with which write_file_atomically() writes an HDF5 file from all ranks.
struct AtomicFileSpec {
  std::string kind;  ///< Value of the jaunt_kind attribute, such as "sample" or "checkpoint".
  /// Approximate file size. It is preallocated, so that a full disk is reported before an HDF5 write fails.
  std::size_t byte_count = 0;
  /// Called on the root rank only. Creates every group, attribute and dataset, and writes the replicated
  /// data.
  std::function<void(const hdf5::Node& file)> create_layout;
  /// Optional, called on all ranks. Writes this rank's shards of the distributed datasets.
  std::function<void(const hdf5::Node& file)> write_shards{};
  /// Optional, called on all ranks after the file at `partial_path` is closed and before it is renamed.
  std::function<void(const std::filesystem::path& partial_path)> finalize_file{};
};

/// Writes PATH.partial and renames it, so that after any interruption `path` is either the previous file or
/// the complete new one. Each rank first compares the datasets that it wrote with the file. Throws RunError
/// with `path` and the cause. Collective.
void write_file_atomically(const Communicator& communicator, const std::filesystem::path& path,
                           const AtomicFileSpec& spec);

/// Opens `path` read-only. Throws InputError if jaunt did not write it or its version exceeds kFormatVersion.
hdf5::Node open_jaunt_file(const std::filesystem::path& path);

/// Returns the AtomicFileSpec::kind that `file` was written with.
std::string read_file_kind(const hdf5::Node& file);

}  // namespace jaunt
