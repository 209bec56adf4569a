#pragma once

#include <cstdint>

#include "sampler/gradient/chain_clustering.hpp"
#include "sampler/gradient/chain_starts.hpp"
#include "sampler/gradient/mode_mixture.hpp"

namespace jaunt {

/// Returns how many of `chain_count` chains begin at the points of `starts`.
std::size_t count_given_starts(const ChainStarts& starts, std::size_t chain_count);

/// Returns `nominal_length`, or fewer draws if a DrawWindow of `chains` would take too much memory.
std::size_t limit_window_length(std::size_t nominal_length, ChainView chains);

/// Runs chains from dispersed starts until they have settled in their modes. They share one metric, but each
/// has its own step size. The chains are replicated on every rank, and step() is collective.
class ChainExploration {
 public:
  ChainExploration() = default;
  ChainExploration(const ParameterSpace& space, std::size_t chain_count);

  void step(const Target& target, const ChainStarts& starts, const RandomKey& key);
  bool is_finished() const { return !clusters_.empty(); }
  /// False until every chain has a nonzero density.
  bool is_initialized() const { return !mixture_.modes.empty(); }
  /// Returns whether the search for a point of nonzero density has ended without one.
  bool has_failed() const;

  ChainView get_chains() const { return chains_.get_view(); }
  /// These three require is_initialized(). The last two describe the final window once is_finished().
  const ChainMode& get_shared_mode() const { return mixture_.modes.front(); }
  const DrawWindow& get_window() const { return window_; }
  const std::vector<ChainCluster>& get_clusters() const { return clusters_; }

  void serialize(Archive& archive);

 private:
  void step_initialization(const Target& target, const ChainStarts& starts, const RandomKey& key);
  void initialize_metric();
  void end_window();

  Chains chains_;
  ModeMixture mixture_;
  DrawWindow window_;
  std::vector<ChainCluster> clusters_;
  std::int64_t attempt_count_ = 0, iteration_count_ = 0, window_count_ = 0;
  std::size_t previous_cluster_count_ = 0;
};

}  // namespace jaunt
