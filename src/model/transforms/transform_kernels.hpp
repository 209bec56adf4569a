#pragma once

#include <cstddef>

#include "model/priors/prior.hpp"
#include "model/transforms/cubic_spline.hpp"
#include "model/transforms/normal_score_transform.hpp"

namespace jaunt {

// SIMD kernels on one row of `column_count` columns, rounded up to whole SIMD vectors. Each adds a term to
// `log_prior`, and sets it to -infinity where the term is not finite or x is not strictly inside its bounds.
// The output may alias the input.

/// Adds the log prior density at `x`. For a Dirichlet prior, adds the log of one element's factor.
void add_log_prior_density(const Prior& prior, const double* x, std::size_t column_count, double* log_prior);

/// Maps `z` to `x` for a uniform or untruncated normal prior, in x or in log x. Adds the standard normal log
/// density of `z`.
void apply_closed_form_transform(const Prior& prior, const double* z, double* x, std::size_t column_count,
                                 double* log_prior);

/// Each of these two kernels adds the log derivative of its transform.
void apply_spline(const CubicSpline& spline, const double* z, double* y, std::size_t column_count,
                  double* log_prior);
void apply_link_function(const LinkFunction& link, const double* y, double* x, std::size_t column_count,
                         double* log_prior);

/// One stick-breaking step: moves the fraction v = logistic(y) of `remainder` to `element`. Adds a log(v) + b
/// log(1 - v).
void apply_stick_breaking(double a, double b, const double* y, double* element, double* remainder,
                          std::size_t column_count, double* log_prior);

}  // namespace jaunt
