#include "sampler/estimators/periodic_summary.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format.hpp"
#include "core/numbers.hpp"

namespace jaunt {
namespace {

/// The width, in periods, of the bin in which the density at the branch cut is estimated.
constexpr double kBranchCutBinWidth = 0.1;

/// Returns the mean and the variance of `values` unwrapped about `center`.
std::pair<double, double> compute_unwrapped_moments(std::span<const double> values, double center,
                                                    double period) {
  const auto value_count = static_cast<double>(values.size());
  double mean = 0, variance = 0;
  for (const double value : values) mean += unwrap_angle(value, center, period) / value_count;
  for (const double value : values)
    variance += square(unwrap_angle(value, center, period) - mean) / value_count;
  return {mean, variance};
}

}  // namespace

PeriodicSummary::PeriodicSummary(const Prior& prior, std::span<const double> sample,
                                 const Estimate& running_estimate, const QuantityTransform* running_transform)
    : lower_(prior.lower), period_(prior.upper - prior.lower), corrected_estimate_(running_estimate) {
  const auto value_count = static_cast<double>(sample.size());
  const auto compute_fraction = [&](const auto& predicate) {
    return static_cast<double>(std::ranges::count_if(sample, predicate)) / value_count;
  };
  // The stored draws have about half the ESS of the running sums.
  const double sample_ess = std::fmin(std::fmax(running_estimate.ess / 2, 1), value_count);
  center_ = find_circular_center(sample, lower_, period_, sample_ess);
  is_any_value_unwrapped_ = compute_fraction([&](double x) { return unwrap_value(x) != x; }) > 0;
  const auto [mean, variance] = compute_unwrapped_moments(sample, center_.value, period_);

  // With a density of h / period at the branch cut, moving the center by e moves the mean by h e. So the
  // Frechet mean has 1 / (1 - h) times the error of a linear mean.
  const double cut_fraction = compute_fraction([&](double x) {
    return std::abs(unwrap_value(x) - center_.value) > (1 - kBranchCutBinWidth) * period_ / 2;
  });
  const double h = center_.is_uniform ? 0 : std::min(cut_fraction / kBranchCutBinWidth, 0.95);
  cdf_error_ = h / (1 - h) * std::sqrt(variance / sample_ess) / period_;

  const double stored_center =
                   running_transform != nullptr ? running_transform->center : lower_ + period_ / 2,
               running_center = unwrap_value(stored_center);
  const double cut_distance = period_ / 2 - std::abs(running_center - center_.value);
  is_running_estimate_usable_ = cut_distance > std::min(6 * running_estimate.sd, 0.45 * period_);
  const auto [running_mean, running_variance] = compute_unwrapped_moments(sample, running_center, period_);
  const double corrected_fraction =
      compute_fraction([&](double x) { return unwrap_value(x) != unwrap_angle(x, running_center, period_); });
  corrected_estimate_.mean += (running_center - stored_center) + (mean - running_mean);
  corrected_estimate_.sd = std::sqrt(square(running_estimate.sd) + (variance - running_variance));
  corrected_estimate_.mean_error =
      std::hypot(running_estimate.mean_error, period_ * std::sqrt(corrected_fraction / sample_ess));
}

Estimate PeriodicSummary::make_estimate(Estimate draw_estimate, std::vector<std::string>& notes) const {
  Estimate estimate = std::move(draw_estimate);
  if (is_running_estimate_usable_) {
    estimate.mean = corrected_estimate_.mean;
    estimate.sd = corrected_estimate_.sd;
    estimate.mean_error = corrected_estimate_.mean_error;
    estimate.ess = corrected_estimate_.ess;
  }
  estimate.period = period_;
  estimate.mean_error += period_ * cdf_error_;
  const double shift = -period_ * std::floor((estimate.mean - lower_) / period_);
  for (double* value : {&estimate.mean, &estimate.q05, &estimate.q50, &estimate.q95}) *value += shift;
  const double interval_start = center_.value + shift - period_ / 2;
  if (center_.is_uniform || is_any_value_unwrapped_) {
    notes.push_back(format_text(
        "{} is periodic{}. Its statistics are those of its values in [{:.6g}, {:.6g}).", estimate.name,
        center_.is_uniform ? ", with no preferred direction" : "", interval_start, interval_start + period_));
  }
  return estimate;
}

}  // namespace jaunt
