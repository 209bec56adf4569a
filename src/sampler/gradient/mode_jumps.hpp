#pragma once

#include "sampler/gradient/chains.hpp"
#include "sampler/gradient/mode_mixture.hpp"

namespace jaunt {

/// Draws the mode index of each chain from its conditional distribution, the responsibilities.
void resample_mode_indices(const ModeMixture& mixture, const RandomKey& key, ChainView tile);

/// Proposes to move each chain to another mode, at the same whitened coordinates. This is exact in any
/// dimension, and is accepted if the modes are alike after whitening. Requires at least two modes.
void run_affine_jumps(const Target& target, const ModeMixture& mixture, const RandomKey& key, ChainView tile);

/// The z rows of `chains` hold whitened coordinates. Converts them to positions in each chain's mode.
void unwhiten_by_mode(const ModeMixture& mixture, ChainView chains);

/// Returns log(posterior / mixture) at each of the evaluated `chains`.
std::vector<double> compute_log_density_ratios(const ModeMixture& mixture, ChainView chains);

}  // namespace jaunt
