#pragma once

#include <span>
#include <vector>

#include "sampler/moves/low_rank_metric.hpp"
#include "target/target.hpp"

namespace jaunt {

/// The state of one trajectory per column. The integrator writes the padding of the matrices.
struct TrajectoryBatch {
  WalkerView points;             ///< Evaluated.
  MatrixView<double> gradients;  ///< Of the log density at `points`.
  MatrixView<double> momenta;
  std::span<const double> step_sizes;
};

/// When a trajectory counts as unstable, and stops evaluating the model.
struct StabilityCriterion {
  /// The limit on the maximum minus the minimum energy. It is the same for the reverse trajectory.
  double max_energy_range;
  /// Limits only the increase over the initial energy, since a chain far from equilibrium needs large
  /// decreases. With more than one step, that is not reversible.
  bool allows_energy_decrease = false;
};

struct TrajectoryOutcome {
  enum class Status { stable, unstable, outside_support };
  Status status = Status::stable;
  double kinetic_energy_decrease = 0;  ///< Initial minus final; -infinity unless the trajectory is stable.
};

/// Takes `step_count` leapfrog steps, with the covariance of `metric` as the inverse mass matrix.
std::vector<TrajectoryOutcome> integrate_trajectories(const Target& target, const LowRankMetric& metric,
                                                      int step_count, StabilityCriterion criterion,
                                                      const TrajectoryBatch& batch);

}  // namespace jaunt
