#pragma once

#include <deque>

#include "sampler/moves/move.hpp"
#include "sampler/tempering/laplace_mixture.hpp"

namespace jaunt {

/// Per-replica state that follows a walker when it changes level.
struct ReplicaState {
  enum Direction : std::int32_t { kUnassigned, kAwayFromTarget, kTowardTarget };

  PaddedMatrix<std::int32_t> rows;

  std::int32_t* get_initial_modes() { return rows[0]; }  ///< The index of each replica's initial mode.
  std::int32_t* get_directions() { return rows[1]; }
};

/// One level of a temperature ladder: its target density, proposal and walkers. Level 0 has beta = 1.
class TemperatureLevel {
 public:
  /// `modes` must outlive the level. The density is a power posterior if `is_power_ladder`, and
  /// weight-preserving otherwise.
  TemperatureLevel(const EvaluationContext& context, const LaplaceMixture& modes, bool is_power_ladder,
                   double beta, std::size_t walker_count);
  TemperatureLevel(const TemperatureLevel&) = delete;
  TemperatureLevel& operator=(const TemperatureLevel&) = delete;

  const double beta;
  const std::unique_ptr<const Target> target;
  const MixtureProposal mixture;
  Ensemble ensemble;
  std::array<ReplicaState, 2> replica_states;
  std::unique_ptr<Move> move, cross_scale_move;  ///< Both are null on level 0. cross_scale_move is set only
                                                 ///< if beta < 1 and mode jumps are disabled.

  /// Recomputes this level's densities and mode indices for `points`, which may have been evaluated on any
  /// level.
  void recompute_densities(WalkerView points) const;

  /// Maps `walkers` from `source_level` to this level and writes them to the scratch buffer `proposals`.
  /// Between weight-preserving levels they are rescaled about their mode's center and evaluated, and the log
  /// Jacobian is added to `log_corrections`, or -infinity if the mode index changes, since the map is then
  /// not reversible.
  void propose_transition(const TemperatureLevel& source_level, WalkerView walkers, WalkerView proposals,
                          double* log_corrections) const;

  /// Overwrites the walkers of `tile` with the evaluated `points`. A point i outside the support is replaced
  /// by the center of mode `mode_indices[i]`.
  void assign_walkers(const Tile& tile, WalkerView points, const double* mode_indices) const;
  /// Initializes this level's walkers from those of `source_level`. Collective.
  void initialize_from_level(TemperatureLevel& source_level);

  void serialize(Archive& archive);

 private:
  const LaplaceMixture& modes_;
  const bool is_power_ladder_;
  const std::vector<double> mixture_weights_;
};

using TemperatureLevels = std::deque<TemperatureLevel>;

}  // namespace jaunt
