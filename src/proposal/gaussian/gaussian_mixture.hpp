#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "proposal/gaussian/gaussian.hpp"

namespace jaunt {

/// One component of a Gaussian mixture.
struct GaussianComponent {
  double weight = 1;
  Gaussian gaussian;

  void serialize(Archive& archive) {
    archive("weight", weight);
    archive("frame", gaussian);
  }
};

/// Fits a Gaussian mixture to the weighted points `z`, whose overall mean and covariance are
/// `global_gaussian`. Selects the component count, up to `max_component_count`, by Akaike's information
/// criterion. `previous` is an initial mixture, and may be empty.
std::vector<GaussianComponent> fit_gaussian_mixture(const Gaussian& global_gaussian,
                                                    const std::vector<GaussianComponent>& previous,
                                                    MatrixView<const double> z,
                                                    std::span<const double> weights, int max_component_count,
                                                    const RandomKey& key);

/// Writes the mixture's log density at each column of `z`, including the padding columns.
void compute_mixture_log_density(std::span<const GaussianComponent> components, MatrixView<const double> z,
                                 float* output);

/// Returns the Gaussian with the mean and covariance of a mixture whose weights sum to 1.
Gaussian match_moments(std::span<const GaussianComponent> components);

/// Returns a zero-based cluster label for each component. Overlapping components are merged unless a region
/// of much lower density separates them.
std::vector<int> cluster_components(std::span<const GaussianComponent> components);

}  // namespace jaunt
