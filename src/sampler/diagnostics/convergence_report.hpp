#pragma once

#include <string>
#include <vector>

#include "sampler/estimators/running_estimator.hpp"

namespace jaunt {

/// The response to a failed convergence check, in order of increasing severity.
enum class RecoveryAction { none, continue_sampling, resume_adaptation, abort_run };

struct ConvergenceReport {
  RecoveryAction recovery_action = RecoveryAction::none;
  std::vector<std::string> problems;

  void add_failure(RecoveryAction action, std::string problem);
  void serialize(Archive& archive) {
    archive("remedy", recovery_action);
    archive("problems", problems);
  }
};

/// Checks whether the standard errors in `estimates` are reliable. The combined false-alarm rate of the
/// statistical checks is about 1e-3. For importance-weighted estimates, which do not depend on the walkers, a
/// discrepancy below `tolerance` standard deviations is ignored. Collective.
ConvergenceReport check_convergence(const EvaluationContext& context, Ensemble& ensemble,
                                    const RunningEstimator& estimator, const PosteriorEstimates& estimates,
                                    double tolerance);

}  // namespace jaunt
