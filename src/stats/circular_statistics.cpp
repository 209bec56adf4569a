#include "stats/circular_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/numbers.hpp"

namespace jaunt {

double compute_circular_mean(std::span<const double> values, double origin, double period) {
  const double radians_per_unit = 2 * std::numbers::pi / period;
  std::complex<double> sum;
  for (const double value : values) sum += std::polar(1.0, (value - origin) * radians_per_unit);
  const double mean = std::arg(sum) / radians_per_unit;
  return origin + mean + (mean < 0 ? period : 0);
}

CircularCenter find_circular_center(std::span<const double> values, double origin, double period,
                                    double ess) {
  constexpr double kUniformVariance = 1.0 / 12, kMinBranchCutDistance = 0.02;  // In periods.
  std::vector<double> phases;
  for (const double value : values) phases.push_back((value - origin) / period);
  std::ranges::sort(phases);
  const auto phase_count = static_cast<double>(phases.size());
  double mean = std::accumulate(phases.begin(), phases.end(), 0.0) / phase_count;
  double mean_square = std::inner_product(phases.begin(), phases.end(), phases.begin(), 0.0) / phase_count;
  const double linear_variance = mean_square - square(mean);
  double min_variance = linear_variance, best_mean = mean;
  // Moving the branch cut past a value adds one period to it.
  for (const double phase : std::span(phases).first(phases.size() - 1)) {
    mean += 1 / phase_count;
    mean_square += (2 * phase + 1) / phase_count;
    if (mean_square - square(mean) >= min_variance) continue;
    min_variance = mean_square - square(mean);
    best_mean = mean;
  }
  // The variance of a uniform sample has a relative standard error of 0.9 / sqrt(ess).
  const double tolerance = std::fmin(5 / std::sqrt(std::fmin(ess, phase_count)), 0.25);
  const bool is_uniform = min_variance > (1 - tolerance) * kUniformVariance;
  const bool is_tie = min_variance < linear_variance && linear_variance < (1 + tolerance) * min_variance &&
                      std::min(phases.front(), 1 - phases.back()) > kMinBranchCutDistance;
  return {origin + period * (is_uniform || is_tie ? 0.5 : best_mean - std::floor(best_mean)), is_uniform};
}

}  // namespace jaunt
