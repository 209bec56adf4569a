#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "sampler/tempering/exchange_scheme.hpp"

namespace jaunt {

/// Each walker occupies one level at a time. A sweep is one excursion of every walker from the target level.
class SimulatedTempering final : public ExchangeScheme {
 public:
  explicit SimulatedTempering(std::vector<double> log_normalizer_ratios)
      : log_normalizer_ratios_(std::move(log_normalizer_ratios)) {}

  bool is_simulated() const override { return true; }
  bool includes_target_level(const TemperatureLadder& /*ladder*/,
                             std::int64_t /*sweep_index*/) const override {
    return true;
  }
  void run_sweep(TemperatureLadder& ladder, const Sweep& sweep, LadderCounters& counters,
                 SteppingStoneEstimator* evidence_estimator) const override;

  /// Corrects the log normalizer ratios using the transition acceptance rates, which are equal in both
  /// directions between levels of equal weight.
  void adapt_level_weights(const LadderCounters& counters) override;
  std::vector<double> get_log_normalizer_ratios() const override { return log_normalizer_ratios_; }

 private:
  std::vector<double> log_normalizer_ratios_;
};

/// Moves the walkers currently on level `level_index`. They form half 0 of that level's ensemble, and
/// `columns` holds their indices in this rank's part of half `half_index`. Collective.
using LevelMoveCallback = std::function<void(std::size_t level_index, int half_index,
                                             std::span<const std::size_t> columns, const RandomKey& key)>;

/// Runs simulated tempering for each walker of level 0 until it returns to level 0. The chain restricted to
/// one level is a Markov chain for that level's density, so its states need no weights. A walker keeps its
/// direction until a level transition is rejected. log_normalizer_ratios[k] approximates log(Z_{k+1} / Z_k).
/// Collective.
void run_excursions(TemperatureLevels& levels, std::span<const double> log_normalizer_ratios,
                    const LevelMoveCallback& move_walkers, const RandomKey& key, LadderCounters& counters);

/// Estimates log(Z_{k+1} / Z_k) by bridge sampling. Every level must hold a full ensemble. Collective.
std::vector<double> estimate_log_normalizer_ratios(TemperatureLevels& levels);

}  // namespace jaunt
