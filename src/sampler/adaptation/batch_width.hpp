// Batch widths follow the dimension and `walkers`, and never the ranks or threads, so that results are the
// same on any layout.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "jaunt/settings.hpp"

namespace jaunt {

/// The width of a sampling batch, which is half of the ensemble, with the default walker count.
inline constexpr std::size_t kMinBatchWidth = 256;

/// Returns the number of points that a batch of the mode search aims for.
inline std::size_t get_batch_width(const Settings& settings) {
  // The search's evaluations grow as the square root of the width, so a wider batch would leave too few.
  constexpr std::size_t kMaxBatchWidth = 16'384;
  return std::clamp<std::size_t>(settings.walkers.value_or(0) / 2, kMinBatchWidth, kMaxBatchWidth);
}

/// Returns the multiple of kMinBatchWidth that is nearest to `draw_count`, and at least one.
inline std::size_t round_to_batch_width(double draw_count) {
  return kMinBatchWidth * static_cast<std::size_t>(std::max(1L, std::lround(draw_count / kMinBatchWidth)));
}

}  // namespace jaunt
