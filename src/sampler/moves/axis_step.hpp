#pragma once

#include "sampler/moves/single_proposal_move.hpp"

namespace jaunt {

/// Gaussian random-walk step in one coordinate, with a scale of 2 to 64 times that coordinate's standard
/// deviation in mode 0. It moves a walker along an elongated low-density plateau, which a random walk at the
/// mode's scale would need the entire run to traverse.
class AxisStep : public SingleProposalMove {
 public:
  using SingleProposalMove::SingleProposalMove;

 protected:
  void propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const override;
  std::int64_t accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override;
  bool depends_on_complementary_half() const override { return false; }
};

}  // namespace jaunt
