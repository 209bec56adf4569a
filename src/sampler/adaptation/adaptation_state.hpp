#pragma once

#include "sampler/adaptation/defensive_components.hpp"

namespace jaunt {

/// The posterior approximation that annealing, mode search and mixture refinement update in turn. Replicated
/// on every rank.
struct AdaptationState {
  ModeSet mode_set;
  ImportanceSampleBuffer sample_buffer;
  AnnealingSamples annealing_samples;
  DefensiveComponents defensive_components;

  MixtureProposal make_proposal() const { return make_mixture_proposal(mode_set, defensive_components); }

  /// Transforms the stored points to `parameterization`, and removes the defensive
  /// components. This invalidates the mode proposals, which must be refitted.
  void reparameterize(const ParameterSpace& space, const Parameterization& parameterization);

  void serialize(Archive& archive);
};

}  // namespace jaunt
