#pragma once

#include "sampler/estimators/moment_accumulator.hpp"
#include "sampler/estimators/quantity_transform.hpp"
#include "sampler/state/adaptation_result.hpp"

namespace jaunt {

/// Estimates computed from the running sums. The quantities are the free elements of x, after any
/// QuantityTransform, then the log density.
struct PosteriorEstimates {
  WeightedAverages chain;

  /// Estimates from the proposals, weighted by pi / g (target density over proposal density).
  struct ImportanceEstimates {
    WeightedAverages averages;
    ValueWithError log_evidence;
    double proposal_count = 0;
    double log_max_weight = 0;  ///< Approximate log of the largest pi / g.
    double variance_ess = 0;    ///< Kish ESS of the squared weights.

    /// With variance_ess <= 3, the standard errors are themselves unreliable.
    bool has_reliable_variance() const { return variance_ess > 3; }
  };
  std::optional<ImportanceEstimates> importance;
  /// Bridge sampling estimate from the walkers and the proposals.
  std::optional<ValueWithError> bridge_log_evidence;

  /// The weight variance is reliable, and the importance ESS exceeds 0.8 x the chain ESS.
  bool uses_importance_estimates = false;
  double ess = 0;  ///< Minimum over the parameters, for get_preferred_averages().

  const WeightedAverages& get_preferred_averages() const {
    return uses_importance_estimates ? importance->averages : chain;
  }
  std::optional<ValueWithError> get_log_evidence() const {
    return uses_importance_estimates ? importance->log_evidence : bridge_log_evidence;
  }
};

/// Accumulates the running sums of a run: over the walkers after burn-in, and over all teleport proposals.
class RunningEstimator {
 public:
  RunningEstimator(const EvaluationContext& context, const EnsemblePartition& partition,
                   CenteringOffsets offsets, int mode_count, bool are_walkers_coupled,
                   std::vector<QuantityTransform> transforms = {});

  void begin_sweep(bool is_burn_in_complete);
  /// Replaces begin_sweep() in a run without weighted proposals, whose sums then take no memory.
  void begin_chain_sweep() { chain_accumulator_.begin_sweep(); }
  /// Requires the log proposal density of both the walkers in `tile` and `proposals`.
  void add_proposals(const Tile& tile, WalkerView proposals);
  void add_walkers(const Tile& tile);

  const MomentAccumulator& get_chain_accumulator() const { return chain_accumulator_; }
  /// Set `may_have_transient` if the walkers had no burn-in. Collective.
  PosteriorEstimates compute_estimates(bool may_have_transient = false) const;

  void serialize(Archive& archive);

 private:
  std::span<const double* const> get_quantity_rows(WalkerView points) const;

  const EvaluationContext* context_;
  std::vector<QuantityTransform> transforms_;
  CenteringOffsets offsets_;
  MomentAccumulator chain_accumulator_, importance_accumulator_, bridge_accumulator_;
  bool is_burn_in_complete_ = false;
};

}  // namespace jaunt
