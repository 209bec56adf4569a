#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/matrix_view.hpp"

namespace jaunt {

/// A hierarchical key for counter-based random numbers, as in RandomKey(seed)["teleport"][sweep]. Each number
/// is a pure function of a key and a global index, so it is independent of the rank and thread counts, and a
/// checkpoint stores no generator state.
struct RandomKey {
  explicit RandomKey(std::uint64_t seed);
  RandomKey operator[](std::uint64_t step) const;
  RandomKey operator[](std::string_view stream_label) const;

  std::array<std::uint32_t, 4> words;
};

/// The sequence of random numbers for one (key, index) pair.
class RandomStream {
 public:
  explicit RandomStream(const RandomKey& key, std::uint64_t index = 0) : key_(key), index_(index) {}

  std::uint64_t draw_bits();
  double draw_uniform();  ///< In (0, 1).
  double draw_normal();
  std::uint64_t draw_index(std::uint64_t upper_bound);
  /// Returns a random permutation of [0, element_count). std::shuffle would differ between standard
  /// libraries.
  std::vector<std::size_t> draw_permutation(std::size_t element_count);

 private:
  RandomKey key_;
  std::uint64_t index_;
  std::uint32_t draw_count_ = 0;
  std::array<std::uint32_t, 4> buffer_{};
};

// SIMD fills. Column i uses the index first_index + i, which must be below 2^32. They also write the padding
// columns. Two fills with the same key use the same random bits, so pass a distinct key to each.
void fill_uniform(const RandomKey& key, std::uint64_t first_index,
                  MatrixView<float> output);  ///< In (0, 1), in steps of 2^-23.
void fill_normal(const RandomKey& key, std::uint64_t first_index,
                 MatrixView<float> output);  ///< Magnitudes up to 6.5 standard deviations.
void fill_log_uniform(const RandomKey& key, std::uint64_t first_index,
                      MatrixView<float> output);  ///< Values down to -21.

}  // namespace jaunt
