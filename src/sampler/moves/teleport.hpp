#pragma once

#include "sampler/moves/single_proposal_move.hpp"

namespace jaunt {

/// Parallel teleport with the mixture proposal. While the complementary half is held fixed, each walker of
/// the moving half draws from the proposal density g that the complementary walkers define, and accepts by
/// the ratio of teleport weights g / pi. Conditional on the complementary half this is independence
/// Metropolis, so it is exact for any number of walkers.
class Teleport : public SingleProposalMove {
 public:
  using SingleProposalMove::SingleProposalMove;

 protected:
  void prepare_half(Ensemble& ensemble, int moving_half_index, const Sweep& sweep) override;
  void propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const override;
  std::int64_t accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override;
  bool depends_on_complementary_half() const override { return mixture_.get_mode_count() > 1; }
};

/// Records the walkers of `tile` and their evaluated `proposals`, then applies the Metropolis-Hastings test.
/// log g must be set for both. Returns the number of accepted proposals.
std::int64_t accept_or_reject_teleports(const Tile& tile, WalkerView proposals, const Sweep& sweep);

}  // namespace jaunt
