#include "sampler/gradient/chain_diagnostics.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "sampler/diagnostics/improper_posterior.hpp"

namespace jaunt {
namespace {

constexpr double kMaxNestedRHat = 1.01;
// At the target acceptance rate, so many consecutive rejections are impossible in a region of typical
// curvature.
constexpr double kMaxConsecutiveRejectionCount = 50;
// The divergence rate is about the mass that borders on the unreachable region. A few divergences also
// occur at harmless points, such as a singularity of the gradient.
constexpr double kMaxDivergenceRate = 5e-4;
constexpr std::int64_t kMinSignificantDivergenceCount = 5;
constexpr double kMinSignificantModeWeight = 0.005;
// Chains with fewer effective samples after this many sweeps are in different regions.
constexpr double kMinEssPerChain = 2;
constexpr std::int64_t kMixingTestSweepCount = 100;
constexpr std::int64_t kMaxAttemptCount = 4, kMaxDivergenceAttemptCount = 2;

void check_nested_r_hat(const EvaluationContext& context, const ChainSamplingPhase& sampling,
                        ChainDiagnosis& diagnosis) {
  const ParameterSpace& space = context.get_space();
  const std::vector<double> r_hats =
      sampling.get_recorder().get_estimator().get_chain_accumulator().compute_nested_r_hats(
          context.communicator);
  if (r_hats.size() < 2) return;
  const auto maximum = std::max_element(r_hats.begin(), r_hats.end() - 1);  // The last is the log density.
  double max_r_hat = *maximum;
  int element = space.get_free_elements()[maximum - r_hats.begin()];
  const std::vector<double> mode_r_hats =
      sampling.get_mode_moments().compute_nested_r_hats(context.communicator);
  if (const auto mode_maximum = std::ranges::max_element(mode_r_hats);
      mode_maximum != mode_r_hats.end() && *mode_maximum > max_r_hat) {
    max_r_hat = *mode_maximum;
    element = find_element_index(space, static_cast<int>(mode_maximum - mode_r_hats.begin()));
  }
  diagnosis.nested_r_hat = max_r_hat;
  if (max_r_hat <= kMaxNestedRHat) return;
  diagnosis.report.add_failure(
      RecoveryAction::continue_sampling,
      format_text("The nested R-hat of {} is {:.3f}, above {}: the groups of chains do not agree. Raise "
                  "max_evaluations or sweeps, or reparametrise.",
                  space.get_element_names()[element], max_r_hat, kMaxNestedRHat));
}

void check_stuck_chains(ChainSamplingPhase& sampling, ChainDiagnosis& diagnosis) {
  Ensemble& ensemble = sampling.get_ensemble();
  const auto chain_count = static_cast<double>(ensemble.get_partition().get_walker_count());
  // A chain that is stuck for a fraction f of the run biases a mean by about f / chain_count.
  const double min_rejection_count =
      std::max(kMaxConsecutiveRejectionCount, 0.1 * static_cast<double>(sampling.get_sweep_count()));
  const double stuck_fraction =
      ensemble.compute_fraction_above(&WalkerView::get_consecutive_rejections, min_rejection_count);
  if (stuck_fraction < 0.5 / std::sqrt(diagnosis.ess + 1) || stuck_fraction == 0) return;
  diagnosis.needs_smaller_steps = true;
  diagnosis.report.add_failure(
      RecoveryAction::resume_adaptation,
      format_text(
          "{:.0f} of {:.0f} chains are stuck: they have rejected over {:.0f} consecutive trajectories. "
          "Reparametrise, and check that the gradient is correct.",
          stuck_fraction * chain_count, chain_count, min_rejection_count));
}

void check_divergences(ChainSamplingPhase& sampling, std::int64_t attempt_count, ChainDiagnosis& diagnosis) {
  const std::int64_t divergence_count = sampling.get_divergence_count(),
                     trajectory_count = sampling.get_sweep_count() *
                                        static_cast<std::int64_t>(
                                            sampling.get_ensemble().get_partition().get_walker_count());
  if (divergence_count < kMinSignificantDivergenceCount ||
      static_cast<double>(divergence_count) < kMaxDivergenceRate * static_cast<double>(trajectory_count))
    return;
  diagnosis.needs_smaller_steps = true;
  diagnosis.report.add_failure(
      attempt_count < kMaxDivergenceAttemptCount ? RecoveryAction::resume_adaptation
                                                 : RecoveryAction::abort_run,
      format_text(
          "{} of {} trajectories diverged even at the smallest step size, so part of the posterior may "
          "not be reached. If the model is hierarchical, use the non-centred form; otherwise look for a "
          "discontinuity or an error in the gradient.",
          divergence_count, trajectory_count));
}

void check_mode_search(const ChainWarmUp& warm_up, std::span<const ValueWithError> mode_weights,
                       ChainDiagnosis& diagnosis) {
  if (warm_up.has_omitted_modes()) {
    diagnosis.report.add_failure(
        RecoveryAction::abort_run,
        format_text("The chains found more than {} modes, which is the gradient sampler's limit. Check for a "
                    "symmetry to break (ordered = true) or a flat direction.",
                    ChainWarmUp::kMaxModeCount));
  }
  for (std::size_t k = 0; k < mode_weights.size(); ++k) {
    const double start_count = warm_up.count_mode_starts(k);
    if (mode_weights[k].value <= kMinSignificantModeWeight || start_count >= kMinModeStartCount) continue;
    diagnosis.needs_more_starts = warm_up.can_add_starts();
    diagnosis.report.add_failure(
        diagnosis.needs_more_starts ? RecoveryAction::resume_adaptation : RecoveryAction::abort_run,
        format_text(
            "Only {:.0f} of {} starts reached a mode with {:.1f}% of the mass, so other modes may have "
            "been missed. Set search_evaluations above {}, and the same command extends the search.",
            start_count, warm_up.get_search_effort().restart_count, 100 * mode_weights[k].value,
            2 * warm_up.get_search_effort().evaluation_count));
    return;
  }
}

}  // namespace

ChainDiagnosis diagnose_chains(const EvaluationContext& context, const ChainWarmUp& warm_up,
                               ChainSamplingPhase& sampling, std::int64_t attempt_count) {
  const RunningEstimator& estimator = sampling.get_recorder().get_estimator();
  const PosteriorEstimates estimates = estimator.compute_estimates();
  ChainDiagnosis diagnosis{check_convergence(context, sampling.get_ensemble(), estimator, estimates, 0),
                           estimates.ess, std::nullopt};
  ConvergenceReport& report = diagnosis.report;
  if (report.recovery_action == RecoveryAction::abort_run) return diagnosis;
  check_nested_r_hat(context, sampling, diagnosis);
  check_stuck_chains(sampling, diagnosis);
  check_divergences(sampling, attempt_count, diagnosis);
  // Longer windows may separate modes that the clustering missed.
  if (report.recovery_action == RecoveryAction::continue_sampling &&
      sampling.get_sweep_count() >= kMixingTestSweepCount &&
      estimates.ess <
          kMinEssPerChain * static_cast<double>(sampling.get_ensemble().get_partition().get_walker_count()))
    report.recovery_action = RecoveryAction::resume_adaptation;
  if (report.recovery_action == RecoveryAction::resume_adaptation && attempt_count >= kMaxAttemptCount)
    report.recovery_action = RecoveryAction::continue_sampling;
  check_mode_search(warm_up, estimates.chain.mode_weights, diagnosis);
  return diagnosis;
}

}  // namespace jaunt
