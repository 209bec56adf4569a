#pragma once

#include "proposal/mixture/mixture_proposal.hpp"

namespace jaunt {

/// Returns the marginal of `proposal` over `coordinates`, which must be in increasing order. Unless they
/// include every coordinate, autoregressive components are dropped and their weight goes to the Gaussian
/// components.
MixtureProposal marginalize_proposal(const MixtureProposal& proposal, std::span<const int> coordinates);

}  // namespace jaunt
