// The target level (index 0, beta = 1) holds a copy of the sampler's walkers, in the ladder's
// parameterization and labeled with the ladder's mode indices.
#pragma once

#include "sampler/state/adaptation_result.hpp"
#include "sampler/tempering/temperature_level.hpp"

namespace jaunt {

/// Returns the start points for mode optimization: `user_modes`, and the highest-density known point of each
/// mode in `adaptation`. Collective.
ReplicatedPoints select_mode_start_points(const Target& target, const AdaptationResult& adaptation,
                                          const Points& user_modes);

/// Copies `ensemble` to `target_level` and sets consecutive_rejections to 1 there, so that later moves can be
/// detected.
void copy_to_target_level(Ensemble& ensemble, const Target& target, TemperatureLevel& target_level);

/// Copies the walkers that have moved since copy_to_target_level() back to `ensemble`.
void copy_from_target_level(TemperatureLevel& target_level, Ensemble& ensemble, const Target& target,
                            const MixtureProposal& mixture);

/// Distributes the odd-indexed walkers of `target_level` round-robin over the modes, so that every mode is
/// populated initially, and records the initial mode of every walker.
void assign_walkers_to_modes(TemperatureLevel& target_level, const RandomKey& key);

}  // namespace jaunt
