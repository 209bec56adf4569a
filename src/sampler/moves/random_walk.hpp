#pragma once

#include "sampler/moves/single_proposal_move.hpp"

namespace jaunt {

/// Gaussian random-walk Metropolis with the covariance of the walker's mode, times a scale that is redrawn
/// for each step.
class RandomWalk : public SingleProposalMove {
 public:
  /// If `has_fixed_scale` is true, the scale is always 1.
  RandomWalk(const Target& target, const MixtureProposal& mixture, bool has_fixed_scale = false)
      : SingleProposalMove(target, mixture), has_fixed_scale_(has_fixed_scale) {}

 protected:
  void propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const override;
  std::int64_t accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override;
  bool depends_on_complementary_half() const override { return false; }

 private:
  /// Returns the step scale of each walker of `tile`. The result is valid until this thread's next call.
  const float* draw_scales(const Tile& tile, const Sweep& sweep) const;

  bool has_fixed_scale_;
};

}  // namespace jaunt
