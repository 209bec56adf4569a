#pragma once

#include "sampler/moves/single_proposal_move.hpp"

namespace jaunt {

/// Goodman and Weare's affine-invariant stretch move: proposes a point on the line through the walker and a
/// partner from the complementary half.
class Stretch : public SingleProposalMove {
 public:
  using SingleProposalMove::SingleProposalMove;

 protected:
  void prepare_half(Ensemble& ensemble, int moving_half_index, const Sweep& sweep) override;
  void propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const override;
  std::int64_t accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override;

  /// Returns the log Jacobian determinant of a stretch by `stretch_factor`.
  virtual double compute_log_jacobian(double stretch_factor, int dimension) const;

 private:
  std::vector<double> partners_;  ///< The partner of each moving walker on this rank, row-major with shape
                                  ///< (walker count, dimension).
};

}  // namespace jaunt
