#pragma once

#include <algorithm>
#include <cstddef>

#include "parallel/communicator.hpp"

namespace jaunt {

/// Partitions `total_count` items over the ranks in contiguous ranges that begin at multiples of
/// `grain_size`.
class Partition {
 public:
  Partition() = default;
  Partition(std::size_t total_count, const Communicator& communicator, std::size_t grain_size = 1)
      : total_count_(total_count),
        grain_size_(grain_size),
        rank_(communicator.get_rank()),
        rank_count_(communicator.get_rank_count()) {}

  std::size_t get_total_count() const { return total_count_; }
  std::size_t get_grain_size() const { return grain_size_; }
  std::size_t get_first_index(int rank) const {
    return std::min(total_count_, get_grain_count() * rank / rank_count_ * grain_size_);
  }
  std::size_t get_first_index() const { return get_first_index(rank_); }
  std::size_t get_local_count() const { return get_first_index(rank_ + 1) - get_first_index(rank_); }
  int get_owner_rank(std::size_t index) const {
    return static_cast<int>(((index / grain_size_ + 1) * rank_count_ - 1) / get_grain_count());
  }

 private:
  std::size_t get_grain_count() const { return (total_count_ + grain_size_ - 1) / grain_size_; }

  std::size_t total_count_ = 0, grain_size_ = 1;
  int rank_ = 0, rank_count_ = 1;
};

}  // namespace jaunt
