#pragma once

#include <vector>

#include "sampler/adaptation/annealing_samples.hpp"
#include "sampler/adaptation/importance_sample_buffer.hpp"
#include "sampler/adaptation/mode_set.hpp"

namespace jaunt {

inline constexpr double kFunnelComponentWeight = 0.008;  ///< Twenty of them take a sixth of the proposals.

/// The components of the proposal that belong to no mode.
struct DefensiveComponents {
  /// One for the prior, and a few for a tempered posterior. The latter cover plateaus and tails that have
  /// little mass but contribute much variance.
  std::vector<GaussianComponent> broad_components;
  std::vector<Gaussian> funnel_components;  ///< In the narrow regions of funnels, and along thin tails.

  /// Fits broad_components to `samples`, for use before the sample buffer contains posterior points.
  void fit_to_annealing_samples(const ModeSet& mode_set, const AnnealingSamples& samples,
                                const RandomKey& key);
  /// Fits broad_components to `prior_draws` and to the tail points of `sample_buffer`. Over successive
  /// iterations, this extends the components along any narrow tail.
  void fit_to_sample_buffer(const ModeSet& mode_set, const ImportanceSampleBuffer& sample_buffer,
                            const ReplicatedPoints& prior_draws, const RandomKey& key);

  void serialize(Archive& archive) {
    archive("spares", broad_components);
    archive("outposts", funnel_components);
  }
};

MixtureProposal make_mixture_proposal(const ModeSet& mode_set,
                                      const DefensiveComponents& defensive_components);

}  // namespace jaunt
