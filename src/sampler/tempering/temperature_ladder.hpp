#pragma once

#include <memory>
#include <vector>

#include "sampler/state/adaptation_result.hpp"
#include "sampler/tempering/ladder_counters.hpp"
#include "sampler/tempering/temperature_level.hpp"

namespace jaunt {

/// The levels of a temperature ladder, and the moves within each level. An ExchangeScheme moves walkers
/// between the levels.
class TemperatureLadder {
 public:
  /// Without a `[tempering]` table, this is an ALPS ladder (beta >= 1) with affine mode jumps. The arguments
  /// must outlive the ladder, which has no levels until initialize_levels() or serialize_levels().
  TemperatureLadder(const Settings& settings, const EvaluationContext& context, std::size_t walker_count);

  const Tempering& get_tempering() const { return tempering_; }
  /// Returns whether the sampler added the ladder, without a `[tempering]` table.
  bool is_automatic() const { return !settings_.tempering; }
  bool is_power_ladder() const { return tempering_.ladder == "power"; }
  const EvaluationContext& get_context() const { return context_; }
  const LaplaceMixture& get_modes() const { return modes_; }
  const std::vector<double>& get_betas() const { return betas_; }
  std::size_t get_level_count() const { return betas_.size(); }
  TemperatureLevels& get_levels() { return levels_; }
  TemperatureLevel& get_target_level() { return levels_.front(); }
  const TemperatureLevel& get_target_level() const { return levels_.front(); }
  bool are_moves_tuned() const;
  /// Returns, for each level with beta > 0, the fraction of its walkers in the mode of highest mass. Every
  /// level must hold a full ensemble. Collective.
  std::vector<double> compute_dominant_mode_fractions() const;

  /// Fits the modes, chooses the initial betas, distributes `ensemble` over the modes, and initializes every
  /// level from it. Collective.
  void initialize_levels(Ensemble& ensemble, const Target& target, const AdaptationResult& adaptation,
                         const RandomKey& key);
  /// Replaces the levels with full ensembles at `betas`, initialized from the current levels. Collective.
  void set_betas(std::vector<double> betas, const RandomKey& key);
  /// Keeps only the walkers of the target level, and redistributes them over the modes. Collective.
  void prepare_simulated_tempering(const RandomKey& key);

  /// Applies the moves of level `level_index` to its walkers, including the mode jump on the last level.
  /// Collective.
  void sweep_level(std::size_t level_index, const Sweep& sweep, LadderCounters& counters);

  /// Serializes the betas and, unless there are none, the modes and predicted acceptance rates.
  void serialize_schedule(Archive& archive);
  /// Serializes the walkers and moves of every level. Call after serialize_schedule().
  void serialize_levels(Archive& archive, bool is_simulated);

 private:
  TemperatureLevels build_levels(bool is_simulated, const RandomKey* probe_key);

  const Settings& settings_;
  const Tempering tempering_;
  const EvaluationContext& context_;
  const std::size_t walker_count_;

  LaplaceMixture modes_;
  std::vector<double> betas_;
  std::vector<double> teleport_acceptance_rates_;  ///< Predicted for each level.
  mutable TemperatureLevels levels_;               ///< Mutable because Ensemble has no const view.
  std::unique_ptr<Move> mode_jump_;                ///< Applied to the last level.
};

}  // namespace jaunt
