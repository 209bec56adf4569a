#include "sampler/gradient_sampler.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/format.hpp"
#include "sampler/adaptation/parameterization_selection.hpp"
#include "sampler/diagnostics/compressed_tail_check.hpp"
#include "sampler/diagnostics/failing_model.hpp"
#include "sampler/diagnostics/improper_posterior.hpp"
#include "sampler/diagnostics/tail_probes.hpp"
#include "sampler/evaluation_budget.hpp"
#include "sampler/gradient/chain_diagnostics.hpp"
#include "sampler/gradient/hmc_transition.hpp"
#include "sampler/run_status.hpp"
#include "sampler/sampler_selection.hpp"
#include "sampler/state/partial_start.hpp"
#include "target/failure_policy.hpp"

namespace jaunt {
namespace {

// Enough for the 32 widest parameters. A chain that drifts along an improper direction is among them.
constexpr std::int64_t kChainProbeBudget = 5120;
constexpr std::size_t kMaxResumedChainCount = 256;

// Normal scores, except for unbounded scalars with a flat prior. Their normal score is an arbitrary nonlinear
// function, which would bend linear correlations. Branch cuts avoid the `starts`.
Parameterization make_chain_parameterization(const ParameterSpace& space, const Points& starts) {
  Parameterization parameterization = space.make_parameterization(TransformKind::normal_score);
  const std::vector<Prior> priors = list_coordinate_priors(space);
  for (const ParameterSpace::ParameterBlock& block : space.get_blocks()) {
    const Prior& prior = priors[block.first_coordinate];
    if (block.coordinate_count == 1 && prior.family == PriorFamily::flat && std::isinf(prior.lower) &&
        std::isinf(prior.upper))
      parameterization.transforms[block.first_coordinate] = TransformKind::identity;
  }
  if (starts.empty()) return parameterization;
  const WeightedModeSample sample{ReplicatedPoints(space, parameterization, starts),
                                  std::vector(starts.size(), 1 / static_cast<double>(starts.size()))};
  return select_branch_cuts(space, parameterization, {&sample, 1});
}

/// Treats every failure as zero density. Prior draws of a hierarchical model's scales often overflow it, far
/// from the posterior.
class WarmUpTarget final : public Target {
 public:
  using Target::Target;
  void evaluate_with_gradients(WalkerView points, MatrixView<double> gradients,
                               ErrorPolicy /*policy*/) const override {
    Target::evaluate_with_gradients(points, gradients, ErrorPolicy::reject);
  }
};

}  // namespace

namespace {

// A previous result lists its modes before its draws, so its first points represent it.
Points select_given_chain_points(const ParameterSpace& space, const Settings& settings) {
  constexpr std::size_t kMaxSeedPointCount = 2 * ChainWarmUp::kMaxModeCount;
  Points points(std::from_range,
                settings.start | std::views::take(settings.start_log_densities.empty() ? settings.start.size()
                                                                                       : kMaxSeedPointCount));
  for (const auto& [i, point] :
       std::views::enumerate(settings.partial_start) | std::views::take(kMaxSeedPointCount))
    points.append_range(complete_partial_point(space, point, 1, RandomKey(settings.seed)["completions"][i]));
  return points;
}

}  // namespace

struct GradientSampler::State {
  State(EvaluationContext& context, ResolvedSettings gradient_settings, Parameterization parameterization,
        ChainStarts starts, SearchEffort search_effort)
      : context(context),
        resolved_settings(std::move(gradient_settings)),
        target(context, std::move(parameterization)),
        warm_up(warm_up_target,
                {resolved_settings.walker_count, get_max_step_count(),
                 resolved_settings.settings.search_evaluations},
                key["warm-up"], std::move(starts), search_effort) {}

  EvaluationContext& context;
  const ResolvedSettings resolved_settings;
  const RandomKey key = RandomKey(resolved_settings.settings.seed)["gradient sampler"];
  const Target target;
  const WarmUpTarget warm_up_target{context, target.parameterization};
  ChainWarmUp warm_up;
  std::optional<ChainSamplingPhase> sampling;
  EvaluationBudget budget{resolved_settings};
  StoppingRule stopping_rule{resolved_settings};
  std::optional<std::string> tail_problem;

  int get_max_step_count() const {
    return resolved_settings.settings.move == "mala" ? 1 : kMaxLeapfrogStepCount;
  }
  std::int64_t get_sweep_count() const { return sampling ? sampling->get_sweep_count() : 0; }
  std::int64_t get_min_sweep_count() const { return sampling.value().get_recorder().get_min_sweep_count(); }

  void emplace_sampling_phase(std::optional<ChainSamplingPhase>& phase) const {
    phase.emplace(target, warm_up.get_population(),
                  ChainSamplingPhase::Options{resolved_settings.walker_count,
                                              resolved_settings.stored_draw_count, get_max_step_count()},
                  key["sampling"][stopping_rule.get_attempt_count()]);
  }
  void begin_sampling() {
    emplace_sampling_phase(sampling);
    context.posterior_region = std::make_shared<PosteriorRegion>(
        target.parameterization, sampling->get_adaptation_result().initial_points, false);
  }

  void collect_evaluations() {
    const EvaluationCounts step_counts = context.collect_evaluation_counts();
    budget.sampler_counts += step_counts;
    if (step_counts.failed > 0) context.failure_log->commit_step(context.communicator);
  }

  void probe_tails(const AdaptationResult& adaptation) {
    tail_problem = check_compressed_tails(context, adaptation);
    if (!tail_problem && context.get_space().has_flat_prior()) {
      const std::size_t sentinel_count = context.sentinel_values.size();
      tail_problem = probe_for_improper_tail(context, adaptation.initial_points, kChainProbeBudget);
      if (context.sentinel_values.size() > sentinel_count) tail_problem.reset();
      if (!tail_problem && !prefers_gradient_sampler(context.model, resolved_settings))
        check_for_failure_in_proper_priors(context, adaptation.initial_points,
                                           context.failure_log->get_example().point, key["failure probes"]);
    }
    context.failure_log->discard_step();
    budget.record_probes(context.collect_evaluation_counts().total);
  }

  void step_warm_up() {
    warm_up.step();
    collect_evaluations();
    check_for_failing_model(context, budget.sampler_counts, context.failure_log->get_example(),
                            resolved_settings.settings.start);
    collect_evaluations();  // The check may evaluate `start`.
    if (!warm_up.is_finished()) return;
    begin_sampling();
    probe_tails(sampling.value().get_adaptation_result());
    stopping_rule.begin_attempt(budget.get_total_count());
  }

  void step_sampling(ChainSamplingPhase& phase) {
    phase.run_sweep();
    collect_evaluations();
    if (get_sweep_count() < stopping_rule.compute_next_check_sweep(get_min_sweep_count())) return;
    const ChainDiagnosis diagnosis =
        diagnose_chains(context, warm_up, phase, stopping_rule.get_attempt_count());
    stopping_rule.record_check(get_sweep_count(), diagnosis.ess, diagnosis.report);
    if (stopping_rule.should_resume_adaptation(budget.sampler_counts.total))
      resume_warm_up(phase, diagnosis.needs_smaller_steps, diagnosis.needs_more_starts);
  }

  /// True if search_evaluations was raised after the end of warm-up.
  bool is_search_extension_due() const {
    return sampling && !tail_problem && warm_up.has_unspent_search_budget();
  }

  void resume_warm_up(const ChainSamplingPhase& phase, bool reduces_step_size, bool adds_starts) {
    warm_up.resume_adaptation(phase.gather_chains(kMaxResumedChainCount).get_view(), reduces_step_size);
    if (adds_starts) warm_up.add_starts();
    sampling.reset();
    context.posterior_region.reset();
    stopping_rule.abandon_attempt(budget.sampler_counts.total);
  }

  void add_verdict(Summary& summary) {
    if (tail_problem) return summary.problems.push_back(*tail_problem);
    if (warm_up.has_failed()) {
      return summary.problems.push_back(
          "No draw from the prior had a nonzero posterior density and a finite gradient: set `start` to a "
          "point in the support.");
    }
    if (sampling && get_sweep_count() > 0) {
      const ChainDiagnosis diagnosis =
          diagnose_chains(context, warm_up, *sampling, stopping_rule.get_attempt_count());
      summary.problems = diagnosis.report.problems;
      summary.nested_r_hat = diagnosis.nested_r_hat;
      if (get_sweep_count() < get_min_sweep_count() / 4)
        summary.problems.push_back(describe_batch_means_minimum(get_min_sweep_count() / 4));
    }
    if (!stopping_rule.is_target_reached(get_sweep_count()) && !stopping_rule.is_unrecoverable())
      summary.problems.push_back(describe_early_stop(budget, describe_sampler_stage(get_sweep_count())));
  }
};

GradientSampler::GradientSampler(EvaluationContext& context, const ResolvedSettings& resolved_settings,
                                 ChainStarts starts, SearchEffort search_effort,
                                 EvaluationCounts previous_counts) {
  if (const Settings& settings = resolved_settings.settings; starts.points.empty()) {
    // That a given point is the only one in its mode says nothing about the dispersed starts.
    const Points points = select_given_chain_points(context.get_space(), settings);
    starts = {points, std::vector(points.size(), kMinModeStartCount), settings.search_evaluations == 0};
  }
  Parameterization parameterization = make_chain_parameterization(context.get_space(), starts.points);
  state_ = std::make_unique<State>(context, resolved_settings.make_gradient_settings(),
                                   std::move(parameterization), std::move(starts), search_effort);
  state_->budget.sampler_counts = previous_counts;
  context.posterior_region.reset();
}

GradientSampler::~GradientSampler() = default;

bool GradientSampler::is_finished() const {
  const State& state = *state_;
  if (state.budget.is_exhausted() || state.tail_problem || state.warm_up.has_failed()) return true;
  return !state.is_search_extension_due() &&
         (state.stopping_rule.is_target_reached(state.get_sweep_count()) ||
          state.stopping_rule.is_unrecoverable());
}

void GradientSampler::step() {
  State& state = *state_;
  if (!state.sampling) return state.step_warm_up();
  state.is_search_extension_due() ? state.resume_warm_up(*state.sampling, false, true)
                                  : state.step_sampling(*state.sampling);
}

Progress GradientSampler::get_progress() const {
  const State& state = *state_;
  if (!state.sampling)
    return {state.warm_up.get_phase_name(),
            state.warm_up.format_progress_detail(),
            state.budget.get_total_count(),
            {}};
  return make_sampling_progress(state.stopping_rule, state.budget, state.get_sweep_count(),
                                state.get_min_sweep_count(), state.sampling->compute_sweep_cost());
}

void GradientSampler::fill_result(Result& result) const {
  State& state = *state_;
  Summary& summary = result.summary;
  state.add_verdict(summary);
  summary.converged = summary.problems.empty();
  summary.walkers = static_cast<std::int64_t>(state.resolved_settings.walker_count);
  summary.evaluations = state.budget.get_total_count();
  summary.warm_up_evaluations =
      state.sampling ? state.stopping_rule.get_warm_up_evaluation_count() : summary.evaluations;
  summary.rejected_errors = state.budget.sampler_counts.failed;
  const SearchEffort& effort = state.warm_up.get_search_effort();
  summary.hunts = effort.restart_count;
  SearchSummary& search = summary.search.emplace(effort.restart_count, effort.evaluation_count);
  if (effort.prior_restart_count > 0 && !state.context.get_space().has_flat_prior())
    search.resolution = std::min(3 / static_cast<double>(effort.prior_restart_count), 1.0);
  summary.move = state.resolved_settings.settings.move;
  summary.kernel = state.resolved_settings.settings.kernel;
  if (state.sampling) return state.sampling->fill_result(result);
  if (!state.warm_up.has_chains()) return;
  std::optional<ChainSamplingPhase> provisional_phase;
  state.emplace_sampling_phase(provisional_phase);
  provisional_phase.value().fill_result(result);
}

std::optional<AdaptationResult> GradientSampler::get_adaptation_result() const {
  if (!state_->warm_up.has_chains()) return std::nullopt;
  return make_adaptation_result(state_->target, state_->warm_up.get_population().chains.get_view());
}

void GradientSampler::serialize(Archive& archive) {
  Parameterization parameterization = state_->target.parameterization;
  archive("parameterization", parameterization);
  if (archive.is_loading())
    state_ = std::make_unique<State>(state_->context, state_->resolved_settings, std::move(parameterization),
                                     ChainStarts(), SearchEffort());
  State& state = *state_;
  archive("evaluation_counts", state.budget.sampler_counts);
  archive("budget", state.budget);
  archive("stopping_rule", state.stopping_rule);
  archive("tail_problem", state.tail_problem);
  archive("warm_up", state.warm_up);
  if (!state.warm_up.is_finished()) return;
  if (archive.is_loading()) state.begin_sampling();
  archive("sampling", state.sampling.value());
}

}  // namespace jaunt
