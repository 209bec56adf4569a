#pragma once

#include "sampler/moves/leapfrog.hpp"
#include "sampler/moves/move.hpp"
#include "sampler/moves/step_size_adaptation.hpp"

namespace jaunt {

/// Moves the walkers of an ensemble along Hamiltonian trajectories, with the covariance of one mode of a
/// mixture proposal as the metric. It is the local move of teleports and of temperature levels.
class GradientMove : public TileMove {
 public:
  GradientMove(const Target& target, const MixtureProposal& mixture, AdaptiveStepSize step_size);

  bool is_tuned() const override { return step_size_.is_tuned(); }
  void serialize(Archive& archive) override;

 protected:
  /// Returns the number of leapfrog steps per trajectory at `step_size`.
  virtual int compute_step_count(double step_size) const = 0;
  /// Returns the log probability, up to a constant, that a walker in mode `mode_index` uses the covariance of
  /// mode `metric_index` as its metric.
  virtual double compute_log_metric_probability(double metric_index, double mode_index) const;

  void prepare_half(Ensemble& ensemble, int moving_half_index, const Sweep& sweep) override;
  std::int64_t move_tile(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override;
  void finish_sweep(Ensemble& ensemble, std::int64_t accepted_count) override;

 private:
  void reset_gradient_cache(std::size_t walker_count);
  MatrixView<double> refresh_gradient_cache(const Tile& tile) const;

  AdaptiveStepSize step_size_;
  std::vector<LowRankMetric> metrics_;  ///< One for each mode.
  /// For each half, one column per walker: the position of its last gradient evaluation, then that gradient.
  /// An entry is valid until the walker moves.
  mutable std::array<PaddedMatrix<double>, 2> gradient_cache_;
  EnsemblePartition partition_;
};

}  // namespace jaunt
