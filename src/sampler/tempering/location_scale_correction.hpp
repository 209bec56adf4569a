#pragma once

#include "sampler/tempering/laplace_mixture.hpp"

namespace jaunt {

/// As beta decreases, the mean of a skewed mode shifts away from its maximum and its scale exceeds the
/// Laplace approximation's. Estimates both corrections by importance sampling at each power of two from
/// `max_beta` down to 1, for use by swaps and mode jumps. Collective.
void estimate_location_scale_corrections(const EvaluationContext& context, LaplaceMixture& modes,
                                         double max_beta, const RandomKey& key);

}  // namespace jaunt
