#pragma once

#include <ranges>

#include "optimize/point_batch.hpp"
#include "proposal/mixture/mixture_proposal.hpp"

namespace jaunt {

/// Draws from a proposal, with their proposal densities.
struct ProposalBatch : PointBatch {
  std::size_t draw_count = 0;
  std::vector<double> retention_probabilities;  ///< One per point. Included in the point's proposal density.

  /// Removes the evaluated points that have zero density.
  void remove_outside_support();
};

/// Returns about `point_count` points. With `oversampling_factor` > 1, it draws that many times more and
/// discards most of those in the bulk of a mode, so that low-probability tails appear in the weights that
/// many times sooner.
ProposalBatch draw_proposal_batch(const ParameterSpace& space, const Parameterization& parameterization,
                                  const MixtureProposal& proposal, std::span<const double> mixture_weights,
                                  std::size_t point_count, const RandomKey& key, int oversampling_factor = 1);

/// Returns each point's squared Mahalanobis distance to the nearest of `gaussians`, up to a limit.
std::vector<float> compute_nearest_distances(const std::ranges::range auto& gaussians,
                                             MatrixView<const double> z, float max_squared_distance) {
  std::vector<float> min_squared_distances(z.column_count, max_squared_distance),
      squared_distances(pad_to_lanes(z.column_count));
  for (const Gaussian& gaussian : gaussians) {
    gaussian.compute_squared_mahalanobis(z, squared_distances.data());
    for (std::size_t i = 0; i < z.column_count; ++i)
      min_squared_distances[i] = std::min(min_squared_distances[i], squared_distances[i]);
  }
  return min_squared_distances;
}

/// Returns each point's squared Mahalanobis distance to the nearest mode.
std::vector<float> compute_nearest_mode_distances(const MixtureProposal& proposal,
                                                  MatrixView<const double> z);

}  // namespace jaunt
