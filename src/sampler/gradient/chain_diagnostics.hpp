#pragma once

#include <optional>
#include <string>

#include "sampler/gradient/chain_sampling_phase.hpp"

namespace jaunt {

/// The convergence checks of the gradient sampler.
struct ChainDiagnosis {
  ConvergenceReport report;
  double ess = 0;
  std::optional<double> nested_r_hat;
  /// How warm-up should continue if the report's action is RecoveryAction::resume_adaptation.
  bool needs_smaller_steps = false, needs_more_starts = false;
};

/// Runs check_convergence(), then checks nested R-hat, stuck chains, divergences and the mode search.
/// `attempt_count` is the number of earlier returns to warm-up, after a few of which it is not tried again.
/// Requires a recorded sweep. Collective.
ChainDiagnosis diagnose_chains(const EvaluationContext& context, const ChainWarmUp& warm_up,
                               ChainSamplingPhase& sampling, std::int64_t attempt_count);

}  // namespace jaunt
