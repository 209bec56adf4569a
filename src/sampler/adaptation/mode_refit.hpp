#pragma once

#include "sampler/adaptation/adaptation_state.hpp"

namespace jaunt {

/// Refits the parameterization, the modes and the defensive components to state.sample_buffer. With
/// `should_train_new_candidate`, a network that fits poorly is compared with a newly initialized one. Returns
/// whether the parameterization changed, or modes split, merged or exchanged components. Collective.
bool refit_modes(const EvaluationContext& context, AdaptationState& state, bool should_train_new_candidate,
                 const RandomKey& key);

}  // namespace jaunt
