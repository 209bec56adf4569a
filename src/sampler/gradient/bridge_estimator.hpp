#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/archive.hpp"
#include "sampler/gradient/annealed_teleport.hpp"
#include "stats/value_with_error.hpp"

namespace jaunt {

/// Estimates log Z from rounds of annealed paths by Bennett's acceptance ratio, and chooses the paths' number
/// of levels. Identical on every rank.
class BridgeEstimator {
 public:
  int get_level_count() const { return level_count_; }
  /// Returns whether further rounds could improve the estimate materially.
  bool needs_more_paths() const { return !is_complete_; }
  /// Returns whether the standard error is known to be small enough to compare models.
  bool has_usable_estimate() const { return has_usable_estimate_; }

  /// Adds one pair of paths per chain, ordered by chain. If the two directions overlap too little, discards
  /// all paths and raises the level count. `min_overlap`, at most 0.5, is a further requirement.
  void add_round(std::span<const PathWeights> weights, double min_overlap);

  void discard_paths();

  /// Returns nullopt while the overlap is too small for a reliable standard error.
  std::optional<ValueWithError> compute_log_evidence() const;

  void serialize(Archive& archive);

 private:
  struct Solution {
    ValueWithError log_evidence;
    double overlap_count = 0;  ///< The effective number of paths in the range that both directions reach.
  };
  Solution solve_acceptance_ratio() const;

  int level_count_ = 0;
  std::size_t chain_count_ = 0;
  bool is_complete_ = false, has_usable_estimate_ = false;
  std::vector<double> forward_weights_, reverse_weights_;  ///< Indexed by round, then chain.
};

}  // namespace jaunt
