#include "sampler/tempering/tempering_statistics.hpp"

#include <algorithm>
#include <span>

namespace jaunt {

void TemperingStatistics::start_evidence_estimation(const TemperatureLadder& ladder) {
  const EnsemblePartition& partition = ladder.get_target_level().ensemble.get_partition();
  if (ladder.get_betas().back() > 0 || partition.get_walker_count() < 8) return;
  const LaplaceMixture& modes = ladder.get_modes();
  const std::span log_likelihoods(modes.mode_centers.get_view().get_log_likelihood(), modes.size());
  evidence_estimator.emplace(partition, ladder.get_betas(), std::ranges::max(log_likelihoods));
}

void TemperingStatistics::update_summary(LadderSummary& ladder_summary,
                                         const Communicator& communicator) const {
  ladder_summary.swap_rates = counters.compute_acceptance_rates();
  const double round_trip_count = counters[LadderCounters::kRoundTrips],
               mode_jump_attempt_count = counters[LadderCounters::kModeJumpAttempts];
  ladder_summary.round_trips = static_cast<std::int64_t>(round_trip_count);
  if (round_trip_count > 0)
    ladder_summary.round_trip_steps = counters[LadderCounters::kSteps] / round_trip_count;
  if (mode_jump_attempt_count > 0)
    ladder_summary.leap_rate = counters[LadderCounters::kModeJumpAcceptances] / mode_jump_attempt_count;
  if (const auto estimate =
          evidence_estimator ? evidence_estimator->estimate_log_evidence(communicator) : std::nullopt) {
    ladder_summary.log_evidence = estimate->value;
    ladder_summary.log_evidence_error = estimate->error;
  }
}

}  // namespace jaunt
