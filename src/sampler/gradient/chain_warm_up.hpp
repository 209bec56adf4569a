#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sampler/gradient/chain_exploration.hpp"

namespace jaunt {

/// Chains, and the modes that their mode indices refer to.
struct ChainPopulation {
  Chains chains;
  ModeMixture mixture;

  /// Returns the number of dispersed starts that reached the mode.
  double count_mode_starts(std::size_t mode_index) const;
  void serialize(Archive& archive) {
    archive("chains", chains);
    archive("mixture", mixture);
  }
};

/// Finds the modes by exploration, then adapts each mode's metric, step size and integration time from
/// statistics across its chains. One step is one transition of every chain. The chains are replicated on
/// every rank, and step() is collective.
class ChainWarmUp {
 public:
  /// The mode count is limited, since each mode has its own chains and every transition evaluates all modes.
  static constexpr std::size_t kMaxModeCount = 16;

  struct Options {
    std::size_t walker_count;
    int max_step_count;
    std::optional<std::int64_t> search_evaluations;
  };

  /// `target` must outlive this object. `search_effort` is that of the search that found `starts`. Does not
  /// evaluate the model.
  ChainWarmUp(const Target& target, const Options& options, const RandomKey& key, ChainStarts starts,
              SearchEffort search_effort);

  void step();
  bool is_finished() const { return phase_ == Phase::finished; }
  bool has_failed() const { return !has_chains() && exploration_.value().has_failed(); }

  /// Continues from `chains`, in the current modes, with longer windows. Each call with `reduces_step_size`
  /// also lowers the target rejection rate.
  void resume_adaptation(ChainView chains, bool reduces_step_size);
  /// Adds another round of dispersed starts. Requires can_add_starts().
  void add_starts();
  bool can_add_starts() const;
  /// Returns whether search_evaluations asks for more starts.
  bool has_unspent_search_budget() const {
    return search_effort_.evaluation_count < search_budget_.value_or(0);
  }

  /// False until a point of nonzero density is known.
  bool has_chains() const {
    return !population_.mixture.modes.empty() || exploration_.value().is_initialized();
  }
  /// Requires has_chains(). The chains are in order of their modes, and copies of a chain are adjacent.
  ChainPopulation get_population() const;
  double count_mode_starts(std::size_t mode_index) const { return population_.count_mode_starts(mode_index); }
  /// Each dispersed start counts as one restart.
  const SearchEffort& get_search_effort() const { return search_effort_; }
  /// Returns whether modes of significant mass were dropped because of kMaxModeCount.
  bool has_omitted_modes() const { return has_omitted_modes_; }
  std::string get_phase_name() const;
  std::string format_progress_detail() const;

  void serialize(Archive& archive);

 private:
  enum class Phase { exploration, adaptation, step_size_tuning, finished };

  void step_exploration(const RandomKey& key);
  void step_adaptation(const RandomKey& key);
  void end_window();
  void end_tuning();
  void begin_adaptation();
  /// Returns the population with one mode per cluster of `chains`, whose modes are those of `previous`.
  ChainPopulation regroup_chains(const DrawWindow& window, std::vector<ChainCluster> clusters,
                                 ChainView chains, const ModeMixture& previous);

  const Target& target_;
  std::size_t chain_count_;
  int max_step_count_;
  std::optional<std::int64_t> search_budget_;
  RandomKey key_;
  ChainStarts starts_;
  SearchEffort search_effort_;

  Phase phase_ = Phase::exploration;
  std::optional<ChainExploration> exploration_;  ///< Set in Phase::exploration.
  ChainPopulation population_;
  DrawWindow window_;
  std::int64_t iteration_count_ = 0, start_round_count_ = 0, resume_count_ = 0;
  /// Since adaptation began; since the modes last changed; and since the metric last changed.
  std::int64_t window_count_ = 0, stable_window_count_ = 0, metric_age_ = 0;
  double target_rejection_rate_, previous_step_size_ = 0;
  bool has_omitted_modes_ = false;
};

}  // namespace jaunt
