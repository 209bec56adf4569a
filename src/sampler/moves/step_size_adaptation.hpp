#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/archive.hpp"

namespace jaunt {

/// A step size that is adapted to the observed rejection rate, and is constant once is_tuned() is true.
class AdaptiveStepSize {
 public:
  /// Adapts toward `target_rejection_rate`, assuming that the rejection rate is proportional to (step
  /// size)^`exponent` for small steps.
  AdaptiveStepSize(double initial_value, double target_rejection_rate, double exponent)
      : value_(initial_value), target_rejection_rate_(target_rejection_rate), exponent_(exponent) {}

  double get_value() const { return value_; }
  bool is_tuned() const { return remaining_round_count_ == 0; }

  /// `accepted_count` and `attempt_count` must be summed over all ranks.
  void adapt_to_counts(std::int64_t accepted_count, std::int64_t attempt_count) {
    accepted_count_ += accepted_count;
    attempt_count_ += attempt_count;
    if (attempt_count_ < 200) return;
    const double rejection_rate =
        1 - static_cast<double>(accepted_count_) / static_cast<double>(attempt_count_);
    accepted_count_ = attempt_count_ = 0;
    remaining_round_count_ =
        std::abs(rejection_rate - target_rejection_rate_) < 0.07 ? 0 : remaining_round_count_ - 1;
    if (is_tuned()) return;
    // Above 0.95 the rejection rate saturates and no longer indicates the size of the error, so use a fixed
    // factor.
    value_ *= rejection_rate > 0.95
                  ? 0.3
                  : std::min(std::pow(target_rejection_rate_ / (rejection_rate + 1e-3), 1 / exponent_), 2.0);
  }

  void serialize(Archive& archive) {
    archive("value", value_);
    archive("accepted", accepted_count_);
    archive("tried", attempt_count_);
    archive("rounds_left", remaining_round_count_);
  }

 private:
  double value_, target_rejection_rate_, exponent_;
  std::int64_t accepted_count_ = 0, attempt_count_ = 0, remaining_round_count_ = 20;
};

}  // namespace jaunt
