#pragma once

#include "sampler/adaptation/adaptation_state.hpp"
#include "sampler/adaptation/support_diffusion.hpp"

namespace jaunt {

/// Draws from the prior until enough points are in the posterior's support. If the support is very small, it
/// moves the few draws in it by MCMC instead.
class PriorSampling {
 public:
  /// `context` receives the sentinel values. `fit_ess` is the ESS that the first fit needs.
  PriorSampling(const EvaluationContext& context, double fit_ess) : context_(&context), fit_ess_(fit_ess) {}

  /// Sets `is_finished` once the sample buffer of `state` holds enough draws.
  BatchSequence run_step(AdaptationState& state, RandomKey key, bool& is_finished);

  double get_outside_support_fraction() const;
  std::size_t get_draw_count() const { return draw_count_; }
  /// Returns whether the support is too small for independent prior draws.
  bool has_small_support() const { return support_diffusion_.has_begun(); }

  void serialize(Archive& archive);

 private:
  BatchSequence draw_batch(AdaptationState& state, RandomKey key);

  const EvaluationContext* context_;
  double fit_ess_;
  std::size_t draw_count_ = 0, outside_support_count_ = 0;
  SupportDiffusion support_diffusion_;
};

}  // namespace jaunt
