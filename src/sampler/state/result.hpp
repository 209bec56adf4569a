#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix_view.hpp"
#include "jaunt/summary.hpp"

namespace jaunt {

/// This rank's part of the stored, unweighted draws: `draws_per_walker` successive draws of each stored
/// walker.
struct Draws {
  /// A contiguous range of walkers. Draw t of walker first_walker_index + w is column w * draws_per_walker +
  /// t.
  struct Segment {
    std::size_t first_walker_index = 0;
    /// Rows: Summary::parameters, Summary::derived, log likelihood, log prior (with respect to x), and
    /// the index in Summary::modes.
    PaddedMatrix<double> values;
  };
  std::size_t walker_count = 0;  ///< Total over all ranks.
  std::size_t draws_per_walker = 0;
  std::vector<Segment> segments;  ///< Every rank has the same number of segments. A segment may be empty.
};

/// The fraction of the walkers in each mode, at evenly spaced sweeps.
struct ModeHistory {
  std::vector<std::int64_t> sweep_indices;
  /// One vector per entry of sweep_indices, in the order of Summary::modes.
  std::vector<std::vector<double>> mode_fractions;
};

struct Result {
  Summary summary;
  Draws draws;
  ModeHistory history;
};

}  // namespace jaunt
