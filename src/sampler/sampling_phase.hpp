#pragma once

#include "sampler/diagnostics/convergence_report.hpp"
#include "sampler/estimators/sample_recorder.hpp"
#include "sampler/moves/move.hpp"
#include "sampler/resolved_settings.hpp"
#include "sampler/sampler.hpp"
#include "sampler/state/adaptation_result.hpp"

namespace jaunt {

/// Runs the ensemble with one fixed proposal: a burn-in, then recorded sweeps. All functions except the
/// accessors are collective.
class SamplingPhase {
 public:
  /// `context` and `resolved_settings` must outlive this object. Does not evaluate the model.
  SamplingPhase(const EvaluationContext& context, const ResolvedSettings& resolved_settings,
                AdaptationResult adaptation_result, const RandomKey& key);
  SamplingPhase(const SamplingPhase&) = delete;
  SamplingPhase& operator=(const SamplingPhase&) = delete;

  void run_sweep();

  const AdaptationResult& get_adaptation_result() const { return adaptation_result_; }
  /// Returns the number of sweeps since the end of burn-in.
  std::int64_t get_sweep_count() const { return recorder_.get_sweep_count(); }
  /// Returns the minimum number of recorded sweeps that the drift check requires.
  std::int64_t get_min_sweep_count() const { return recorder_.get_min_sweep_count(); }

  PosteriorEstimates compute_estimates() const {
    return recorder_.get_estimator().compute_estimates(!resolved_settings_.settings.warm_up);
  }
  ConvergenceReport run_convergence_checks(const PosteriorEstimates& estimates);
  /// Returns at most about `max_draw_count` stored draws, in the parameterization of the adaptation result.
  ReplicatedPoints gather_draws(std::size_t max_draw_count) { return recorder_.gather_draws(max_draw_count); }
  /// Fills the estimates, the draws and the mode history of `result`. Before any recorded sweep, they are
  /// approximations from warm-up.
  void fill_result(Result& result);

  void serialize(Archive& archive);

 private:
  bool update_burn_in_status();

  const EvaluationContext& context_;
  const ResolvedSettings& resolved_settings_;
  const AdaptationResult adaptation_result_;
  const RandomKey key_;
  const Target target_;
  Ensemble ensemble_;
  std::unique_ptr<Move> burn_in_move_;  ///< The default move, which separates duplicate walkers.
  std::unique_ptr<Move> move_;          ///< The configured move.
  SampleRecorder recorder_;
  std::optional<std::string> compressed_tail_problem_;
  std::int64_t sweep_index_ = 0, decorrelation_sweep_index_ = -1, accepted_count_ = 0;
  bool is_recording_ = false;
};

}  // namespace jaunt
