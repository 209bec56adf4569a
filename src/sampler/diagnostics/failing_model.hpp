#pragma once

#include "target/failure_log.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {

/// Throws a RunError with the model's own message if enough evaluations were made, all of them failed, and
/// the points of `start` fail too. Collective.
void check_for_failing_model(const EvaluationContext& context, const EvaluationCounts& evaluation_counts,
                             const FailureLog::Example& example, const Points& start);

/// With some flat and some proper priors, has_prior_mass() is always false. This throws the model's failure
/// if there is one where the proper priors have mass and the other parameters have their values in `draws`,
/// which are approximate posterior draws. It tests prior draws and `failed_point`. Collective.
void check_for_failure_in_proper_priors(EvaluationContext& context, const ReplicatedPoints& draws,
                                        const std::vector<double>& failed_point, const RandomKey& key);

}  // namespace jaunt
