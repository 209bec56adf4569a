#include "storage/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/format.hpp"
#include "parallel/partition.hpp"
#include "storage/file_descriptor.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kChecksumBlockBytes = 1 << 20;
using MagicBytes = std::array<char, 8>;
constexpr MagicBytes kTrailerMagic{'j', 'a', 'u', 'n', 't', 's', 'u', 'm'};

/// Sums over all blocks of the low and the high 32 bits of XXH3(block, seed = block index).
using HashSums = std::array<std::int64_t, 2>;

struct ChecksumTrailer {
  MagicBytes magic{};
  HashSums sums{};
};

void read_exact_bytes(int descriptor, void* data, std::size_t byte_count, std::size_t offset) {
  if (!std::cmp_equal(check_system_call(pread(descriptor, data, byte_count, static_cast<off_t>(offset))),
                      byte_count)) {
    throw RunError(
        format_text("unexpected end of file while reading {} bytes at offset {}", byte_count, offset));
  }
}

HashSums compute_checksum(const Communicator& communicator, const std::filesystem::path& path,
                          std::size_t trailer_bytes) {
  HashSums sums{};
  communicator.run_and_propagate_errors([&] {
    const FileDescriptor descriptor(path, O_RDONLY);
    const std::size_t byte_count = check_system_call(lseek(descriptor, 0, SEEK_END)) - trailer_bytes;
    const Partition partition(byte_count, communicator, kChecksumBlockBytes);
    std::vector<char> block(std::min(kChecksumBlockBytes, partition.get_local_count()));
    for (std::size_t offset = partition.get_first_index();
         offset < partition.get_first_index() + partition.get_local_count(); offset += kChecksumBlockBytes) {
      const std::size_t block_size = std::min(kChecksumBlockBytes, byte_count - offset);
      read_exact_bytes(descriptor, block.data(), block_size, offset);
      const std::uint64_t hash = XXH3_64bits_withSeed(block.data(), block_size, offset / kChecksumBlockBytes);
      sums[0] += static_cast<std::int64_t>(hash & 0xffffffff);
      sums[1] += static_cast<std::int64_t>(hash >> 32);
    }
  });
  communicator.all_reduce_sum(sums);
  return sums;
}

ChecksumTrailer read_trailer(const std::filesystem::path& path) {
  const FileDescriptor descriptor(path, O_RDONLY);
  const std::size_t byte_count = check_system_call(lseek(descriptor, 0, SEEK_END));
  ChecksumTrailer trailer;
  if (byte_count >= sizeof trailer)
    read_exact_bytes(descriptor, &trailer, sizeof trailer, byte_count - sizeof trailer);
  return trailer;
}

}  // namespace

void WriteLog::record_write(std::size_t file_offset, std::span<const std::byte> bytes) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += kChecksumBlockBytes) {
    const std::size_t byte_count = std::min(kChecksumBlockBytes, bytes.size() - offset);
    extents_.push_back({file_offset + offset, byte_count, XXH3_64bits(&bytes[offset], byte_count)});
  }
}

void WriteLog::verify_file(const std::filesystem::path& path) const {
  const FileDescriptor descriptor(path, O_RDONLY);
  std::vector<char> block;
  for (const auto& [file_offset, byte_count, hash] : extents_) {
    if (block.size() < byte_count) block.resize(byte_count);
    read_exact_bytes(descriptor, block.data(), byte_count, file_offset);
    if (XXH3_64bits(block.data(), byte_count) != hash)
      throw RunError(
          format_text("the {} bytes at offset {} differ from those written", byte_count, file_offset));
  }
}

void append_checksum(const Communicator& communicator, const std::filesystem::path& path) {
  const ChecksumTrailer trailer{kTrailerMagic, compute_checksum(communicator, path, 0)};
  communicator.run_on_root([&] {
    const FileDescriptor descriptor(path, O_WRONLY | O_APPEND);
    if (check_system_call(write(descriptor, &trailer, sizeof trailer)) != sizeof trailer) {
      throw RunError(std::generic_category().message(ENOSPC));
    }
    check_system_call(fsync(descriptor));
  });
}

std::expected<void, std::string> verify_checksum(const Communicator& communicator,
                                                 const std::filesystem::path& path) {
  try {
    ChecksumTrailer trailer;
    communicator.run_and_propagate_errors([&] { trailer = read_trailer(path); });
    if (communicator.all_reduce_or(trailer.magic != kTrailerMagic))
      return std::unexpected("is truncated: it does not end in a checksum");
    if (communicator.all_reduce_or(compute_checksum(communicator, path, sizeof trailer) != trailer.sums)) {
      return std::unexpected("is corrupt: its checksum does not match");
    }
    return {};
  } catch (const RunError& error) {
    return std::unexpected(std::string("cannot be read: ") + error.what());
  }
}

}  // namespace jaunt
