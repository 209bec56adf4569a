#pragma once

#include "sampler/moves/gradient_move.hpp"

namespace jaunt {

/// Hamiltonian Monte Carlo. The integration time is about a quarter period of the mode's Gaussian, after
/// which the position is independent of its initial value for that Gaussian. The optimal step size scales as
/// d^(-1/4).
class Hmc : public GradientMove {
 public:
  Hmc(const Target& target, const MixtureProposal& mixture)
      : GradientMove(target, mixture,
                     {1.4 * std::pow(target.context.get_space().get_dimension(), -0.25), 0.22, 2}) {}

 protected:
  int compute_step_count(double step_size) const override {
    return static_cast<int>(std::clamp(1.7 / step_size + 0.5, 2.0, 48.0));
  }
};

}  // namespace jaunt
