#pragma once

namespace jaunt {

/// Avoids underflow for a truncation bound 100 standard deviations into a tail.
using LongDouble = long double;

enum class TailSide { lower, upper };

// Each returns the probability on `side` of `x`, for a distribution with location 0 and scale 1.
LongDouble compute_normal_tail(LongDouble x, TailSide side);
LongDouble compute_gamma_tail(LongDouble shape, LongDouble x, TailSide side);
LongDouble compute_beta_tail(LongDouble a, LongDouble b, LongDouble x, TailSide side);

LongDouble compute_log_gamma(LongDouble x);
double compute_digamma(double x);

/// Returns the standard normal quantile of `probability`, which must be below 1. Loses precision near 1.
double compute_normal_quantile(double probability);

/// Returns log P(Z > t) for a standard normal Z, without underflow.
double compute_normal_log_survival(double t);
/// The inverse of compute_normal_log_survival(), for a probability of about 1/2 or less.
double invert_normal_log_survival(double log_survival);
/// Returns the standard normal density at `t` divided by P(Z > t).
double compute_normal_hazard(double t);

}  // namespace jaunt
