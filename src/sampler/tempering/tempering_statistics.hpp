#pragma once

#include <optional>

#include "sampler/tempering/stepping_stone_estimator.hpp"
#include "sampler/tempering/temperature_ladder.hpp"

namespace jaunt {

/// The measurements on a ladder in the current tuning window, or since tuning ended.
struct TemperingStatistics {
  LadderCounters counters;
  std::optional<SteppingStoneEstimator> evidence_estimator;

  /// Creates evidence_estimator if `ladder`, which must be tuned, ends at the prior and has at least 8
  /// walkers.
  void start_evidence_estimation(const TemperatureLadder& ladder);
  /// Sets the transition statistics and the evidence in `ladder_summary`. Collective.
  void update_summary(LadderSummary& ladder_summary, const Communicator& communicator) const;
};

}  // namespace jaunt
