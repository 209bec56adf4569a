// Model evaluations outside sampling. They are excluded from the run's evaluation count.
#pragma once

#include <vector>

#include "model/model.hpp"

namespace jaunt {

/// Returns `point_count` prior draws from a fixed seed, minus any that overflow. `score_sd` is the standard
/// deviation of their normal scores; a value below 1 concentrates them near the prior's center.
Points draw_prior_points(const ParameterSpace& space, std::size_t point_count, double score_sd = 1);

/// Returns the log likelihood at `x`, which must be in the prior's support, or -infinity if the model fails.
double evaluate_log_likelihood(const Model& model, const std::vector<double>& x);
std::vector<double> evaluate_derived_quantities(const Model& model, const std::vector<double>& x);

}  // namespace jaunt
