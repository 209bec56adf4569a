#pragma once

#include <vector>

#include "sampler/gradient/chains.hpp"
#include "sampler/gradient/mode_mixture.hpp"

namespace jaunt {

/// The log importance weights of two annealed paths of one chain. The mean of exp(forward) is Z. The mean of
/// exp(-reverse) is 1 / Z, if the posterior is nowhere zero.
struct PathWeights {
  double forward = 0, reverse = 0;
};

/// For each chain of `tile`, anneals a new draw from the mixture to the posterior, and the chain's state from
/// the posterior to the mixture, each through `level_count` intermediate densities. The chain moves to the
/// end of the forward path with probability min(1, exp(forward - reverse)), which is exact. Unlike an affine
/// jump, it succeeds between dissimilar modes, given enough levels.
std::vector<PathWeights> run_annealed_teleports(const Target& target, const ModeMixture& mixture,
                                                int level_count, const RandomKey& key, ChainView tile);

}  // namespace jaunt
