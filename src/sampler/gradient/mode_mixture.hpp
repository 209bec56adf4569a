#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "sampler/moves/low_rank_metric.hpp"

namespace jaunt {

/// One mode of the posterior: its Gaussian approximation q_k, and the tuning of its trajectories.
struct ChainMode {
  std::vector<double> mean;
  LowRankMetric metric;
  double weight = 1;  ///< w_k. It approximates the mode's share of the mass, but is never negligible.
  double step_size = 1, integration_time = 1;  ///< In whitened units.

  void whiten_points(MatrixView<const double> z, MatrixView<double> u) const;
  void unwhiten_points(MatrixView<const double> u, MatrixView<double> z) const;
  std::vector<double> compute_log_densities(MatrixView<const double> z) const;
  /// Writes the gradients of -log q_k.
  void compute_potential_gradients(MatrixView<const double> z, MatrixView<double> gradients) const;

  void serialize(Archive& archive);
};

/// The mixture q = sum_k w_k q_k. The chains sample the position z and the mode index k jointly, from
/// posterior(z) r_k(z), where r_k = w_k q_k / q is the responsibility of mode k. The marginal of z is then
/// the posterior, however poor the approximations are.
struct ModeMixture {
  std::vector<ChainMode> modes;

  /// Returns log q at each column of `z`.
  std::vector<double> compute_log_densities(MatrixView<const double> z) const;
  /// Returns log r_k at each column of `z`, for k = `mode_index`.
  std::vector<double> compute_log_responsibilities(std::size_t mode_index, MatrixView<const double> z) const;
  /// Returns the mode at which the cumulative weight exceeds `fraction`, in [0, 1).
  std::size_t select_mode(double fraction) const;

  void serialize(Archive& archive) { archive("modes", modes); }
};

}  // namespace jaunt
