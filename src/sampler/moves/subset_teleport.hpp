#pragma once

#include "sampler/moves/coordinate_subset.hpp"
#include "sampler/moves/teleport.hpp"

namespace jaunt {

/// Parallel teleport in a subset of the coordinates. A walker (a, b) draws a' from the complementary walkers'
/// marginal proposal density g(a), keeps b unchanged, and accepts by the ratio of the weights g(a) / pi(a,
/// b).
class SubsetTeleport : public Teleport {
 public:
  SubsetTeleport(const Target& target, const MixtureProposal& mixture, CoordinateSubset subset)
      : Teleport(target, mixture), subset_(std::move(subset)) {}

 protected:
  void propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const override;
  std::int64_t accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override;

  /// Draws a' for each walker of `tile` into `subset_points`. Also writes the padding columns.
  virtual void draw_proposals(const Tile& tile, const Sweep& sweep, MatrixView<double> subset_points) const;
  /// Computes log g at `subset_points`: the coordinates a of the tile's walkers, or of their proposals if
  /// `is_proposal`.
  virtual void compute_log_proposal_density(const Tile& tile, bool is_proposal,
                                            MatrixView<const double> subset_points,
                                            double* log_proposal_density) const;

  CoordinateSubset subset_;
};

}  // namespace jaunt
