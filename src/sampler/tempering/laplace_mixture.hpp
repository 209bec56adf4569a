#pragma once

#include "optimize/laplace_approximation.hpp"
#include "sampler/state/adaptation_result.hpp"

namespace jaunt {

/// The shift and log scale of a tempered mode relative to its Laplace approximation at the same beta, in that
/// approximation's whitened coordinates.
struct LocationScaleCorrection {
  std::vector<double> shift;
  double log_scale = 0;

  /// Returns `laplace` tempered to `beta`, with this correction applied.
  Gaussian apply_to_gaussian(const Gaussian& laplace, double beta) const;
  void serialize(Archive& archive) {
    archive("shift", shift);
    archive("log_width", log_scale);
  }
};

struct LaplaceMode : LaplaceApproximation {
  /// At beta = 1, 2, 4, ... Empty for a ladder with beta <= 1.
  std::vector<LocationScaleCorrection> corrections{};

  void serialize(Archive& archive) {
    archive("frame", gaussian);
    archive("height", log_density);
    archive("regular", is_regular);
    archive("drifts", corrections);
  }
};

/// The Laplace approximations of the modes that a ladder uses, in the parameterization of its levels.
struct LaplaceMixture {
  Parameterization parameterization;
  std::vector<LaplaceMode> components;
  ReplicatedPoints mode_centers;  ///< The evaluated center of each component.

  std::size_t size() const { return components.size(); }
  const LaplaceMode& operator[](std::size_t index) const { return components[index]; }

  /// Returns the Gaussian mixture for a weight-preserving level: covariances divided by `beta`, unchanged
  /// weights, and location-scale corrections applied.
  MixtureProposal make_weight_preserving_proposal(double beta) const;
  /// Returns the Gaussian mixture for a power posterior level, which interpolates between the components and
  /// the prior. Requires the normal-score parameterization.
  MixtureProposal make_power_posterior_proposal(double beta) const;

  void serialize(Archive& archive) {
    archive("chart", parameterization);
    archive("all", components);
    archive("summits", mode_centers);
  }
};

/// Maximizes the log density from each of `start_points` (only x must be set), and fits a Gaussian in
/// `parameterization` to each distinct mode. If a mode's Hessian is unusable, its Gaussian is moment-matched
/// to the mode of `adaptation` that contains it. Throws RunError if no mode is found. Collective.
LaplaceMixture fit_laplace_mixture(const EvaluationContext& context, Parameterization parameterization,
                                   const ReplicatedPoints& start_points,
                                   const AdaptationResult* adaptation = nullptr);

}  // namespace jaunt
