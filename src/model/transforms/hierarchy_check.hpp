#pragma once

#include <span>

#include "model/priors/conditional_prior.hpp"
#include "model/priors/parameter_layout.hpp"
#include "model/transforms/parameter_space.hpp"

namespace jaunt {

struct ConditionalEntry {
  const ParameterLayout::Entry* entry;
  ConditionalPrior prior;
};

/// Throws InputError if an argument of a prior is out of its range at one of many seeded prior draws, because
/// the joint prior would then not integrate to 1. `entries` has parents first.
void check_conditional_arguments(const ParameterSpace& space, std::span<const ConditionalEntry> entries);

}  // namespace jaunt
