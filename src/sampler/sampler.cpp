#include "sampler/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "core/format.hpp"
#include "model/fixed_elements.hpp"
#include "sampler/adaptation/direct_initialization.hpp"
#include "sampler/adaptation/warm_up.hpp"
#include "sampler/diagnostics/compressed_tail_check.hpp"
#include "sampler/diagnostics/failing_model.hpp"
#include "sampler/diagnostics/tail_probes.hpp"
#include "sampler/evaluation_budget.hpp"
#include "sampler/gradient_sampler.hpp"
#include "sampler/move_validation.hpp"
#include "sampler/run_status.hpp"
#include "sampler/sampler_selection.hpp"
#include "sampler/sampling_phase.hpp"
#include "sampler/search_transfer.hpp"
#include "sampler/stopping_rule.hpp"
#include "target/batch_monitor.hpp"
#include "target/batch_scheduler.hpp"
#include "target/failure_policy.hpp"
#include "target/sentinel_values.hpp"

namespace jaunt {

namespace {

// Probes along ridges may use this many evaluations, or a tenth of the run's.
constexpr std::int64_t kMinProbeBudget = 20'000;

/// Attaches a monitor to a context for the lifetime of this object.
class BatchMonitorScope {
 public:
  BatchMonitorScope(EvaluationContext& context, BatchMonitor& monitor) : context_(context) {
    context.batch_monitor = &monitor;
  }
  ~BatchMonitorScope() { context_.batch_monitor = nullptr; }
  BatchMonitorScope(const BatchMonitorScope&) = delete;
  BatchMonitorScope& operator=(const BatchMonitorScope&) = delete;

 private:
  EvaluationContext& context_;
};

ResolvedSettings select_free_settings(const ParameterSpace& space, ResolvedSettings resolved_settings) {
  Settings& settings = resolved_settings.settings;
  settings.start = select_free_elements(space, settings.start);
  settings.partial_start = select_free_elements(space, settings.partial_start);
  if (settings.tempering) settings.tempering->modes = select_free_elements(space, settings.tempering->modes);
  return resolved_settings;
}

}  // namespace

struct Sampler::State {
  State(Model model, ResolvedSettings settings, const Communicator& communicator, bool omits_fixed_elements)
      : input_model(std::move(model)),
        input_settings(std::move(settings)),
        omits_fixed_elements(omits_fixed_elements),
        context(omits_fixed_elements ? remove_fixed_elements(input_model, input_settings.settings.start)
                                     : input_model,
                communicator),
        resolved_settings(omits_fixed_elements ? select_free_settings(input_model.space, input_settings)
                                               : input_settings) {
    validate_dimension(context.model, resolved_settings);
    validate_move_settings(context.model, resolved_settings.settings, resolved_settings.walker_count);
    context.failure_log = &failure_log;
    if (starts_with_gradient_sampler(context.model, resolved_settings)) {
      gradient_sampler.emplace(context, resolved_settings);
    } else {
      warm_up.emplace(context, get_settings());
    }
  }

  const Model input_model;
  const ResolvedSettings input_settings;
  const bool omits_fixed_elements;  ///< False in a run that began in checkpoint format 1 or 2.
  EvaluationContext context;
  const ResolvedSettings resolved_settings;
  /// If set, it runs the whole remainder, and the members that follow `failure_log` are unused.
  std::optional<GradientSampler> gradient_sampler;
  FailureLog failure_log;
  std::optional<WarmUp> warm_up;  ///< A rollback or a restart replaces it.
  std::optional<SamplingPhase> sampling;
  EvaluationBudget budget{resolved_settings};
  StoppingRule stopping_rule{resolved_settings};
  BestPoint warm_up_best_point;
  TailProbeStatus tail_probes;
  std::optional<std::string> truncated_tail_problem;  ///< Not stored: begin_sampling() recomputes it.

  const Settings& get_settings() const { return resolved_settings.settings; }
  RandomKey make_sampling_key() const {
    return RandomKey(get_settings().seed)["sampling"][stopping_rule.get_attempt_count()];
  }
  std::int64_t get_sweep_count() const { return sampling ? sampling->get_sweep_count() : 0; }
  std::optional<AdaptationResult> get_adaptation_result() const {
    if (gradient_sampler) return gradient_sampler->get_adaptation_result();
    return sampling ? sampling->get_adaptation_result() : warm_up->get_result();
  }

  void begin_sampling(AdaptationResult adaptation_result) {
    context.posterior_region = std::make_shared<PosteriorRegion>(
        adaptation_result.parameterization, adaptation_result.initial_points, !get_settings().warm_up);
    if (!omits_fixed_elements) {
      truncated_tail_problem = check_truncated_tails(context, adaptation_result);
      discard_evaluations();  // Every resume repeats them.
    }
    sampling.emplace(context, resolved_settings, std::move(adaptation_result), make_sampling_key());
  }
  void end_sampling() {
    sampling.reset();
    context.posterior_region.reset();
  }

  /// Discards the results that depend on a log likelihood that is now known to be a sentinel value.
  void restart_warm_up() {
    end_sampling();
    warm_up.emplace(context, get_settings());
    warm_up_best_point = {};
  }

  void collect_evaluations() {
    const EvaluationCounts step_counts = context.collect_evaluation_counts();
    budget.sampler_counts += step_counts;
    if (step_counts.failed > 0) failure_log.commit_step(context.communicator);
  }
  /// Returns the step's evaluation count, and excludes its evaluations and failures from the sampler's.
  std::int64_t discard_evaluations() {
    failure_log.discard_step();
    return context.collect_evaluation_counts().total;
  }

  /// Returns false if `callback` was abandoned because it would exceed max_evaluations.
  bool call_within_budget(const std::function<void()>& callback) {
    BatchMonitor monitor(context.get_space(),
                         budget.get_step_limit().value_or(std::numeric_limits<std::int64_t>::max()),
                         warm_up_best_point);
    const BatchMonitorScope monitor_scope(context, monitor);
    try {
      callback();
      return true;
    } catch (const EvaluationLimitExceeded&) {
      budget.record_abandoned_step(discard_evaluations());
      return false;
    }
  }

  /// The one loop that evaluates warm-up's batches. It stops before one that would exceed max_evaluations.
  void evaluate_warm_up_batches() {
    BatchMonitor monitor(context.get_space(), std::numeric_limits<std::int64_t>::max(), warm_up_best_point);
    const BatchMonitorScope monitor_scope(context, monitor);
    std::int64_t remaining_count = budget.get_step_limit().value_or(std::numeric_limits<std::int64_t>::max());
    for (PointBatch& batch : warm_up->run_step()) {
      remaining_count -= static_cast<std::int64_t>(batch.points.get_point_count());
      if (remaining_count < 0) return budget.record_abandoned_step(0);
      if (prefers_gradient_sampler(context.model, resolved_settings)) batch.applies_error_policy = false;
      evaluate_batch(context, batch);
    }
  }

  /// The draws of a finished run stay valid while its search is extended, unless that finds another mode.
  void finish_search_extension_step() {
    const std::int64_t previous_count = budget.sampler_counts.total;
    collect_evaluations();
    stopping_rule.begin_attempt(stopping_rule.get_warm_up_evaluation_count() + budget.sampler_counts.total -
                                previous_count);
    if (warm_up->is_finished() || warm_up->is_extending_search()) return;
    end_sampling();
    stopping_rule.abandon_attempt(budget.sampler_counts.total);
  }

  bool is_in_warm_up() const { return !sampling || (get_settings().warm_up && !warm_up->is_finished()); }

  void step_warm_up() {
    std::optional<AdaptationResult> adaptation_result;
    if (get_settings().warm_up) {
      const std::size_t sentinel_count = context.sentinel_values.size();
      evaluate_warm_up_batches();
      if (sampling) return finish_search_extension_step();
      if (context.sentinel_values.size() > sentinel_count) warm_up_best_point = {};
      if (warm_up->is_finished()) adaptation_result = warm_up->get_result().value();
      budget.record_support_search(warm_up->get_prior_draw_count(), warm_up->is_support_unknown());
    } else {
      adaptation_result =
          initialize_without_adaptation(context, get_settings(), resolved_settings.walker_count);
    }
    collect_evaluations();
    check_for_failing_model(context, budget.sampler_counts, failure_log.get_example(), get_settings().start);
    collect_evaluations();  // The check may evaluate `start`.
    if (!adaptation_result) return;
    // A sentinel value that is rare under the prior can still exceed every other log likelihood.
    const bool has_new_sentinel = register_rare_sentinel_value(context, adaptation_result->initial_points);
    budget.record_probes(discard_evaluations());
    if (has_new_sentinel) return restart_warm_up();
    warm_up->release_sample_buffer();
    begin_sampling(std::move(*adaptation_result));
    stopping_rule.begin_attempt(budget.sampler_counts.total);
    tail_probes.is_proposal_probed = false;
  }

  void switch_to_gradient_sampler_if_due() {
    if (!get_settings().warm_up || truncated_tail_problem || warm_up->is_step_incomplete()) return;
    const ModeSearch& search = warm_up->get_mode_search();
    const SearchEffort effort = get_search_effort(search);
    const WarmUpStatus status{.mode_count = search.get_mode_count(),
                              .search_evaluation_count = effort.evaluation_count,
                              .other_evaluation_count = std::max<std::int64_t>(
                                  budget.sampler_counts.total - effort.evaluation_count, 0),
                              .is_search_finished = search.get_mode_count() > 0 && search.is_finished(),
                              .has_ridge_segments = search.has_ridge_segments(),
                              .is_finished = sampling.has_value()};
    if (!should_switch_to_gradient_sampler(context.model, resolved_settings, status)) return;
    if (should_prolong_mode_search(context.model, resolved_settings, status))
      return warm_up->prolong_mode_search();
    ChainStarts starts =
        draw_chain_starts(search, status.is_finished || get_settings().search_evaluations == 0,
                          RandomKey(get_settings().seed)["chain starts"]);
    end_sampling();
    warm_up.reset();
    gradient_sampler.emplace(context, resolved_settings, std::move(starts), effort,
                             EvaluationCounts{budget.get_total_count(), budget.sampler_counts.failed});
  }

  bool is_tail_probe_due() const {
    return context.get_space().has_flat_prior() && !warm_up->is_step_incomplete() &&
           (sampling ? !tail_probes.is_proposal_probed
                     : budget.sampler_counts.total >= tail_probes.next_evaluation_count);
  }

  void step_tail_probes() {
    const std::optional<AdaptationResult> adaptation_result = get_adaptation_result();
    const std::size_t sentinel_count = context.sentinel_values.size();
    const auto probe_tails = [&] {
      tail_probes.problem =
          probe_for_improper_tail(context, adaptation_result->initial_points,
                                  std::max(kMinProbeBudget, budget.sampler_counts.total / 10));
      if (sampling && !tail_probes.problem)
        check_for_failure_in_proper_priors(context, adaptation_result->initial_points,
                                           failure_log.get_example().point,
                                           RandomKey(get_settings().seed)["failure probes"]);
    };
    if (adaptation_result && !call_within_budget(probe_tails)) return;
    budget.record_probes(discard_evaluations());
    if (context.sentinel_values.size() > sentinel_count) {
      tail_probes.problem.reset();
      restart_warm_up();
    }
    tail_probes.is_proposal_probed = sampling.has_value();
    tail_probes.next_evaluation_count = std::max(kFirstProbeEvaluationCount, 4 * budget.sampler_counts.total);
  }

  void step_sampling() {
    sampling->run_sweep();
    collect_evaluations();
    if (get_sweep_count() < stopping_rule.compute_next_check_sweep(sampling->get_min_sweep_count())) return;
    const PosteriorEstimates estimates = sampling->compute_estimates();
    stopping_rule.record_check(get_sweep_count(), estimates.ess, sampling->run_convergence_checks(estimates));
    if (!stopping_rule.should_resume_adaptation(budget.sampler_counts.total)) return;
    warm_up->resume_adaptation(sampling->gather_draws(20000));
    end_sampling();
    stopping_rule.abandon_attempt(budget.sampler_counts.total);
  }

  void add_model_notes(Summary& summary) const {
    for (const double value : context.sentinel_values)
      summary.notes.push_back(
          format_text("The repeated log likelihood {:g} was treated as -infinity.", value));
    if (const std::string& message = failure_log.get_example().message; !message.empty())
      summary.notes.push_back("One of the failures that were treated as zero likelihood: " + message);
  }

  void add_warm_up_best_point(Summary& summary) const {
    if (warm_up_best_point.x.empty() || summary.best_log_posterior >= warm_up_best_point.log_posterior)
      return;
    summary.best_log_posterior = warm_up_best_point.log_posterior;
    summary.best_point.clear();
    for (const int element : context.get_space().get_free_elements())
      summary.best_point.push_back(warm_up_best_point.x[element]);
  }

  std::vector<std::string> collect_problems() {
    if (tail_probes.problem) return {*tail_probes.problem};
    if (truncated_tail_problem) return {*truncated_tail_problem};
    std::vector<std::string> problems;
    if (get_sweep_count() > 0)
      problems = sampling->run_convergence_checks(sampling->compute_estimates()).problems;
    if (stopping_rule.is_unrecoverable() && problems.empty()) {
      problems.emplace_back(
          "An earlier version of jaunt stopped this run as unrecoverable, so its estimates are unreliable. "
          "Repeat the run with --fresh.");
    }
    if (get_sweep_count() > 0 && get_sweep_count() < sampling->get_min_sweep_count() / 4) {
      problems.push_back(describe_batch_means_minimum(sampling->get_min_sweep_count() / 4));
    }
    if (const auto problem = warm_up->get_mode_search().find_problem(); problem && get_settings().warm_up)
      problems.push_back(*problem);

    if ((stopping_rule.is_target_reached(get_sweep_count()) && !is_in_warm_up()) ||
        stopping_rule.is_unrecoverable())
      return problems;
    std::string stage_description = describe_sampler_stage(get_sweep_count());
    if (sampling && is_in_warm_up()) stage_description = "while the mode search was being extended";
    if (!sampling && warm_up->is_support_unknown())
      stage_description =
          "before any draw from the prior had a nonzero posterior density: set `start` to a point in the "
          "support";
    problems.push_back(describe_early_stop(budget, stage_description));
    return problems;
  }
};

Sampler::Sampler(Model model, Settings settings, const Communicator& communicator) {
  ResolvedSettings resolved_settings(model.space, std::move(settings));
  state_ = std::make_unique<State>(std::move(model), std::move(resolved_settings), communicator, true);
}

Sampler::~Sampler() = default;

bool Sampler::is_finished() const {
  if (state_->gradient_sampler) return state_->gradient_sampler->is_finished();
  return (state_->stopping_rule.is_target_reached(state_->get_sweep_count()) && !state_->is_in_warm_up()) ||
         state_->budget.is_exhausted() || state_->stopping_rule.is_unrecoverable() ||
         state_->tail_probes.problem || state_->truncated_tail_problem;
}

void Sampler::step() {
  if (state_->gradient_sampler) return state_->gradient_sampler->step();
  state_->budget.begin_step();
  if (state_->is_tail_probe_due()) return state_->step_tail_probes();
  if (!state_->is_in_warm_up()) return state_->step_sampling();
  const bool is_extending_search = state_->sampling.has_value();
  state_->step_warm_up();
  if (!is_extending_search) state_->switch_to_gradient_sampler_if_due();
}

Progress Sampler::get_progress() const {
  const State& state = *state_;
  if (state.gradient_sampler) return state.gradient_sampler->get_progress();
  if (state.is_in_warm_up())
    return {state.warm_up->get_phase_name(),
            state.warm_up->format_progress_detail() +
                (state.warm_up_best_point.x.empty()
                     ? ""
                     : format_text(", best log density {:.6g}", state.warm_up_best_point.log_posterior)),
            state.budget.get_total_count(),
            {}};
  return make_sampling_progress(state.stopping_rule, state.budget, state.get_sweep_count(),
                                state.sampling->get_min_sweep_count(),
                                static_cast<double>(state.resolved_settings.walker_count));
}

Result Sampler::get_result() const {
  State& state = *state_;
  const ParameterSpace& space = state.context.get_space();
  Result result;
  Summary& summary = result.summary;
  summary.parameters = make_unknown_estimates(space);
  if (state.gradient_sampler) {
    state.gradient_sampler->fill_result(result);
    state.add_model_notes(summary);
    return result;
  }
  summary.problems = state.collect_problems();
  summary.converged = summary.problems.empty();
  summary.walkers = static_cast<std::int64_t>(state.resolved_settings.walker_count);
  summary.evaluations = state.budget.get_total_count();
  summary.warm_up_evaluations =
      state.sampling ? state.stopping_rule.get_warm_up_evaluation_count() : state.budget.get_total_count();
  summary.rejected_errors = state.budget.sampler_counts.failed;
  if (state.get_settings().warm_up) state.warm_up->get_mode_search().update_summary(summary);
  summary.move = state.get_settings().move;
  summary.kernel = state.get_settings().kernel;
  summary.impossible_prior_share = space.has_flat_prior() ? 0 : state.warm_up->get_outside_support_fraction();
  if (state.sampling) {
    state.sampling->fill_result(result);
  } else if (auto adaptation_result = state.warm_up->get_result()) {
    SamplingPhase(state.context, state.resolved_settings, std::move(*adaptation_result),
                  state.make_sampling_key())
        .fill_result(result);
  }
  if (state.get_sweep_count() == 0) state.add_warm_up_best_point(summary);
  state.add_model_notes(summary);
  return result;
}

Points Sampler::get_posterior_points(std::size_t point_count) const {
  const std::optional<AdaptationResult> adaptation_result = state_->get_adaptation_result();
  Points points;
  for (std::size_t i = 0; adaptation_result && i < point_count; ++i)
    points.push_back(
        copy_column_values(adaptation_result->initial_points.get_view().get_x(),
                           i * adaptation_result->initial_points.get_point_count() / point_count));
  return state_->omits_fixed_elements ? insert_fixed_elements(state_->input_model.space, points) : points;
}

BatchHistogram Sampler::collect_batches() { return state_->context.get_scheduler().collect_histogram(); }

void Sampler::serialize(Archive& archive) {
  bool omits_fixed_elements = state_->omits_fixed_elements;
  if (!archive.serialize_if_stored("omits_fixed_elements", omits_fixed_elements))
    omits_fixed_elements = false;
  if (omits_fixed_elements != state_->omits_fixed_elements)
    state_ = std::make_unique<State>(state_->input_model, state_->input_settings,
                                     state_->context.communicator, omits_fixed_elements);
  State& state = *state_;
  bool uses_gradient_sampler = state.gradient_sampler.has_value();
  if (archive.serialize_if_stored("uses_gradient_sampler", uses_gradient_sampler) && uses_gradient_sampler) {
    if (archive.is_loading()) state.gradient_sampler.emplace(state.context, state.resolved_settings);
    archive("sentinel_values", state.context.sentinel_values);
    archive("failure_example", state.failure_log);
    return archive("gradient_sampler", *state.gradient_sampler);
  }
  state.gradient_sampler.reset();
  if (!state.warm_up) state.warm_up.emplace(state.context, state.get_settings());
  archive("calls", state.budget.sampler_counts);
  bool rejects_errors = state.context.model.on_error == ErrorPolicy::reject;
  archive("rejecting", rejects_errors);  // Part of the format; no longer read.
  archive("schedule", state.stopping_rule);
  archive("warm_up", *state.warm_up);
  archive.serialize_if_stored("budget", state.budget);
  archive.serialize_if_stored("sentinel_values", state.context.sentinel_values);
  archive.serialize_if_stored("failure_example", state.failure_log);
  archive.serialize_if_stored("best_point", state.warm_up_best_point);
  archive.serialize_if_stored("tail_probes", state.tail_probes);
  std::optional<AdaptationResult> adaptation_result;
  if (state.sampling) adaptation_result = state.sampling->get_adaptation_result();
  archive("frozen", adaptation_result);
  if (archive.is_loading()) state.end_sampling();
  if (archive.is_loading() && adaptation_result) state.begin_sampling(std::move(*adaptation_result));
  if (state.sampling) archive("sampling", *state.sampling);
}

}  // namespace jaunt
