#pragma once

#include "sampler/moves/gradient_move.hpp"

namespace jaunt {

/// Metropolis-adjusted Langevin algorithm, implemented as one leapfrog step. For a Gaussian target the
/// optimal step size is 1.65 d^(-1/6), with a rejection rate of 43%.
class Mala : public GradientMove {
 public:
  Mala(const Target& target, const MixtureProposal& mixture)
      : GradientMove(target, mixture,
                     {1.6 * std::pow(target.context.get_space().get_dimension(), -1.0 / 6), 0.4, 3}) {}

 protected:
  int compute_step_count(double /*step_size*/) const override { return 1; }
};

}  // namespace jaunt
