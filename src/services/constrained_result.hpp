#pragma once

#include "model/constrained_model.hpp"
#include "parallel/communicator.hpp"
#include "sampler/state/result.hpp"

namespace jaunt {

/// Replaces the unconstrained parameters of `result` by those that `model` reports. Collective.
void constrain_result(const ConstrainedModel& model, const Communicator& communicator, Result& result);

}  // namespace jaunt
