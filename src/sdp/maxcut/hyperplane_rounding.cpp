#include "sdp/maxcut/hyperplane_rounding.hpp"

#include <algorithm>

#include "sdp/linalg/matrix_kernels.hpp"

namespace jaunt {

HyperplaneCuts round_by_hyperplanes(const DistributedSparseMatrix& a, RowMajorMatrix<float> projections) {
  const std::size_t row_count = a.get_local_row_count();
  RowMajorMatrix<float>& spins = projections;
  // The best cut starts empty.
  HyperplaneCuts cuts{std::vector<kernels::LaneMask>(row_count), std::vector<std::uint8_t>(row_count)};
  const auto update_best_cut = [&] {
    kernels::pack_spins(spins, cuts.masks);
    kernels::unpack_spins(cuts.masks, spins);
    const auto cut_weights = a.reduce_ranges(spins, [&](RowRange range) {
      return kernels::compute_cut_weights(a.get_local_matrix(), range, spins);
    });
    const auto best_lane = std::ranges::max_element(cut_weights) - cut_weights.begin();
    if (cut_weights[best_lane] <= cuts.best_cut_weight) return;
    cuts.best_cut_weight = cut_weights[best_lane];
    for (std::size_t i = 0; i < row_count; ++i) cuts.best_sides[i] = cuts.masks[i] >> best_lane & 1;
  };
  update_best_cut();
  cuts.hyperplane_cut_weight = cuts.best_cut_weight;
  // Lane 0 separates the first color from the others. That is the best cut of a nearly bipartite graph, which
  // annealing may miss.
  for (std::size_t i = 0; i < row_count; ++i) *spins[i] = a.get_local_matrix().has_first_color(i) ? 1 : -1;
  update_best_cut();
  for (kernels::LaneMask& mask : cuts.masks) mask |= mask << kLanes;
  return cuts;
}

}  // namespace jaunt
