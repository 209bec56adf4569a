#pragma once

#include <vector>

#include "sampler/estimators/moment_accumulator.hpp"
#include "sampler/gradient/mode_mixture.hpp"

namespace jaunt {

/// Accumulates the moments of the coordinates within each mode. The variance between modes would otherwise
/// conceal chains that disagree within one. It holds nothing if there is only one mode.
class ModeMoments {
 public:
  ModeMoments(const EnsemblePartition& partition, const ModeMixture& mixture);

  void record_sweep(Ensemble& ensemble);

  /// Returns each coordinate's maximum nested R-hat over the modes, or nothing if there is one mode. The
  /// excess of its square over 1 is multiplied by the mode's weight, since a mode's share of the draws limits
  /// their agreement. Collective.
  std::vector<double> compute_nested_r_hats(const Communicator& communicator) const;

  void serialize(Archive& archive);

 private:
  std::vector<MomentAccumulator> accumulators_;
};

}  // namespace jaunt
