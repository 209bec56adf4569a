#pragma once

#include "sampler/diagnostics/convergence_report.hpp"
#include "sampler/resolved_settings.hpp"

namespace jaunt {

/// Decides when to check convergence, when to stop, and when to resume adaptation. It depends only on sweep
/// and evaluation counts, so every rank makes the same decision.
class StoppingRule {
 public:
  /// `resolved_settings` must outlive this object.
  explicit StoppingRule(const ResolvedSettings& resolved_settings) : resolved_settings_(resolved_settings) {}

  /// Records that sampling begins with a new proposal after `evaluation_count` evaluations.
  void begin_attempt(std::int64_t evaluation_count) { warm_up_evaluation_count_ = evaluation_count; }
  /// Records the result of a convergence check after `sweep_count` sweeps.
  void record_check(std::int64_t sweep_count, double ess, ConvergenceReport report);
  /// Records that the current proposal is discarded after `evaluation_count` evaluations.
  void abandon_attempt(std::int64_t evaluation_count);

  /// Returns the sweep count at which the target is expected to be reached, at the current ESS per sweep.
  double estimate_required_sweeps() const;
  std::int64_t compute_next_check_sweep(std::int64_t min_sweep_count) const;
  bool is_target_reached(std::int64_t sweep_count) const;
  bool is_unrecoverable() const { return report_.recovery_action == RecoveryAction::abort_run; }
  bool should_resume_adaptation(std::int64_t evaluation_count) const;

  std::int64_t get_attempt_count() const { return attempt_count_; }
  std::int64_t get_warm_up_evaluation_count() const { return warm_up_evaluation_count_; }

  void serialize(Archive& archive);

 private:
  const ResolvedSettings& resolved_settings_;
  std::int64_t attempt_count_ = 0, warm_up_evaluation_count_ = 0;
  double previous_evaluations_per_ess_ = 0;  ///< Evaluations per effective sample in the previous attempt.
  // Results of the latest convergence check.
  std::int64_t sweep_count_ = 0;
  double ess_ = 0;
  ConvergenceReport report_;
};

}  // namespace jaunt
