#pragma once

#include <span>

namespace jaunt {

/// Returns Kish's effective sample size, (sum w)^2 / sum w^2.
double compute_kish_ess(std::span<const double> weights);

}  // namespace jaunt
