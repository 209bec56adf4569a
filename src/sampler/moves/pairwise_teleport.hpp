#pragma once

#include "proposal/kde/box_kde.hpp"
#include "sampler/moves/subset_teleport.hpp"

namespace jaunt {

/// Parallel teleport with a kernel density estimate (KDE) as the proposal: each draw is a complementary
/// walker perturbed by its KDE kernel. The proposal density g includes a fraction of the mixture proposal, so
/// g > 0 everywhere. The subset may contain all coordinates.
class PairwiseTeleport : public SubsetTeleport {
 public:
  PairwiseTeleport(const Target& target, const MixtureProposal& mixture, CoordinateSubset subset);

 protected:
  void prepare_half(Ensemble& ensemble, int moving_half_index, const Sweep& sweep) override;
  bool depends_on_complementary_half() const override { return true; }
  void draw_proposals(const Tile& tile, const Sweep& sweep, MatrixView<double> subset_points) const override;
  void compute_log_proposal_density(const Tile& tile, bool is_proposal,
                                    MatrixView<const double> subset_points,
                                    double* log_proposal_density) const override;

  /// Builds the KDE from `complementary_half_index`, draws the proposals of `moving_half_index`, and
  /// evaluates the KDE at its walkers and proposals.
  void draw_and_evaluate_kde(Ensemble& ensemble, int moving_half_index, int complementary_half_index,
                             const Sweep& sweep);

 private:
  /// Returns the column of points_ that holds the first walker of `tile`, or that walker's proposal if
  /// `is_proposal`.
  std::size_t get_first_column(const Tile& tile, bool is_proposal) const {
    return tile.offset + (is_proposal ? points_.get_column_count() / 2 : 0);
  }

  BoxKde kde_;
  double mixture_fraction_;
  PaddedMatrix<double> points_;  ///< This rank's moving walkers, then their proposals.
  std::vector<double> log_kde_densities_;
};

}  // namespace jaunt
