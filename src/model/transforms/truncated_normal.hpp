// The quantile transform of a truncated standard normal distribution. It works with logarithms of tail
// probabilities, so the interval may lie arbitrarily far in a tail. T is double or dual::Number.
#pragma once

#include <cmath>

#include "core/numbers.hpp"
#include "model/transforms/dual_number.hpp"

namespace jaunt {

template <class T>
T compute_normal_log_density(const T& t) {
  return -0.5 * (t * t + kLogTwoPi);
}

/// Returns log P(Z > t).
template <class T>
T compute_log_survival(const T& t) {
  const double value = dual::get_value(t), log_survival = compute_normal_log_survival(value);
  if (std::isinf(value)) return log_survival;
  return dual::apply_chain_rule(t, log_survival, [&] { return -compute_normal_hazard(value); });
}

/// Returns the t with P(Z < t) = exp(log_lower) and P(Z > t) = exp(log_upper), from the smaller of them.
template <class T>
T invert_log_tails(const T& log_lower, const T& log_upper) {
  const bool is_upper = dual::get_value(log_upper) < dual::get_value(log_lower);
  const T& log_tail = is_upper ? log_upper : log_lower;
  const double value = invert_normal_log_survival(dual::get_value(log_tail));
  const T t = dual::apply_chain_rule(log_tail, value, [&] { return -1 / compute_normal_hazard(value); });
  return is_upper ? t : -t;
}

/// Returns log(exp(a) + sign * exp(b)). A negative `sign` requires a > b.
template <class T>
T add_exponentials(const T& a, const T& b, double sign = 1) {
  if (sign > 0 && dual::get_value(a) < dual::get_value(b)) return add_exponentials(b, a);
  return dual::get_value(b) == -kInfinity ? a : a + dual::log1p(sign * dual::exp(b - a));
}

template <class T>
struct TruncatedNormal {
  T lower, upper;

  T compute_log_mass() const {
    return dual::get_value(lower) > -dual::get_value(upper)
               ? add_exponentials(compute_log_survival(lower), compute_log_survival(upper), -1)
               : add_exponentials(compute_log_survival(-upper), compute_log_survival(-lower), -1);
  }

  /// Maps a standard normal `w` to the value of equal cumulative probability.
  T transform_score(const T& w) const {
    const T log_below = compute_log_survival(-w), log_above = compute_log_survival(w);
    const auto interpolate_tail = [&](const T& lower_argument, const T& upper_argument) {
      return add_exponentials(log_above + compute_log_survival(lower_argument),
                              log_below + compute_log_survival(upper_argument));
    };
    return invert_log_tails(interpolate_tail(-lower, -upper), interpolate_tail(lower, upper));
  }

  /// The inverse of transform_score().
  T compute_score(const T& value) const {
    const T log_mass = compute_log_mass();
    return invert_log_tails(TruncatedNormal{lower, value}.compute_log_mass() - log_mass,
                            TruncatedNormal{value, upper}.compute_log_mass() - log_mass);
  }
};

}  // namespace jaunt
