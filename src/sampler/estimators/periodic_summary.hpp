#pragma once

#include <span>
#include <string>
#include <vector>

#include "jaunt/summary.hpp"
#include "model/priors/prior.hpp"
#include "sampler/estimators/quantity_transform.hpp"

namespace jaunt {

/// The statistics of a periodic parameter are those of its values unwrapped about their Frechet mean. The
/// running sums are unwrapped about an earlier estimate of it, so this class corrects them from the draws.
class PeriodicSummary {
 public:
  /// `sample` is a subsample of the draws. `running_estimate` comes from sums that were unwrapped by
  /// `running_transform`, which is null if they were not unwrapped.
  PeriodicSummary(const Prior& prior, std::span<const double> sample, const Estimate& running_estimate,
                  const QuantityTransform* running_transform);

  double unwrap_value(double x) const { return unwrap_angle(x, center_.value, period_); }
  /// Returns the standard error of the unwrapped CDF that the uncertainty of the center causes.
  double get_cdf_error() const { return cdf_error_; }

  /// Returns the final estimate, with its mean within the prior's bounds. `draw_estimate` holds the
  /// statistics of all unwrapped draws. Appends to `notes` if the statistics differ from those of the draws
  /// as stored.
  Estimate make_estimate(Estimate draw_estimate, std::vector<std::string>& notes) const;

 private:
  double lower_, period_;
  CircularCenter center_;
  Estimate corrected_estimate_;
  bool is_running_estimate_usable_ = false, is_any_value_unwrapped_ = false;
  double cdf_error_ = 0;
};

}  // namespace jaunt
