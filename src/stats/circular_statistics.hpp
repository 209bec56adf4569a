#pragma once

#include <span>

namespace jaunt {

/// Returns the value congruent to `x` within half a period of `center`. `x` must be within 1.5 periods of it.
inline double unwrap_angle(double x, double center, double period) {
  return x < center - period / 2 ? x + period : x >= center + period / 2 ? x - period : x;
}

/// Returns the circular mean of the angles `values`, in [origin, origin + period).
double compute_circular_mean(std::span<const double> values, double origin, double period);

struct CircularCenter {
  double value = 0;
  bool is_uniform = false;  ///< No center gives a significantly lower variance than a uniform distribution's.
};

/// Returns the Frechet mean of `values`: the center about which the unwrapped values have the least variance.
/// Returns the midpoint of [origin, origin + period) instead if the values are uniform, or if it ties with
/// the Frechet mean and splits no mode. `ess`, the effective sample size of `values`, sets the tolerance of
/// both.
CircularCenter find_circular_center(std::span<const double> values, double origin, double period, double ess);

}  // namespace jaunt
