// Moves between modes that a temperature ladder uses in addition to the teleport.
#pragma once

#include "sampler/moves/single_proposal_move.hpp"

namespace jaunt {

/// A mode jump that maps a walker to the point with the same whitened coordinates in another mode. It is
/// accepted between modes of similar shape, even if they are far from Gaussian.
class AffineModeJump : public SingleProposalMove {
 public:
  /// The mixture must have at least two modes.
  using SingleProposalMove::SingleProposalMove;

 protected:
  void propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const override;
  std::int64_t accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override;
  bool depends_on_complementary_half() const override { return false; }
};

/// A random-walk step with the covariance of a uniformly chosen mode, independent of the walker's current
/// mode. At high temperature it crosses between a narrow and a wide mode, where the reverse of a step with
/// the current mode's covariance would be improbable.
class CrossScaleRandomWalk : public SingleProposalMove {
 public:
  using SingleProposalMove::SingleProposalMove;

 protected:
  void propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const override;
  std::int64_t accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override;
  bool depends_on_complementary_half() const override { return false; }
};

}  // namespace jaunt
