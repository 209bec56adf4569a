#pragma once

#include "sampler/tempering/exchange_scheme.hpp"

namespace jaunt {

/// Every level has one walker in each column. Even and odd pairs of levels swap in strict alternation
/// (non-reversible parallel tempering), so a replica keeps its direction until a swap is rejected.
class ParallelTempering final : public ExchangeScheme {
 public:
  bool is_simulated() const override { return false; }
  bool includes_target_level(const TemperatureLadder& ladder, std::int64_t sweep_index) const override {
    return sweep_index % 2 == 0 || ladder.get_level_count() == 1;
  }
  void run_sweep(TemperatureLadder& ladder, const Sweep& sweep, LadderCounters& counters,
                 SteppingStoneEstimator* evidence_estimator) const override;
};

/// Proposes to swap the walkers in each column of levels `level_index` and `level_index + 1`. Requires no
/// communication.
void swap_adjacent_levels(TemperatureLevels& levels, std::size_t level_index, const RandomKey& key,
                          LadderCounters& counters);

/// Reverses the direction of the replicas at both ends of the ladder, and counts the completed round trips.
void count_round_trips(TemperatureLevels& levels, LadderCounters& counters);

}  // namespace jaunt
