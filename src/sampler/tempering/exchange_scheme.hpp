#pragma once

#include <cstdint>
#include <vector>

#include "sampler/tempering/stepping_stone_estimator.hpp"
#include "sampler/tempering/temperature_ladder.hpp"

namespace jaunt {

/// Moves walkers between the levels of a TemperatureLadder: ParallelTempering or SimulatedTempering.
class ExchangeScheme {
 public:
  virtual ~ExchangeScheme() = default;

  /// Returns whether each walker occupies one level at a time, so that only the target level holds an
  /// ensemble between sweeps.
  virtual bool is_simulated() const = 0;
  /// Returns whether sweep `sweep_index` reads and updates the walkers of the target level.
  virtual bool includes_target_level(const TemperatureLadder& ladder, std::int64_t sweep_index) const = 0;
  /// Moves the walkers within and between the levels. Adds this rank's events to `counters`, and the samples
  /// of the tempered levels to `evidence_estimator` unless it is null. Collective.
  virtual void run_sweep(TemperatureLadder& ladder, const Sweep& sweep, LadderCounters& counters,
                         SteppingStoneEstimator* evidence_estimator) const = 0;

  /// Adapts the scheme's parameters to the `counters` of one tuning window.
  virtual void adapt_level_weights(const LadderCounters& /*counters*/) {}
  /// Returns the estimates of log(Z_{k+1} / Z_k), or an empty vector if the scheme uses none.
  virtual std::vector<double> get_log_normalizer_ratios() const { return {}; }
};

}  // namespace jaunt
