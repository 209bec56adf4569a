#pragma once

#include <cstdint>
#include <vector>

#include "sdp/maxcut/spin_kernels.hpp"

namespace jaunt {

/// The cuts from which the search starts. Vectors have one element per local row.
struct HyperplaneCuts {
  std::vector<kernels::LaneMask> masks;
  std::vector<std::uint8_t> best_sides;
  double best_cut_weight = 0;
  double hyperplane_cut_weight = 0;  ///< The best weight among the random hyperplanes alone.
};

/// Returns the cuts given by the signs of the kLanes columns of `projections`. Collective.
HyperplaneCuts round_by_hyperplanes(const DistributedSparseMatrix& a, RowMajorMatrix<float> projections);

}  // namespace jaunt
