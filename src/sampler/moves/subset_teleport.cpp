#include "sampler/moves/subset_teleport.hpp"

#include "core/profiler.hpp"

namespace jaunt {

void SubsetTeleport::draw_proposals(const Tile& tile, const Sweep& sweep,
                                    MatrixView<double> subset_points) const {
  const ScopedTimer timer(Activity::numerical_kernel);
  subset_.marginal_proposal.draw_points(mixture_weights_, sweep.key, tile.first_index, subset_points);
}

void SubsetTeleport::compute_log_proposal_density(const Tile& /*tile*/, bool /*is_proposal*/,
                                                  MatrixView<const double> subset_points,
                                                  double* log_proposal_density) const {
  const ScopedTimer timer(Activity::numerical_kernel);
  thread_local std::vector<double> mode_indices;
  mode_indices.resize(subset_points.column_count);
  subset_.marginal_proposal.compute_log_density(mixture_weights_, subset_points, log_proposal_density,
                                                mode_indices.data());
}

void SubsetTeleport::propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const {
  thread_local PaddedMatrix<double> subset_points;
  subset_points.reshape(subset_.size(), z.column_count);
  draw_proposals(tile, sweep, subset_points);
  copy_rows(tile.walkers.get_z(), z);
  subset_.scatter_rows(subset_points, z);
}

std::int64_t SubsetTeleport::accept_proposals(const Tile& tile, WalkerView proposals,
                                              const Sweep& sweep) const {
  const WalkerView walkers = tile.walkers;
  thread_local PaddedMatrix<double> subset_points, log_proposal_densities;
  subset_points.reshape(subset_.size(), walkers.get_point_count());
  log_proposal_densities.reshape(2, walkers.get_point_count());
  double *current_log_g = log_proposal_densities[0], *proposed_log_g = log_proposal_densities[1];
  subset_.gather_rows(walkers.get_z(), subset_points);
  compute_log_proposal_density(tile, false, subset_points, current_log_g);
  subset_.gather_rows(proposals.get_z(), subset_points);
  compute_log_proposal_density(tile, true, subset_points, proposed_log_g);

  if (subset_.is_full_space) {
    std::copy_n(current_log_g, walkers.get_point_count(), walkers.get_log_proposal_density());
    std::copy_n(proposed_log_g, walkers.get_point_count(), proposals.get_log_proposal_density());
    return accept_or_reject_teleports(tile, proposals, sweep);
  }
  // g is not a density on the full space, so these proposals cannot be used for the evidence or as importance
  // samples.
  std::transform(current_log_g, current_log_g + walkers.get_point_count(), proposed_log_g, current_log_g,
                 std::minus());
  return accept_or_reject(tile, proposals, current_log_g, sweep.key);
}

}  // namespace jaunt
