#include "sampler/diagnostics/convergence_report.hpp"

#include <cmath>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "sampler/diagnostics/improper_posterior.hpp"

namespace jaunt {
namespace {

// Finds the quantity with the largest z-score between two sets of averages, if that z-score is significant.
class DiscrepancyTest {
 public:
  DiscrepancyTest(const ParameterSpace& space, double tolerance) : space_(space), tolerance_(tolerance) {}

  std::optional<std::string> operator()(const WeightedAverages& a, const WeightedAverages& b) {
    const auto test_count = static_cast<double>(2 * a.means.size() + a.mode_weights.size());
    // P(|z| > t) < exp(-t^2 / 2), for two comparisons.
    max_z_score_ = std::sqrt(2 * std::log(2000 * test_count));
    description_.reset();
    for (std::size_t q = 0; q < a.means.size(); ++q) {
      const std::string name = q < space_.get_free_elements().size()
                                   ? space_.get_element_names()[space_.get_free_elements()[q]]
                                   : "the log density";
      // The log density of a uniform posterior is constant up to rounding error, so its scale is at least 1.
      const double sd = std::max(a.sds[q], q < space_.get_free_elements().size() ? 0 : 1.0);
      compare_estimates(a.means[q], b.means[q], sd, "the mean of " + name);
      compare_estimates(a.second_moments[q], b.second_moments[q], 2 * square(sd), "the variance of " + name);
    }
    for (std::size_t k = 0; k < a.mode_weights.size(); ++k)
      compare_estimates(a.mode_weights[k], b.mode_weights[k], 0.5, "a mode's weight");
    return description_;
  }

 private:
  void compare_estimates(ValueWithError a, ValueWithError b, double scale, const std::string& name) {
    const double difference = std::abs(a.value - b.value),
                 z_score = difference / std::hypot(a.error, b.error);
    if (difference <= std::max(tolerance_, 1e-9) * scale || !(z_score > max_z_score_) || a.error == 0 ||
        b.error == 0)
      return;
    max_z_score_ = z_score;
    description_ = format_text("{} ({:.1f} standard errors)", name, z_score);
  }

  const ParameterSpace& space_;
  double tolerance_, max_z_score_ = 0;
  std::optional<std::string> description_;
};

std::optional<std::string> find_overflowing_parameter(const ParameterSpace& space,
                                                      const WeightedAverages& chain) {
  for (std::size_t q = 0; q < space.get_free_elements().size(); ++q) {
    if (!std::isfinite(chain.means[q].value + chain.sds[q]))
      return space.get_element_names()[space.get_free_elements()[q]];
  }
  return std::nullopt;
}

// An extreme importance weight implies posterior mass that the proposal underweights. Returns that fraction
// of the mass, unless it is insignificant or a comparable fraction of the walkers has such weights.
std::optional<double> find_unmatched_mass(const EvaluationContext& context, Ensemble& ensemble,
                                          const PosteriorEstimates& estimates) {
  if (!estimates.importance || !estimates.bridge_log_evidence || estimates.uses_importance_estimates)
    return std::nullopt;
  const double log_relative_weight =
      estimates.importance->log_max_weight - estimates.bridge_log_evidence->value;
  const double implied_mass = std::exp(log_relative_weight) / estimates.importance->proposal_count;
  std::int64_t high_weight_count = 0;
  for (const int h : {0, 1}) {
    const WalkerView walkers = ensemble.get_half(h);
    for (std::size_t i = 0; i < walkers.get_point_count(); ++i) {
      high_weight_count += walkers.get_log_density()[i] - walkers.get_log_proposal_density()[i] >
                                   estimates.importance->log_max_weight - 2
                               ? 1
                               : 0;
    }
  }
  const double high_weight_fraction =
      static_cast<double>(context.communicator.all_reduce_sum(high_weight_count)) /
      static_cast<double>(ensemble.get_partition().get_walker_count());
  if (implied_mass > 3 / std::sqrt(estimates.ess + 1) && implied_mass > 4 * high_weight_fraction)
    return implied_mass;
  return std::nullopt;
}

}  // namespace

void ConvergenceReport::add_failure(RecoveryAction action, std::string problem) {
  recovery_action = std::max(recovery_action, action);
  problems.push_back(std::move(problem));
}

ConvergenceReport check_convergence(const EvaluationContext& context, Ensemble& ensemble,
                                    const RunningEstimator& estimator, const PosteriorEstimates& estimates,
                                    double tolerance) {
  const ParameterSpace& space = context.get_space();
  const MomentAccumulator& chain = estimator.get_chain_accumulator();
  ConvergenceReport report;
  check_improper_posterior(context, ensemble, report);
  if (const auto name = find_overflowing_parameter(space, estimates.chain); name && report.problems.empty()) {
    report.add_failure(
        RecoveryAction::abort_run,
        format_text("The variance of {} overflows. Rescale it, or sample its logarithm.", *name));
  }
  if (!report.problems.empty()) return report;
  if (estimates.ess < 50)
    report.add_failure(RecoveryAction::continue_sampling,
                       format_text("The ESS is below 50 (it is {:.0f}), so the standard errors are "
                                   "unreliable. Raise sweeps or max_evaluations.",
                                   std::floor(estimates.ess)));

  DiscrepancyTest find_discrepancy(space, estimates.uses_importance_estimates ? tolerance : 0);
  if (const auto discrepancy = find_discrepancy(
          chain.compute_averages(context.communicator, MomentAccumulator::SweepRange::early),
          chain.compute_averages(context.communicator, MomentAccumulator::SweepRange::late))) {
    report.add_failure(RecoveryAction::resume_adaptation,
                       format_text("Early and late sweeps differ in {}: the chain is not stationary. Raise "
                                   "max_evaluations, and check that the posterior is proper.",
                                   *discrepancy));
  }
  const bool is_comparable =
      estimates.importance && estimates.importance->has_reliable_variance() &&
      estimates.importance->averages.compute_min_ess(space.get_free_elements().size()) > 300;
  if (const auto discrepancy =
          is_comparable ? find_discrepancy(estimates.chain, estimates.importance->averages) : std::nullopt) {
    report.add_failure(
        RecoveryAction::resume_adaptation,
        format_text(
            "The walkers and the weighted proposals differ in {}: the proposal does not cover part of "
            "the posterior. Raise max_evaluations, or reparametrise.",
            *discrepancy));
  }
  if (const auto unmatched_mass = find_unmatched_mass(context, ensemble, estimates)) {
    report.add_failure(
        RecoveryAction::resume_adaptation,
        format_text(
            "An extreme importance weight indicates posterior mass that the walkers have not reached ({:.2g} "
            "times the estimated total). Raise max_evaluations, or set `start` to points in each mode.",
            *unmatched_mass));
  }
  const double stalled_fraction =
      ensemble.compute_fraction_above(&WalkerView::get_consecutive_rejections,
                                      std::max(200.0, 0.5 * static_cast<double>(chain.get_sweep_count())));
  if (stalled_fraction > 0.01 + 1 / std::sqrt(estimates.ess + 1) && !estimates.uses_importance_estimates) {
    report.add_failure(RecoveryAction::resume_adaptation,
                       format_text("{:.1f}% of the walkers have rejected over 200 consecutive proposals. "
                                   "Raise max_evaluations, or reparametrise.",
                                   100 * stalled_fraction));
  }

  // The between-walker variance underestimates the standard error while the walkers are correlated through
  // shared initial points.
  double min_ess = estimates.chain.compute_min_ess(space.get_free_elements().size());
  bool is_limited_by_mode_mixing = false;
  for (const ValueWithError& mode_weight : estimates.chain.mode_weights) {
    // Without mode transitions, all batches agree.
    const bool has_no_transitions = mode_weight.value < 0.99 && mode_weight.error < 1e-9;
    const double ess =
        has_no_transitions ? 0 : mode_weight.value * (1 - mode_weight.value) / square(mode_weight.error);
    is_limited_by_mode_mixing = is_limited_by_mode_mixing || (mode_weight.value > 0.01 && ess < min_ess);
    if (mode_weight.value > 0.01 && ess < min_ess) min_ess = ess;
  }
  const auto walker_count = static_cast<double>(ensemble.get_partition().get_walker_count());
  if (min_ess < 6 * walker_count &&
      ensemble.compute_fraction_above(&WalkerView::get_may_be_duplicate_flags, 0) > 0.05 &&
      !estimates.uses_importance_estimates) {
    report.add_failure(
        RecoveryAction::continue_sampling,
        is_limited_by_mode_mixing
            ? format_text("The walkers rarely move between the modes (ESS {:.1f} per walker). Use teleports "
                          "or a [tempering] ladder, or raise max_evaluations.",
                          min_ess / walker_count)
            : format_text("The walkers are still correlated with their initial positions (ESS {:.1f} per "
                          "walker). Raise max_evaluations or sweeps, or use fewer walkers.",
                          min_ess / walker_count));
  } else if (chain.uses_batch_means() && min_ess < 50 * walker_count &&
             !estimates.uses_importance_estimates) {
    report.add_failure(
        RecoveryAction::continue_sampling,
        format_text(
            "The run spans fewer than 50 autocorrelation times (about {:.0f}), too few for reliable standard "
            "errors from one time series. Raise max_evaluations or sweeps, or use fewer walkers.",
            std::floor(min_ess / walker_count)));
  }
  return report;
}

}  // namespace jaunt
