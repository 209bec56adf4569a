#pragma once

#include <vector>

namespace jaunt {

/// Estimates the shape of a generalized Pareto distribution from the heavier tail of `values`. Moments
/// of an order below its inverse exist: it is 0 for an exponential tail, 1/2 for Student's t with 2 degrees
/// of freedom and 1 for Cauchy's. Its standard error is about 0.08 for 10,000 independent values. Returns 0
/// for fewer than 1,000 finite values, and for a tail of ties.
double estimate_tail_shape(std::vector<double> values);

}  // namespace jaunt
