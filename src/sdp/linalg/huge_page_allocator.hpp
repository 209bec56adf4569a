// Allocation on huge pages. With base pages, random access to a large matrix misses the TLB, and page faults
// take a fifth of the time of a small solve.
#pragma once

#include <cstddef>
#include <vector>

namespace jaunt {

/// Allocates and releases blocks that are aligned for SIMD. Thread-safe.
void* allocate_block(std::size_t byte_count);
void release_block(void* block);

void zero_fill_parallel(void* block, std::size_t byte_count);

template <class T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <class U>
  explicit HugePageAllocator(const HugePageAllocator<U>& /*other*/) {}

  T* allocate(std::size_t element_count) {
    return static_cast<T*>(allocate_block(element_count * sizeof(T)));
  }
  void deallocate(T* values, std::size_t /*element_count*/) { release_block(values); }
  void construct(T* /*value*/) {}
  bool operator==(const HugePageAllocator&) const = default;
};

/// A vector of numbers that uses HugePageAllocator. New elements are uninitialized unless a value is
/// supplied.
template <class T>
using HugePageVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace jaunt
