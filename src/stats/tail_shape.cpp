#include "stats/tail_shape.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// Maximizes the profile likelihood of b = shape / scale on a grid. Given b, the best shape is the mean of
// log(1 + b x).
double fit_pareto_shape(std::vector<double> excesses) {
  // b times the median excess is 2^shape - 1, so the grid has the shapes 0.05 to 3.
  constexpr int kGridSize = 60;
  constexpr double kGridSpacing = 0.05;
  std::ranges::nth_element(excesses, excesses.begin() + std::ssize(excesses) / 2);
  const double median = excesses[excesses.size() / 2];
  double best_shape = 0, max_log_likelihood = -kInfinity;
  for (int i = 1; i <= kGridSize && median > 0; ++i) {
    const double b = (std::exp2(kGridSpacing * i) - 1) / median;
    double shape = 0;
    for (const double excess : excesses)
      shape += std::log1p(b * excess) / static_cast<double>(excesses.size());
    const double log_likelihood = std::log(b / shape) - shape;
    if (!(log_likelihood > max_log_likelihood)) break;
    std::tie(best_shape, max_log_likelihood) = std::pair(shape, log_likelihood);
  }
  return best_shape;
}

}  // namespace

double estimate_tail_shape(std::vector<double> values) {
  constexpr std::size_t kMinValueCount = 1000;
  constexpr double kTailCountPerRootCount = 4;
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.size() < kMinValueCount) return 0;
  const auto tail_count = static_cast<std::ptrdiff_t>(kTailCountPerRootCount * std::sqrt(values.size()));
  const auto fit_tail = [&](auto compare) {
    std::ranges::nth_element(values, values.begin() + tail_count, compare);
    std::vector excesses(values.begin(), values.begin() + tail_count);
    for (double& excess : excesses) excess = std::abs(excess - values[tail_count]);
    return fit_pareto_shape(std::move(excesses));
  };
  const double lower_shape = fit_tail(std::less());
  return std::max(lower_shape, fit_tail(std::greater()));
}

}  // namespace jaunt
