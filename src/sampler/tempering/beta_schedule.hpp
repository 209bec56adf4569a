// Construction and adaptation of the beta schedule. A schedule starts at beta = 1 and is monotonic.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sampler/tempering/temperature_level.hpp"

namespace jaunt {

inline constexpr std::size_t kMaxLevelCount = 200;

/// Mode jump acceptance rates, estimated from a small sample of a level's proposal.
struct ModeJumpRates {
  double independence_rate = 0;  ///< The acceptance rate of independence proposals.
  double affine_rate = 0;        ///< The similarity of the modes: approximately the acceptance rate of
                                 ///< AffineModeJump for equal mode weights.
};

/// Estimates the mode jump acceptance rates on `level`. Collective.
ModeJumpRates estimate_mode_jump_rates(const TemperatureLevel& level, const RandomKey& key);

/// Returns the betas for `tempering.temperatures` if it is set, and otherwise a geometric schedule over a
/// range derived from `modes`. Collective.
std::vector<double> make_initial_beta_schedule(const EvaluationContext& context, const LaplaceMixture& modes,
                                               const Tempering& tempering, bool uses_affine_jumps,
                                               const RandomKey& key);

/// Given the `swap_rates` between adjacent `betas`, returns a schedule over the same range whose predicted
/// swap rates are equal and close to `target_rate`. Returns nullopt if the current schedule is within
/// tolerance.
std::optional<std::vector<double>> adapt_beta_schedule(std::span<const double> betas,
                                                       std::span<const double> swap_rates,
                                                       double target_rate);

}  // namespace jaunt
