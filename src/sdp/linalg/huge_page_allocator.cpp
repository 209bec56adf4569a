#include "sdp/linalg/huge_page_allocator.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

#include "parallel/threads.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kAlignment = 128, kHugePageSize = std::size_t{2} << 20;

std::size_t round_up_size(std::size_t byte_count, std::size_t alignment) {
  return (byte_count / alignment + 1) * alignment;
}

char* allocate_aligned(std::size_t byte_count, std::size_t alignment) {
  void* block = std::aligned_alloc(alignment, round_up_size(byte_count, alignment));
  if (block == nullptr) throw std::bad_alloc();
  if (alignment == kHugePageSize) madvise(block, round_up_size(byte_count, alignment), MADV_HUGEPAGE);
  return static_cast<char*>(block);
}

/// A first-fit arena of huge pages for medium-sized blocks.
class HugePageArena {
 public:
  /// Returns null if the arena is not yet allocated, or if `byte_count` is too large for it.
  void* try_allocate(std::size_t byte_count) {
    const std::scoped_lock lock(mutex_);
    if (pages_ == nullptr && byte_count >= kActivationThresholdBytes)
      pages_ = allocate_aligned(kCapacityBytes, kHugePageSize);
    if (pages_ == nullptr || byte_count > kCapacityBytes / 4) return nullptr;
    byte_count = round_up_size(byte_count, kAlignment);
    char* free_begin = pages_;
    for (auto allocation = allocations_.begin();
         allocation != allocations_.end() && free_begin + byte_count > allocation->first; ++allocation)
      free_begin = allocation->second;
    if (byte_count > kCapacityBytes - (free_begin - pages_)) return nullptr;
    allocations_[free_begin] = free_begin + byte_count;
    return free_begin;
  }

  bool try_release(void* block) {
    const std::scoped_lock lock(mutex_);
    return allocations_.erase(static_cast<char*>(block)) > 0;
  }

 private:
  static constexpr std::size_t kCapacityBytes = 6 * kHugePageSize;
  // Base pages for this size cost a third as much as one huge page.
  static constexpr std::size_t kActivationThresholdBytes = 100'000;

  std::mutex mutex_;
  char* pages_ = nullptr;
  std::map<char*, char*> allocations_;  // Maps the begin address of each allocated block to its end address.
};

HugePageArena huge_page_arena;

}  // namespace

void* allocate_block(std::size_t byte_count) {
  if (void* block = huge_page_arena.try_allocate(byte_count)) return block;
  return allocate_aligned(byte_count, byte_count >= kHugePageSize / 2 ? kHugePageSize : kAlignment);
}

void release_block(void* block) {
  if (!huge_page_arena.try_release(block)) std::free(block);
}

void zero_fill_parallel(void* block, std::size_t byte_count) {
  parallel_for((byte_count + kHugePageSize - 1) / kHugePageSize, [&](std::size_t page_index) {
    std::memset(static_cast<char*>(block) + page_index * kHugePageSize, 0,
                std::min(kHugePageSize, byte_count - page_index * kHugePageSize));
  });
}

}  // namespace jaunt
