#pragma once

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <vector>

#include "stats/value_with_error.hpp"

namespace jaunt {

/// Quantiles of a subsample of bounded size, corrected with the empirical CDF of all draws.
class SampleQuantiles {
 public:
  explicit SampleQuantiles(std::vector<double> sample) : sorted_values_(std::move(sample)) {
    std::erase_if(sorted_values_, [](double value) { return std::isnan(value); });
    boost::sort::pdqsort_branchless(sorted_values_.begin(), sorted_values_.end());
  }

  double get_quantile(double level) const {
    if (sorted_values_.empty()) return 0;
    const double position = std::clamp(level, 0.0, 1.0) * static_cast<double>(sorted_values_.size() - 1);
    const auto lower_index = static_cast<std::size_t>(position);
    return std::lerp(sorted_values_[lower_index],
                     sorted_values_[std::min(lower_index + 1, sorted_values_.size() - 1)],
                     position - static_cast<double>(lower_index));
  }

  /// `empirical_cdf` is the fraction of all draws that are <= get_quantile(level).
  ValueWithError compute_corrected_quantile(double level, ValueWithError empirical_cdf) const {
    if (sorted_values_.size() < 50) return {std::nan(""), std::nan("")};
    const double quantile_derivative = (get_quantile(level + 0.02) - get_quantile(level - 0.02)) / 0.04;
    return {get_quantile(level + std::clamp(level - empirical_cdf.value, -0.01, 0.01)),
            quantile_derivative * empirical_cdf.error};
  }

 private:
  std::vector<double> sorted_values_;
};

}  // namespace jaunt
