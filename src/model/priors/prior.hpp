#pragma once

#include "core/numbers.hpp"
#include "jaunt/parameter.hpp"
#include "model/priors/prior_family.hpp"

namespace jaunt {

/// A tail of a prior that doubles cannot resolve: within rounding error of a bound, or beyond the range of a
/// double. Its mass is spread uniformly between `edge` and `end`, so the map between z and x stays a
/// bijection. The evidence is exact if the likelihood is constant beyond `edge`.
struct CompressedTail {
  double edge = 0;  ///< The inner limit. Infinite if the tail is not compressed.
  double end = 0;   ///< The outer limit: the prior's bound if that is in range.
  double log_density = -kInfinity;

  bool is_present() const { return std::isfinite(edge); }
  /// Returns the x whose distance from `end` is `fraction` of the width, rounded to a value other than `end`.
  double interpolate_value(double fraction) const;
  /// The inverse of interpolate_value().
  double compute_fraction(double x) const { return (x - end) / (edge - end); }
};

/// The prior of one element.
struct Prior {
  const PriorFamily* family = PriorFamily::flat;
  double location = 0, scale = 1;
  double shape = 1, second_shape = 1;  ///< Degrees of freedom, shape or concentration; b of beta(a, b).
  double lower = -kInfinity, upper = kInfinity;
  bool periodic = false;
  double log_constant = 0;  ///< Normalizes the density on (lower, upper).
  CompressedTail lower_tail{-kInfinity, -kInfinity}, upper_tail{kInfinity, kInfinity};

  bool is_in_support(double x) const { return x > lower && x < upper; }
  double standardize_value(double x) const { return (x - location) / scale; }
  bool has_compressed_tail() const { return lower_tail.is_present() || upper_tail.is_present(); }
  /// Returns the compressed tail that contains `x`, or null.
  const CompressedTail* find_compressed_tail(double x) const {
    return x < lower_tail.edge ? &lower_tail : x > upper_tail.edge ? &upper_tail : nullptr;
  }
  /// Returns the derivative of the log density at `x`.
  double compute_score(double x) const {
    return find_compressed_tail(x) != nullptr ? 0 : family->compute_score(*this, x);
  }
};

/// Validates every field of `parameter` and returns its prior. Throws InputError with the parameter's name.
/// If the prior refers to other parameters, only its family and the bounds that hold for any arguments are
/// meaningful.
Prior make_prior(const Parameter& parameter);

/// Returns `prior` with log_constant set. Throws InputError if the mass between its bounds is negligible.
Prior normalize_prior(Prior prior);

/// Returns `prior` with each tail compressed in which doubles cannot resolve over 1e-6 of the mass.
Prior compress_tails(Prior prior);

/// Returns the x at which the prior's CDF equals the standard normal CDF at `z`, to about six digits in
/// probability. Requires PriorFamily::compute_tail_probability.
double compute_prior_quantile(const Prior& prior, double z);

}  // namespace jaunt
