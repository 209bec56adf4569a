#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "proposal/mixture/mixture_proposal.hpp"

namespace jaunt {

/// The sum of some modes' terms of g at one point, and the most probable of those modes.
struct PartialModeSum {
  double log_density;
  double best_log_score;  ///< log(mode mass * mode density)
  int best_mode_index;
};

/// Evaluates the modes that have no network in logarithmic time, if they are well separated. It skips a group
/// of modes only if a bound on their terms is below single-precision rounding of the sum. No such bound
/// exists for a network, so the caller evaluates those modes.
class PrunedModeSum {
 public:
  /// The arguments must outlive this object. Mode k has weight total_mode_weight * mixture_weights[k] in g.
  /// Makes one pass over the modes, and rebuilds their tree only if they differ from those of this thread's
  /// previous object.
  PrunedModeSum(const MixtureProposal& proposal, std::span<const double> mixture_weights,
                double total_mode_weight);

  /// Returns `sum` with the modes added. Returns nullopt if so many of them contribute at `point` that a SIMD
  /// pass over all is faster.
  std::optional<PartialModeSum> add_modes(std::span<const double> point, PartialModeSum sum) const;

  /// A smaller mass counts as this in the choice of the most probable mode, so that its log is finite.
  static constexpr double kMinModeMass = 1e-30;

 private:
  struct ModeTree;
  struct Traversal;
  struct NodeWeights {
    double total_weight, max_mass;
  };

  const MixtureProposal& proposal_;
  std::shared_ptr<const ModeTree> mode_tree_;
  std::vector<NodeWeights> node_weights_;
};

}  // namespace jaunt
