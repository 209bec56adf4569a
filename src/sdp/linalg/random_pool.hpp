#pragma once

#include <array>
#include <cstdint>

#include "core/random.hpp"

namespace jaunt {

/// Sequences of random numbers that cost one hash each, because they are overlapping windows of a small
/// table. The sequences are not independent, so use them only in heuristic searches whose results are
/// verified.
class RandomPool {
 public:
  static constexpr std::size_t kMaxSequenceLength = 512;

  /// `fill_random` is one of the fill functions in core/random.hpp.
  RandomPool(const RandomKey& key, void (*fill_random)(const RandomKey&, std::uint64_t, MatrixView<float>)) {
    fill_random(key, 0, {numbers_.data(), 4, numbers_.size() / 4, numbers_.size() / 4});
  }

  /// Returns a pointer to kMaxSequenceLength numbers, selected by a hash of `index`.
  const float* operator[](std::uint64_t index) const {
    const std::uint64_t hash = (index + 1) * 0x9e3779b97f4a7c15;
    return &numbers_[((hash ^ hash >> 32) * 0xd6e8feb86659fd93 >> 32) % kOffsetCount];
  }

 private:
  static constexpr std::size_t kOffsetCount = 4096;
  std::array<float, kOffsetCount + kMaxSequenceLength> numbers_{};
};

}  // namespace jaunt
