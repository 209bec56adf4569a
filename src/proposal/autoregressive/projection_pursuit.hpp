#pragma once

#include "proposal/autoregressive/autoregressive_density.hpp"
#include "proposal/autoregressive/whitened_sample.hpp"

namespace jaunt::network {

/// Returns the axes along which the log density is skewed, heavy-tailed or quadratically coupled, with each
/// conditioning axis before the axis that depends on it. All points of nonzero weight count equally, so the
/// axes are found long before the proposal fits well enough for the weighted points to reveal them. The
/// result is not finite if the points are too few or degenerate.
AxisMatrix run_projection_pursuit(const WeightedPoints& training_set);

}  // namespace jaunt::network
