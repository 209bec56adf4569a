#pragma once

#include <span>

#include "proposal/mixture/mixture_proposal.hpp"
#include "target/walker_view.hpp"

namespace jaunt {

/// Writes the mode index and the log proposal density of each point.
void evaluate_proposal_density(const MixtureProposal& proposal, std::span<const double> mixture_weights,
                               WalkerView points);

}  // namespace jaunt
