#include "model/transforms/cubic_spline.hpp"

#include <algorithm>
#include <cmath>

namespace jaunt {
namespace {

double evaluate_cubic(const std::array<double, 4>& c, double t) {
  return c[0] + t * (c[1] + t * (c[2] + t * c[3]));
}
double differentiate_cubic(const std::array<double, 4>& c, double t) {
  return c[1] + t * (2 * c[2] + 3 * t * c[3]);
}

}  // namespace

CubicSpline::CubicSpline(double first_knot, double step, std::vector<double> values)
    : origin(first_knot - step), step(step) {
  const double first_difference = values[1] - values[0], last_value = values.back(),
               last_difference = last_value - values.end()[-2];
  segments.push_back({values[0] - first_difference, first_difference, 0, 0});
  values.insert(values.begin(), values[0] - first_difference);
  values.push_back(last_value + last_difference);
  for (std::size_t k = 1; k + 2 < values.size(); ++k) {
    const double previous_difference = values[k] - values[k - 1], difference = values[k + 1] - values[k];
    const double next_difference = values[k + 2] - values[k + 1];
    segments.push_back({values[k] + (difference - previous_difference) / 6,
                        (previous_difference + difference) / 2, (difference - previous_difference) / 2,
                        (previous_difference - 2 * difference + next_difference) / 6});
  }
  segments.push_back({last_value, last_difference, 0, 0});
}

ValueAndDerivatives CubicSpline::evaluate_with_derivatives(double z) const {
  const double position = (z - origin) / step;
  const double k = std::fmin(std::fmax(std::floor(position), 0), static_cast<double>(segments.size() - 1));
  const auto& c = segments[static_cast<std::size_t>(k)];
  const double t = position - k, derivative = differentiate_cubic(c, t);
  return {evaluate_cubic(c, t), derivative / step, (2 * c[2] + 6 * t * c[3]) / derivative / step};
}

double CubicSpline::evaluate_inverse(double y) const {
  const auto segment =
      std::partition_point(segments.begin() + 1, segments.end(), [y](const auto& c) { return c[0] <= y; }) -
      1;
  const auto& c = *segment;
  double t = (y - c[0]) / (c[1] + c[2] + c[3]);
  if (segment != segments.begin() && segment + 1 != segments.end()) {
    double low = 0, high = 1;  // Newton's method, safeguarded by bisection.
    for (int iteration = 0; iteration < 60; ++iteration) {
      const double residual = evaluate_cubic(c, t) - y, newton_step = residual / differentiate_cubic(c, t);
      (residual < 0 ? low : high) = t;
      t -= newton_step;
      if (std::abs(newton_step) < 1e-9) break;
      if (!(t > low && t < high)) t = (low + high) / 2;
    }
  }
  return origin + (static_cast<double>(segment - segments.begin()) + t) * step;
}

}  // namespace jaunt
