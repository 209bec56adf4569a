#pragma once

#include <optional>

#include "sampler/gradient/chains.hpp"
#include "sampler/gradient/mode_mixture.hpp"

namespace jaunt {

struct TransitionOptions {
  enum class Stability {
    refine_step_size,  ///< Repeats an unstable trajectory with smaller steps. Exact.
    reject,            ///< Rejects an unstable trajectory. Exact.
    allow_descent,     ///< Accepts any decrease of the energy. For chains that are far from equilibrium.
  };

  int max_step_count;
  double time_factor = 1;  ///< Multiplies the integration time of the mode.
  Stability stability = Stability::refine_step_size;
  /// The invariant density is the target's, times the mode's responsibility to this power.
  double responsibility_exponent = 1;
};

/// The step limit of `hmc`. That of `mala` is 1.
inline constexpr int kMaxLeapfrogStepCount = 512;

/// Returns the time factor of transition `iteration_index`, from a low-discrepancy sequence in (0.4, 1.6).
/// Varied lengths avoid resonances.
double get_time_factor(std::int64_t iteration_index);

/// Returns the target of the chains in a mode, given the mode's index.
using ModeTargets = std::function<const Target&(std::size_t)>;

/// Applies one Hamiltonian transition to each chain of `tile`, with the metric and the tuning of its mode.
/// The chains of a mode take the same number of steps, with step sizes that are jittered independently.
///
/// A refined trajectory is accepted only if its reverse is also unstable at each coarser step size. Both
/// directions then select the same step size, so detailed balance holds.
void run_hmc_transition(const ModeTargets& get_target, const ModeMixture& mixture,
                        const TransitionOptions& options, const RandomKey& key, ChainView tile);

}  // namespace jaunt
