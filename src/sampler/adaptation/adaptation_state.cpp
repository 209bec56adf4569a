#include "sampler/adaptation/adaptation_state.hpp"

namespace jaunt {

void AdaptationState::reparameterize(const ParameterSpace& space, const Parameterization& parameterization) {
  mode_set.parameterization = parameterization;
  for (ReplicatedPoints* points :
       {&sample_buffer.get_points(), &annealing_samples.prior_draws, &annealing_samples.tempered_points})
    points->reparameterize(space, parameterization);
  defensive_components = {};
}

// In the checkpoint format, only sample_buffer has a path prefix of its own.
void AdaptationState::serialize(Archive& archive) {
  mode_set.serialize(archive);
  archive("pool", sample_buffer);
  annealing_samples.serialize(archive);
  defensive_components.serialize(archive);
}

}  // namespace jaunt
