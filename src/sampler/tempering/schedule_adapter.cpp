#include "sampler/tempering/schedule_adapter.hpp"

#include <algorithm>
#include <utility>

#include "sampler/tempering/beta_schedule.hpp"

namespace jaunt {
namespace {

constexpr std::int64_t kMaxScheduleUpdateCount = 8;

}  // namespace

void ScheduleAdapter::restart_windows() {
  sweep_count_ = 0;
  window_end_sweep_ = get_min_window_length();
  mixing_diagnostic_ = {};
}

// Each window extends the tuning phase by 40%.
bool ScheduleAdapter::record_sweep(TemperatureLevel& target_level) {
  mixing_diagnostic_.record_mode_occupancy(target_level);
  if (sweep_count_ < window_end_sweep_) return false;
  window_end_sweep_ = sweep_count_ + std::max(2 * sweep_count_ / 5, get_min_window_length());
  return true;
}

// The ensemble mean of coupled walkers fluctuates more than the stationarity test allows, so that test is
// skipped for them.
bool ScheduleAdapter::check_mixing(TemperatureLadder& ladder, bool couples_walkers) {
  return mixing_diagnostic_.check_mixing(ladder.get_target_level(), ladder.get_modes()) ||
         (couples_walkers && mixing_diagnostic_.has_mixed_modes());
}

bool ScheduleAdapter::update_beta_schedule(TemperatureLadder& ladder, const LadderCounters& counters,
                                           const RandomKey& key) {
  const Tempering& tempering = ladder.get_tempering();
  if (!tempering.temperatures.empty() || schedule_update_count_ == kMaxScheduleUpdateCount) return false;
  // A swap must be acceptable for two walkers and a simulated tempering transition for only one, so their
  // target rates differ.
  auto betas = adapt_beta_schedule(ladder.get_betas(), counters.compute_acceptance_rates(),
                                   tempering.scheme == "simulated" ? 0.4 : 0.52);
  // Without mode jumps, walkers cross between two modes only on the level at which those modes overlap.
  const bool must_keep_level_count =
      !tempering.leaps && tempering.ladder == "hat" && ladder.get_modes().size() > 2;
  if (!betas || (must_keep_level_count && betas->size() < ladder.get_level_count())) return false;
  ++schedule_update_count_;
  ladder.set_betas(std::move(*betas), key);
  return true;
}

// Tuning ends after 3 or 4 consecutive stable windows, when the initialization bias is far below the Monte
// Carlo error for walker_count_ walkers.
void ScheduleAdapter::finish_window(bool is_stable, bool are_moves_tuned) {
  stable_window_count_ = is_stable ? stable_window_count_ + 1 : 0;
  is_tuned_ = stable_window_count_ >= (walker_count_ < 10000 ? 3 : 4) && are_moves_tuned;
}

void ScheduleAdapter::serialize(Archive& archive) {
  archive("memory", mixing_diagnostic_);
  archive("sweeps", sweep_count_);
  archive("window_end", window_end_sweep_);
  archive("spacings", schedule_update_count_);
  archive("calm_windows", stable_window_count_);
  archive("tuned", is_tuned_);
}

}  // namespace jaunt
