#pragma once

#include <span>

#include "sampler/adaptation/importance_sample_buffer.hpp"

namespace jaunt {

/// Points of one mode, whose weights sum to its mass fraction.
struct WeightedModeSample {
  ReplicatedPoints points;
  std::vector<double> weights;
};

/// Returns `parameterization` with the branch cut of each periodic parameter in a low-mass region of
/// `samples`.
Parameterization select_branch_cuts(const ParameterSpace& space, Parameterization parameterization,
                                    std::span<const WeightedModeSample> samples);

/// Returns the parameterization in which the modes are closest to Gaussian, with the branch cut of each
/// periodic parameter in a low-mass region. Returns `current` unless another is clearly better.
/// With `should_keep_transforms`, returns `current` unless a branch cut must move.
Parameterization select_parameterization(const ParameterSpace& space, const Parameterization& current,
                                         const ReplicatedPoints& points,
                                         std::span<const ImportanceWeights> weights_by_mode,
                                         bool should_keep_transforms, const RandomKey& key);

}  // namespace jaunt
