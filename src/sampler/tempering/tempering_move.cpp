#include "sampler/tempering/tempering_move.hpp"

#include <utility>
#include <vector>

#include "sampler/tempering/parallel_tempering.hpp"
#include "sampler/tempering/simulated_tempering.hpp"
#include "sampler/tempering/stream_labels.hpp"
#include "sampler/tempering/target_level.hpp"
#include "sampler/tempering/tempering_summary.hpp"

namespace jaunt {
namespace {

// A checkpoint identifies the scheme by whether it stores any log normalizer ratios.
std::unique_ptr<ExchangeScheme> make_exchange_scheme(std::vector<double> log_normalizer_ratios) {
  if (log_normalizer_ratios.empty()) return std::make_unique<ParallelTempering>();
  return std::make_unique<SimulatedTempering>(std::move(log_normalizer_ratios));
}

}  // namespace

TemperingMove::TemperingMove(const Settings& settings, const Target& target,
                             const AdaptationResult& adaptation, std::size_t walker_count)
    : target_(target),
      adaptation_(adaptation),
      target_move_(make_move(settings, target, adaptation.proposal, adaptation.expected_acceptance_rate)),
      ladder_(settings, target.context, walker_count),
      scheme_(std::make_unique<ParallelTempering>()),
      adapter_(walker_count) {}

std::int64_t TemperingMove::run_sweep(Ensemble& ensemble, const Sweep& sweep) {
  if (ladder_.get_level_count() == 0) {
    ladder_.initialize_levels(ensemble, target_, adaptation_, sweep.key["start"]);
    statistics_.counters = LadderCounters(ladder_.get_level_count());
  }
  const std::int64_t accepted_count =
      target_move_->run_sweep(ensemble, sweep.derive_substream(kTargetMoveStream));
  LadderCounters counters(ladder_.get_level_count());
  counters.increment_counter(LadderCounters::kSteps,
                             ensemble.get_half(0).get_point_count() + ensemble.get_half(1).get_point_count());

  const Sweep exchange_sweep{adapter_.start_sweep(), sweep.key[kExchangeStream]};
  const bool includes_target_level = scheme_->includes_target_level(ladder_, exchange_sweep.index);
  if (includes_target_level) copy_to_target_level(ensemble, target_, ladder_.get_target_level());
  scheme_->run_sweep(ladder_, exchange_sweep, counters,
                     statistics_.evidence_estimator ? &*statistics_.evidence_estimator : nullptr);
  statistics_.counters.accumulate_over_ranks(target_.context.communicator, std::move(counters));
  if (!includes_target_level) return accepted_count;
  if (!is_tuned() && adapter_.record_sweep(ladder_.get_target_level()))
    finish_tuning_window(sweep.key["tune"]);
  copy_from_target_level(ladder_.get_target_level(), ensemble, target_, adaptation_.proposal);
  return accepted_count;
}

void TemperingMove::finish_tuning_window(const RandomKey& key) {
  const bool is_mixed = adapter_.check_mixing(ladder_, couples_walkers());
  const bool is_schedule_stable =
      scheme_->is_simulated() || !adapter_.update_beta_schedule(ladder_, statistics_.counters, key);
  if (is_schedule_stable && ladder_.get_tempering().scheme == "simulated" && !scheme_->is_simulated()) {
    scheme_ = make_exchange_scheme(estimate_log_normalizer_ratios(ladder_.get_levels()));
    ladder_.prepare_simulated_tempering(key);
    adapter_.restart_windows();
  } else {
    scheme_->adapt_level_weights(statistics_.counters);
    adapter_.finish_window(is_mixed && is_schedule_stable,
                           target_move_->is_tuned() && ladder_.are_moves_tuned());
  }
  statistics_.counters = LadderCounters(ladder_.get_level_count());
  if (is_tuned()) statistics_.start_evidence_estimation(ladder_);
}

void TemperingMove::update_summary(Summary& summary) const {
  target_move_->update_summary(summary);
  if (ladder_.get_level_count() == 0) return;
  LadderSummary& ladder_summary = summary.ladder.emplace();
  ladder_summary.name = ladder_.get_tempering().ladder;
  ladder_summary.scheme = ladder_.get_tempering().scheme;
  ladder_summary.betas = ladder_.get_betas();
  if (!scheme_->is_simulated()) ladder_summary.heaviest_shares = ladder_.compute_dominant_mode_fractions();
  statistics_.update_summary(ladder_summary, target_.context.communicator);
  merge_stepping_stone_evidence(summary, ladder_summary);
  update_best_point(summary, target_.context.get_space(), ladder_.get_modes());
  add_ladder_notes(summary, ladder_, adaptation_);
  if (is_tuned())
    check_aborted_excursions(summary, statistics_.counters);
  else
    check_mode_mixing(summary, ladder_, adapter_.get_mixing_diagnostic());
  summary.converged = summary.converged && summary.problems.empty();
}

// In the checkpoint format, the entries of the parts are interleaved and have no path prefix.
void TemperingMove::serialize(Archive& archive) {
  archive("move", *target_move_);
  ladder_.serialize_schedule(archive);
  if (ladder_.get_level_count() == 0) return;
  std::vector<double> log_normalizer_ratios = scheme_->get_log_normalizer_ratios();
  archive("log_ratios", log_normalizer_ratios);
  if (archive.is_loading()) scheme_ = make_exchange_scheme(std::move(log_normalizer_ratios));
  adapter_.serialize(archive);
  archive("counts", statistics_.counters);
  ladder_.serialize_levels(archive, scheme_->is_simulated());
  if (archive.is_loading() && is_tuned()) statistics_.start_evidence_estimation(ladder_);
  if (statistics_.evidence_estimator) archive("stones", *statistics_.evidence_estimator);
}

}  // namespace jaunt
