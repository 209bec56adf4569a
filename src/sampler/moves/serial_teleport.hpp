#pragma once

#include "proposal/kde/incremental_gaussian_kde.hpp"
#include "sampler/moves/coordinate_subset.hpp"
#include "sampler/moves/deletion_selector.hpp"
#include "sampler/moves/move.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {

/// The teleport move of Lindsey, Weare and Zhang: clone one walker, perturb the clone, and delete one walker
/// selected by its teleport weight. A sweep is one such step per walker. With a single walker it reduces to
/// Metropolis-Hastings.
///
/// A sweep costs walker_count^2 KDE kernel evaluations, so the ensemble must be small. Every rank holds the
/// entire ensemble, and the model evaluations for the clones of the next few steps are distributed over ranks
/// and threads.
class SerialTeleport : public Move {
 public:
  /// Each KDE kernel is a Gaussian with the covariance of the walker's mixture component. Unless
  /// `has_fixed_covariance` is true, it is scaled by the random-walk optimum for one walker, times a KDE
  /// bandwidth factor that decreases with the walker count.
  SerialTeleport(const Target& target, const MixtureProposal& mixture, CoordinateSubset subset,
                 bool has_fixed_covariance);

  std::int64_t run_sweep(Ensemble& ensemble, const Sweep& sweep) override;
  bool couples_walkers() const override { return true; }
  void update_summary(Summary& summary) const override { summary.kernel = "pairwise"; }

 protected:
  /// Returns the index of the walker that the clone may replace, given the index of the clone's parent and a
  /// uniform variate.
  virtual std::size_t select_deleted_walker(std::size_t /*parent_index*/, double uniform) const {
    return deletion_selector_.select_index(uniform);
  }

 private:
  void gather_ensemble(Ensemble& ensemble);
  std::size_t draw_clone(RandomStream& random);
  void evaluate_speculative_clones(const RandomKey& key, std::size_t first_step_index,
                                   std::size_t clone_count);
  bool attempt_teleport(const RandomKey& key, std::size_t step_index, std::size_t speculative_index);

  const Target& target_;
  const MixtureProposal& mixture_;
  CoordinateSubset subset_;
  bool has_fixed_covariance_;
  IncrementalGaussianKde kde_;
  DeletionSelector deletion_selector_;
  /// In the row layout of WalkerView: all ranks' walkers, and the clones of the next steps, which are valid
  /// if their parents are not replaced.
  PaddedMatrix<double> global_walkers_, speculative_clones_;
  PaddedMatrix<double> subset_points_;
  ReplicatedPoints clone_;
};

}  // namespace jaunt
