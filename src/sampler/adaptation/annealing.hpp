#pragma once

#include "optimize/point_batch.hpp"
#include "sampler/adaptation/adaptation_state.hpp"

namespace jaunt {

/// Adapts one Gaussian mixture from the prior to the posterior, through prior x likelihood^beta. Each step
/// draws a batch from the mixture, increases beta as far as the ESS of the weights allows, and refits.
class Annealing {
 public:
  /// `target_ess` is the target effective sample size of the run.
  Annealing(const EvaluationContext& context, double target_ess);

  /// Sets `is_finished` once annealing has ended and `state` contains the modes that it found. The sample
  /// buffer must begin with draws from the prior. The fit is collective.
  BatchSequence run_step(AdaptationState& state, RandomKey key, bool& is_finished);

  /// Call it if the sample buffer begins with draws that are near the posterior instead. One step remains.
  void skip_to_posterior() { beta_ = 1; }

  double get_beta() const { return beta_; }
  double get_min_fit_ess() const { return min_fit_ess_; }

  void serialize(Archive& archive);

 private:
  ImportanceWeights advance_beta(const ImportanceSampleBuffer& buffer);
  bool refit_mixture(AdaptationState& state, const ImportanceWeights& importance_weights,
                     const RandomKey& key) const;

  const EvaluationContext* context_;
  double min_fit_ess_;
  double fit_ess_;  ///< The ESS required for each fit. It increases while the fits are poor.
  double beta_ = 0;
  int iteration_count_ = 0, stall_count_ = 0;
};

}  // namespace jaunt
