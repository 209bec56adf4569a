#pragma once

#include <array>
#include <vector>

namespace jaunt {

/// A function's value f, its derivative f', and the derivative of log f', which is f'' / f'.
struct ValueAndDerivatives {
  double value = 0, derivative = 1, log_derivative_gradient = 0;
};

/// An increasing, twice differentiable function on the real line: a cubic B-spline with linear extrapolation.
struct CubicSpline {
  CubicSpline() = default;
  /// Approximates values[k] at first_knot + k * step. `values` is strictly increasing, with at least two
  /// elements.
  CubicSpline(double first_knot, double step, std::vector<double> values);

  ValueAndDerivatives evaluate_with_derivatives(double z) const;
  double evaluate_inverse(double y) const;

  /// Segment k is a cubic in (z - origin) / step - k. The first and last segments are linear and unbounded.
  double origin = 0, step = 1;
  std::vector<std::array<double, 4>> segments;
};

}  // namespace jaunt
