#pragma once

#include <cstdint>

#include "sampler/tempering/mode_mixing_diagnostic.hpp"
#include "sampler/tempering/temperature_ladder.hpp"

namespace jaunt {

/// Tunes a ladder in windows of increasing length, until the swap rates are uniform and each walker's mode is
/// independent of its initial mode.
class ScheduleAdapter {
 public:
  explicit ScheduleAdapter(std::size_t walker_count) : walker_count_(walker_count) { restart_windows(); }

  bool is_tuned() const { return is_tuned_; }
  const ModeMixingDiagnostic& get_mixing_diagnostic() const { return mixing_diagnostic_; }

  /// Starts again from sweep 0 and the shortest window, after the walkers were redistributed over the modes.
  void restart_windows();
  /// Counts a sweep, and returns its index since restart_windows().
  std::int64_t start_sweep() { return sweep_count_++; }
  /// Records the modes of the walkers after a sweep that included `target_level`. Returns whether the sweep
  /// ends a window. Collective.
  bool record_sweep(TemperatureLevel& target_level);

  // At the end of a window:

  /// Returns whether the walkers of the target level are independent of their initial state. Collective.
  bool check_mixing(TemperatureLadder& ladder, bool couples_walkers);
  /// Adapts the betas to the swap rates in `counters`, and returns whether they changed. Every level must
  /// hold a full ensemble. Collective.
  bool update_beta_schedule(TemperatureLadder& ladder, const LadderCounters& counters, const RandomKey& key);
  /// Updates is_tuned(). `is_stable` means that the walkers have mixed and the betas are unchanged.
  void finish_window(bool is_stable, bool are_moves_tuned);

  void serialize(Archive& archive);

 private:
  std::int64_t get_min_window_length() const { return 6 + static_cast<std::int64_t>(1024 / walker_count_); }

  std::size_t walker_count_;
  ModeMixingDiagnostic mixing_diagnostic_;
  std::int64_t sweep_count_ = 0, window_end_sweep_ = 0, schedule_update_count_ = 0, stable_window_count_ = 0;
  bool is_tuned_ = false;
};

}  // namespace jaunt
