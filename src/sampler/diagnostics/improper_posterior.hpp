#pragma once

#include "model/priors/prior.hpp"
#include "sampler/diagnostics/convergence_report.hpp"

namespace jaunt {

/// Returns the index in x of the element that corresponds to `coordinate` of z.
int find_element_index(const ParameterSpace& space, int coordinate);

/// Returns the prior of the element that corresponds to each coordinate of z.
std::vector<Prior> list_coordinate_priors(const ParameterSpace& space);

/// Floating-point range truncates an improper posterior, which then appears proper. Adds a failure to
/// `report` if walkers are within rounding error of a bound, or have extreme values under a flat prior.
/// Collective.
void check_improper_posterior(const EvaluationContext& context, Ensemble& ensemble,
                              ConvergenceReport& report);

}  // namespace jaunt
