// Serial improvements of one cut. `a` is a whole matrix, and `sides` is 0 or 1 for each of its rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sdp/maxcut/spin_kernels.hpp"

namespace jaunt {

/// Partition crossover with the cut in each of the first `lane_count` bits of `masks`. No edge joins two
/// connected components of the vertices on which two cuts differ, so each component independently takes the
/// sides of the better cut. The result is at least as good as every one of the cuts.
void merge_cuts(const CsrMatrix& a, std::span<const kernels::LaneMask> masks, std::size_t lane_count,
                std::span<std::uint8_t> sides);

/// Flips single vertices while that increases the cut weight, in double precision. Returns the cut weight.
double improve_cut_greedily(const CsrMatrix& a, std::span<std::uint8_t> sides, int max_pass_count = 10);

/// Returns the first decile of the nonzero costs of flipping one vertex, near the local optimum of `sides`,
/// or infinity if there are none.
double estimate_excitation_cost(const CsrMatrix& a, std::vector<std::uint8_t> sides);

}  // namespace jaunt
