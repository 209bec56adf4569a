#pragma once

#include "jaunt/settings.hpp"
#include "optimize/point_batch.hpp"
#include "sampler/adaptation/adaptation_state.hpp"

namespace jaunt {

/// The points of `start` that are draws from a known density, such as a previous run's posterior.
class SeedSample {
 public:
  SeedSample(const ParameterSpace& space, const Settings& settings);

  bool is_empty() const { return points_.get_point_count() == 0; }

  /// Evaluates the draws. If they are an importance sample of the posterior with an ESS of `min_ess`, they
  /// replace the sample buffer of `state`, and `is_adequate` is set.
  BatchSequence run_step(AdaptationState& state, double min_ess, bool& is_adequate) const;

 private:
  const ParameterSpace* space_;
  ReplicatedPoints points_;  ///< With their log proposal densities, in the identity parameterization.
};

}  // namespace jaunt
