#pragma once

#include "sampler/adaptation/warm_up.hpp"

namespace jaunt {

/// Returns the single mode's Gaussian for warm_up = false, in the identity parameterization. Its mean is that
/// of settings.start. Its covariance is settings.proposal_covariance if set, otherwise the sample covariance
/// of settings.start. Throws InputError.
Gaussian make_initial_gaussian(const ParameterSpace& space, const Settings& settings);

/// Builds the AdaptationResult for warm_up = false. Throws InputError if a walker would start outside the
/// support. Collective.
AdaptationResult initialize_without_adaptation(const EvaluationContext& context, const Settings& settings,
                                               std::size_t walker_count);

}  // namespace jaunt
