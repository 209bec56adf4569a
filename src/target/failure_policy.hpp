// With on_error = "stop", a model failure ends the run only where the prior or the posterior has mass.
// Heavy-tailed proposals and divergent trajectories also reach points far from both, at which correct models
// overflow.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "target/replicated_points.hpp"

namespace jaunt {

/// Returns false if `normal_scores` are in a tail with under about 3e-7 of the standard normal's mass.
bool are_normal_scores_typical(std::span<const double> normal_scores);

/// Returns false if the model-space point `x` is in a tail with under about 3e-7 of the prior mass, or if a
/// prior is flat: an improper prior does not indicate where the model must be defined.
bool has_prior_mass(const ParameterSpace& space, const std::vector<double>& x);

/// The region in which the posterior has mass, represented by approximate posterior draws.
class PosteriorRegion {
 public:
  /// `draws` are evaluated points in `parameterization`. If `are_start_points`, they are the user's, and may
  /// cover only the neighborhood of a mode.
  PosteriorRegion(Parameterization parameterization, ReplicatedPoints draws, bool are_start_points);

  /// Returns whether the posterior density is still significant where the model starts to fail, on the
  /// segment from the nearest draw to the model-space point `failed_point`. Evaluates the model a few times
  /// on the calling thread, and adds their number to `evaluation_count`.
  bool is_adjacent_to_failure(const EvaluationContext& context, const std::vector<double>& failed_point,
                              std::int64_t& evaluation_count) const;

 private:
  Parameterization parameterization_;
  ReplicatedPoints draws_;
  std::vector<double> scales_;  ///< The mean absolute deviation of each coordinate.
  double min_log_density_;      ///< A lower density is insignificant.
};

}  // namespace jaunt
