#include "sampler/stopping_rule.hpp"

#include <cmath>

namespace jaunt {

void StoppingRule::record_check(std::int64_t sweep_count, double ess, ConvergenceReport report) {
  sweep_count_ = sweep_count;
  ess_ = ess;
  report_ = std::move(report);
}

void StoppingRule::abandon_attempt(std::int64_t evaluation_count) {
  previous_evaluations_per_ess_ = static_cast<double>(evaluation_count - warm_up_evaluation_count_) / ess_;
  ++attempt_count_;
  record_check(0, 0, {});
}

double StoppingRule::estimate_required_sweeps() const {
  const Settings& settings = resolved_settings_.settings;
  if (settings.sweeps) return static_cast<double>(*settings.sweeps);
  if (sweep_count_ == 0) return 0.7 * settings.ess / static_cast<double>(resolved_settings_.walker_count);
  return static_cast<double>(sweep_count_) * settings.ess / std::max(ess_, 1.0);
}

// The first check is early, to limit the evaluations spent on a poor proposal. The sweep count at most
// triples between checks.
std::int64_t StoppingRule::compute_next_check_sweep(std::int64_t min_sweep_count) const {
  if (resolved_settings_.settings.sweeps) return *resolved_settings_.settings.sweeps;
  const auto last_check_sweep = static_cast<double>(sweep_count_);
  const double min_growth_factor = report_.recovery_action == RecoveryAction::none ? 1.02 : 1.3;
  const double next_check_sweep =
      sweep_count_ == 0
          ? std::min(estimate_required_sweeps(), 10000 / static_cast<double>(resolved_settings_.walker_count))
          : std::clamp(estimate_required_sweeps(), min_growth_factor * last_check_sweep,
                       3 * last_check_sweep);
  return std::max(
      {min_sweep_count, sweep_count_ + 1, static_cast<std::int64_t>(std::ceil(next_check_sweep))});
}

bool StoppingRule::is_target_reached(std::int64_t sweep_count) const {
  if (sweep_count == 0 || sweep_count != sweep_count_) return false;
  if (resolved_settings_.settings.sweeps) return sweep_count >= *resolved_settings_.settings.sweeps;
  return ess_ >= resolved_settings_.settings.ess && report_.recovery_action == RecoveryAction::none;
}

// True after a failed check, or when a better proposal would save more evaluations than its warm-up and the
// discarded sweeps cost. Always false if the `sweeps` setting is set.
bool StoppingRule::should_resume_adaptation(std::int64_t evaluation_count) const {
  const Settings& settings = resolved_settings_.settings;
  if (!settings.warm_up || settings.sweeps || is_unrecoverable()) return false;
  if (report_.recovery_action == RecoveryAction::resume_adaptation) return true;
  if (settings.move != "teleport" || settings.tempering || attempt_count_ >= 5) return false;
  const auto warm_up_evaluation_count = static_cast<double>(warm_up_evaluation_count_),
             sampling_evaluation_count = static_cast<double>(evaluation_count) - warm_up_evaluation_count;
  const double evaluations_per_ess = sampling_evaluation_count / ess_,
               remaining_evaluation_count = evaluations_per_ess * (settings.ess - ess_);
  const bool is_improving = attempt_count_ < 2 || evaluations_per_ess < 0.7 * previous_evaluations_per_ess_ ||
                            sampling_evaluation_count > warm_up_evaluation_count;
  return is_improving && evaluations_per_ess > 3 &&
         remaining_evaluation_count > 0.3 * warm_up_evaluation_count + 2 * settings.ess;
}

void StoppingRule::serialize(Archive& archive) {
  archive("attempts", attempt_count_);
  archive("calls_before", warm_up_evaluation_count_);
  archive("last_cost", previous_evaluations_per_ess_);
  archive("sweeps", sweep_count_);
  archive("ess", ess_);
  archive("verdict", report_);
}

}  // namespace jaunt
