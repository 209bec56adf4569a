#pragma once

#include <memory>

#include "sampler/tempering/exchange_scheme.hpp"
#include "sampler/tempering/schedule_adapter.hpp"
#include "sampler/tempering/tempering_statistics.hpp"

namespace jaunt {

/// Tempering, exposed as a move of the walkers at beta = 1. It builds the ladder in the first sweep, then
/// tunes it. With scheme = "simulated", it runs parallel tempering until the beta schedule is stable.
class TemperingMove final : public Move {
 public:
  /// The arguments must outlive the move.
  TemperingMove(const Settings& settings, const Target& target, const AdaptationResult& adaptation,
                std::size_t walker_count);

  std::int64_t run_sweep(Ensemble& ensemble, const Sweep& sweep) override;

  bool couples_walkers() const override { return target_move_->couples_walkers(); }
  bool is_tuned() const override { return adapter_.is_tuned(); }
  void update_summary(Summary& summary) const override;
  void serialize(Archive& archive) override;

 private:
  void finish_tuning_window(const RandomKey& key);

  const Target& target_;
  const AdaptationResult& adaptation_;
  const std::unique_ptr<Move> target_move_;  ///< Updates the sampler's walkers at beta = 1.
  TemperatureLadder ladder_;
  std::unique_ptr<ExchangeScheme> scheme_;
  ScheduleAdapter adapter_;
  TemperingStatistics statistics_;
};

}  // namespace jaunt
