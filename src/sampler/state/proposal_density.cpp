#include "sampler/state/proposal_density.hpp"

#include "core/profiler.hpp"

namespace jaunt {

void evaluate_proposal_density(const MixtureProposal& proposal, std::span<const double> mixture_weights,
                               WalkerView points) {
  const ScopedTimer timer(Activity::numerical_kernel);
  proposal.compute_log_density(mixture_weights, points.get_z(), points.get_log_proposal_density(),
                               points.get_mode_indices());
}

}  // namespace jaunt
