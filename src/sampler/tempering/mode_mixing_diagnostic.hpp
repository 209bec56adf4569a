#pragma once

#include "sampler/tempering/temperature_level.hpp"

namespace jaunt {

/// Tests whether the state of the walkers at beta = 1 is independent of their initial state. Until it is, the
/// mode weights reflect the initialization.
class ModeMixingDiagnostic {
 public:
  /// Adds each walker's (initial mode, current mode) pair to the contingency table. Collective.
  void record_mode_occupancy(TemperatureLevel& target_level);

  /// Returns true if the modes have mixed and the mean log density is stationary since the previous call.
  /// Resets the contingency table. Collective.
  bool check_mixing(TemperatureLevel& target_level, const LaplaceMixture& modes);

  /// Returns the maximum total variation distance, at the last check_mixing(), between the current-mode
  /// distributions of the walkers with one initial mode and of all other walkers.
  double get_total_variation() const { return total_variation_; }
  bool has_mixed_modes() const { return total_variation_ < 0.15; }

  void serialize(Archive& archive);

 private:
  /// Row-major counts, indexed by (initial mode, current mode).
  std::vector<std::int64_t> contingency_table_;
  double total_variation_ = 1;
  /// Mean over walkers of the log density at the mode center minus the walker's log density.
  double mean_log_density_deficit_ = 0;
};

}  // namespace jaunt
