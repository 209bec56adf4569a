#pragma once

#include "sampler/estimators/quantity_transform.hpp"
#include "sampler/estimators/thinned_draw_buffer.hpp"
#include "sampler/state/result.hpp"

namespace jaunt {

/// Writes the stored draws to result.draws, and adds the statistics computed from them to result.summary:
/// quantiles, derived quantities, draws_ess, mode means and the best point. The summary must already contain
/// its modes, and its parameters as estimated with `running_transforms`. Proposal mode k is
/// Summary::modes[summary_indices[k]]. Collective.
void summarize_draws(const EvaluationContext& context, Ensemble& ensemble,
                     const ThinnedDrawBuffer& draw_buffer, std::span<const int> summary_indices,
                     std::span<const QuantityTransform> running_transforms, bool are_walkers_coupled,
                     Result& result);

}  // namespace jaunt
