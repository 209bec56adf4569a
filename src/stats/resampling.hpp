#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "core/random.hpp"

namespace jaunt {

/// Systematic resampling: returns `sample_count` indices in nondecreasing order, each with multiplicity
/// proportional to its weight. Returns an empty vector if the total weight is zero.
template <class Weights>
std::vector<std::size_t> resample_systematic(const Weights& weights, std::size_t sample_count,
                                             RandomStream random) {
  const double weight_step =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(sample_count);
  std::vector<std::size_t> indices;
  indices.reserve(sample_count);
  double remaining_weight = weight_step * random.draw_uniform();
  for (std::size_t i = 0; i < weights.size() && weight_step > 0; ++i) {
    remaining_weight -= weights[i];
    while (remaining_weight < 0 && indices.size() < sample_count) {
      indices.push_back(i);
      remaining_weight += weight_step;
    }
  }
  if (!indices.empty())
    indices.resize(sample_count, indices.back());  // Rounding error can omit the last index.
  return indices;
}

/// Returns the indices of the `top_count` highest `scores`, in decreasing order of score.
inline std::vector<std::size_t> find_top_indices(std::span<const double> scores, std::size_t top_count) {
  std::vector<std::size_t> indices(scores.size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto end = indices.begin() + static_cast<std::ptrdiff_t>(std::min(top_count, indices.size()));
  std::partial_sort(indices.begin(), end, indices.end(), [&](std::size_t a, std::size_t b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
  });
  indices.erase(end, indices.end());
  return indices;
}

/// At most `max_point_count` distinct points, reweighted to represent the full weighted sample.
struct WeightedSubsample {
  std::vector<std::size_t> column_indices;
  std::vector<double> weights;

  WeightedSubsample(std::span<const double> input_weights, std::size_t max_point_count, RandomStream random) {
    // A point with weight >= threshold is kept unchanged. Any other is kept with probability weight /
    // threshold.
    const double threshold = input_weights.size() <= max_point_count
                                 ? 0
                                 : std::accumulate(input_weights.begin(), input_weights.end(), 0.0) /
                                       static_cast<double>(max_point_count);
    double remaining_weight = threshold * random.draw_uniform();
    for (std::size_t i = 0; i < input_weights.size(); ++i) {
      if (input_weights[i] < threshold) remaining_weight -= input_weights[i];
      if (input_weights[i] == 0 || (input_weights[i] < threshold && remaining_weight >= 0)) continue;
      if (input_weights[i] < threshold) remaining_weight += threshold;
      column_indices.push_back(i);
      weights.push_back(std::max(input_weights[i], threshold));
    }
  }
};

}  // namespace jaunt
