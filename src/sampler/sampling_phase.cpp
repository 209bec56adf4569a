#include "sampler/sampling_phase.hpp"

#include <cmath>

#include "sampler/diagnostics/compressed_tail_check.hpp"
#include "sampler/tempering/ladder_factory.hpp"

namespace jaunt {

SamplingPhase::SamplingPhase(const EvaluationContext& context, const ResolvedSettings& resolved_settings,
                             AdaptationResult adaptation_result, const RandomKey& key)
    : context_(context),
      resolved_settings_(resolved_settings),
      adaptation_result_(std::move(adaptation_result)),
      key_(key),
      target_(context, adaptation_result_.parameterization),
      ensemble_(context, resolved_settings.walker_count),
      burn_in_move_(make_default_move(target_, adaptation_result_.proposal,
                                      adaptation_result_.expected_acceptance_rate)),
      move_(needs_ladder(resolved_settings.settings, adaptation_result_)
                ? make_ladder_move(resolved_settings.settings, target_, adaptation_result_,
                                   resolved_settings.walker_count)
                : make_move(resolved_settings.settings, target_, adaptation_result_.proposal,
                            adaptation_result_.expected_acceptance_rate)),
      recorder_(context, ensemble_, adaptation_result_, adaptation_result_.proposal.get_mode_count(),
                resolved_settings.stored_draw_count, move_->couples_walkers()) {
  const RandomKey initialization_key = key_["starts"];
  ensemble_.initialize_walkers(adaptation_result_.initial_points.get_view(), [&](std::size_t walker_index) {
    const std::size_t point_count = adaptation_result_.initial_points.get_point_count();
    return resolved_settings.settings.warm_up
               ? RandomStream(initialization_key, walker_index).draw_index(point_count)
               : walker_index % point_count;
  });
  if (!resolved_settings.settings.warm_up) decorrelation_sweep_index_ = 0;
}

// The walkers start as duplicates of warm-up points, and count as decorrelated once nearly all have
// teleported. Returns whether burn-in is complete.
bool SamplingPhase::update_burn_in_status() {
  const double max_duplicate_fraction =
      std::min(0.02, 10 / std::sqrt(static_cast<double>(resolved_settings_.walker_count)));
  if (decorrelation_sweep_index_ < 0 &&
      (sweep_index_ >= 60 ||
       ensemble_.compute_fraction_above(&WalkerView::get_may_be_duplicate_flags, 0) < max_duplicate_fraction))
    decorrelation_sweep_index_ = sweep_index_;
  return decorrelation_sweep_index_ >= 0 && move_->is_tuned();
}

void SamplingPhase::run_sweep() {
  if (sweep_index_ == 0) compressed_tail_problem_ = check_compressed_tails(context_, adaptation_result_);
  is_recording_ = is_recording_ || update_burn_in_status();
  recorder_.get_estimator().begin_sweep(is_recording_);
  // During burn-in, weighted proposals are recorded only if the configured move teleports all parameters.
  const bool uses_full_teleports =
      resolved_settings_.settings.move == "teleport" && resolved_settings_.settings.teleported.empty();
  RunningEstimator* estimator =
      uses_full_teleports || decorrelation_sweep_index_ >= 0 ? &recorder_.get_estimator() : nullptr;
  const std::int64_t accepted_count =
      (decorrelation_sweep_index_ < 0 ? burn_in_move_ : move_)
          ->run_sweep(ensemble_, {sweep_index_, key_[sweep_index_], estimator});
  ++sweep_index_;
  if (!is_recording_) return;
  accepted_count_ += context_.communicator.all_reduce_sum(accepted_count);
  recorder_.record_sweep();
}

ConvergenceReport SamplingPhase::run_convergence_checks(const PosteriorEstimates& estimates) {
  if (!compressed_tail_problem_) {
    return check_convergence(context_, ensemble_, recorder_.get_estimator(), estimates,
                             1 / std::sqrt(resolved_settings_.settings.ess));
  }
  ConvergenceReport report;
  report.add_failure(RecoveryAction::abort_run, *compressed_tail_problem_);
  return report;
}

void SamplingPhase::fill_result(Result& result) {
  Points mode_centers;
  for (const ModeProposal& mode : adaptation_result_.proposal.modes)
    mode_centers.push_back(mode.gaussian.get_mean());
  recorder_.fill_result(mode_centers, !resolved_settings_.settings.warm_up, result);
  result.summary.acceptance =
      static_cast<double>(accepted_count_) /
      static_cast<double>(std::max<std::int64_t>(get_sweep_count(), 1) * resolved_settings_.walker_count);
  move_->update_summary(result.summary);
}

void SamplingPhase::serialize(Archive& archive) {
  archive("number", sweep_index_);
  archive("mixed_at", decorrelation_sweep_index_);
  archive("recording", is_recording_);
  archive("accepted", accepted_count_);
  archive("ensemble", ensemble_);
  archive("mixer", *burn_in_move_);
  archive("move", *move_);
  recorder_.serialize(archive);
  archive.serialize_if_stored("compressed_tail_problem", compressed_tail_problem_);
}

}  // namespace jaunt
