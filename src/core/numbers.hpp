#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace jaunt {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kLogTwoPi = 1.8378770664093454836;

constexpr double square(double value) { return value * value; }

/// Returns log(exp(a) + exp(b)) without overflow.
inline double compute_log_add_exp(double a, double b) {
  const double max_term = std::max(a, b);
  return max_term == -kInfinity ? max_term : max_term + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace jaunt
