#include "sampler/adaptation/warm_up.hpp"

#include <numeric>
#include <ranges>

#include "core/format.hpp"
#include "sampler/adaptation/stream_labels.hpp"
#include "sampler/state/proposal_density.hpp"
#include "stats/resampling.hpp"

namespace jaunt {
namespace {

// Annealing takes O(d^3) evaluations. Up to the first dimension that is less than the mode search takes, so
// it runs first. Above it, it runs if the Laplace approximations are inadequate, and above the second, only
// if there are none.
constexpr int kMaxEagerAnnealingDimension = 12, kMaxAnnealingDimension = 56;
// A smaller target would make the fits too poor for reliable diagnostics.
constexpr double kMinWarmUpTargetEss = 1000;
// A run that returns to warm-up gets fits that a run this many times as long would.
constexpr double kResumedTargetEssRatio = 3;
// A seed sample replaces annealing if it has this many times the ESS that one Gaussian fit needs.
constexpr double kSeedEssRatio = 2;
// `start` may hold a whole chain, whose clusters this many points represent.
constexpr std::size_t kMaxGivenPointCount = 256;
// The points of `start` that a seed sample excludes stand for its modes, so its draws need few restarts.
constexpr std::size_t kMaxSeedStartCount = 4;
// A small support can be disconnected. These starts reach each part that has a prior draw.
constexpr std::size_t kSmallSupportStartCount = 24;
// The walkers' draws with the highest importance weights are nearest to whatever the proposal lacks.
constexpr std::size_t kHighWeightStartCount = 8;
// After this many batches without enough prior draws in the support, the mode search starts from `start`.
constexpr std::int64_t kPriorBatchCountBeforeStart = 8;
// Refinement can move a mode's fit, which uncovers more of a funnel, but that converges quickly.
constexpr std::int64_t kMaxFunnelSearchCount = 3;
// The walkers start from this many resampled points, whose weights are tempered to at least this ESS.
constexpr std::size_t kInitialPointCount = 4096;
constexpr double kMinInitialPointEss = 30;

// Farthest-point sampling of at most `max_count` of `points`, so that every cluster is
// represented.
ReplicatedPoints sample_farthest_points(const ReplicatedPoints& points, std::size_t max_count) {
  const MatrixView<double> z = points.get_view().get_z();
  std::vector<double> min_squared_distances(z.column_count, kInfinity), squared_distances(z.column_count);
  std::vector<std::size_t> selected_indices;
  for (std::size_t next_index = 0; selected_indices.size() < std::min(max_count, z.column_count) &&
                                   min_squared_distances[next_index] > 0;) {
    selected_indices.push_back(next_index);
    std::ranges::fill(squared_distances, 0.0);
    for (int r = 0; r < z.row_count; ++r) {
      for (std::size_t i = 0; i < z.column_count; ++i)
        squared_distances[i] += square(z[r][i] - z[r][next_index]);
    }
    for (std::size_t i = 0; i < z.column_count; ++i)
      min_squared_distances[i] = std::min(min_squared_distances[i], squared_distances[i]);
    next_index = std::ranges::max_element(min_squared_distances) - min_squared_distances.begin();
  }
  return points.select_columns(selected_indices);
}

}  // namespace

WarmUp::WarmUp(const EvaluationContext& context, const Settings& settings)
    : context_(context),
      key_(RandomKey(settings.seed)["warm-up"]),
      target_ess_(
          std::max({settings.ess, static_cast<double>(settings.walkers.value_or(0)), kMinWarmUpTargetEss})),
      has_start_points_(!settings.start.empty() || !settings.partial_start.empty() ||
                        (settings.tempering && !settings.tempering->modes.empty())),
      seed_sample_(context.get_space(), settings),
      annealing_(context, target_ess_),
      prior_sampling_(context, annealing_.get_min_fit_ess()),
      mode_search_(context.get_space(), context.model.likelihood->has_gradient(), settings,
                   key_["mode search"]),
      refinement_(context, target_ess_) {
  const ParameterSpace& space = context.get_space();
  const Parameterization& parameterization = state_.mode_set.parameterization =
      space.make_parameterization(TransformKind::normal_score);
  const ReplicatedPoints start_points(space, parameterization, settings.start);
  mode_search_.add_given_points(sample_farthest_points(
      start_points, seed_sample_.is_empty() ? kMaxGivenPointCount : kMaxSeedStartCount));
  std::vector<std::size_t> mode_columns;
  for (const auto [column, log_density] : std::views::enumerate(settings.start_log_densities)) {
    if (!std::isfinite(log_density) && !seed_sample_.is_empty()) mode_columns.push_back(column);
  }
  if (!mode_columns.empty()) mode_search_.add_given_points(start_points.select_columns(mode_columns));
  mode_search_.add_partial_points(settings.partial_start);
  if (settings.tempering)
    mode_search_.add_given_points(ReplicatedPoints(space, parameterization, settings.tempering->modes));
}

BatchSequence WarmUp::run_step() {
  is_step_incomplete_ = true;
  co_yield std::ranges::elements_of(run_phase(key_[iteration_count_]));
  ++iteration_count_;
  is_step_incomplete_ = false;
}

BatchSequence WarmUp::run_phase(RandomKey key) {
  using std::ranges::elements_of;
  bool has_ended = false, is_adequate = false, has_added_components = false;
  switch (phase_) {
    case Phase::prior_sampling:
      co_yield elements_of(prior_sampling_.run_step(state_, key, has_ended));
      if (has_ended) phase_ = end_prior_sampling();
      if (!has_ended && has_start_points_ && iteration_count_ + 1 == kPriorBatchCountBeforeStart)
        phase_ = begin_mode_search();
      break;
    case Phase::seed_sampling:
      co_yield elements_of(
          seed_sample_.run_step(state_, kSeedEssRatio * annealing_.get_min_fit_ess(), is_adequate));
      if (is_adequate) annealing_.skip_to_posterior();
      phase_ = is_adequate ? begin_annealing() : select_first_fit();
      break;
    case Phase::annealing:
      co_yield elements_of(annealing_.run_step(state_, key, has_ended));
      if (has_ended) phase_ = begin_mode_search();
      break;
    case Phase::mode_search:
      co_yield elements_of(mode_search_.run_step(state_.mode_set));
      phase_ = select_phase_after_search();
      break;
    case Phase::laplace_check:
      co_yield elements_of(mode_search_.check_approximations(is_adequate));
      has_checked_approximations_ = true;
      phase_ = is_adequate ? select_phase_after_search() : begin_annealing();
      break;
    case Phase::refinement:
      co_yield elements_of(refinement_.run_step(state_, key));
      if (!refinement_.is_finished()) break;
      phase_ = !state_.mode_set.modes.empty() && funnel_search_count_ < kMaxFunnelSearchCount
                   ? Phase::funnel_search
                   : begin_mode_search();
      break;
    case Phase::funnel_search:
      co_yield elements_of(funnel_search_.run_step(context_.get_space(), state_, key[kFunnelSearchStream],
                                                   has_added_components));
      ++funnel_search_count_;
      if (has_added_components) refinement_.request_more_iterations();
      phase_ = has_added_components ? Phase::refinement : begin_mode_search();
      break;
    case Phase::finished:
      break;
  }
}

WarmUp::Phase WarmUp::end_prior_sampling() {
  if (prior_sampling_.has_small_support())
    mode_search_.add_given_points(
        sample_farthest_points(state_.annealing_samples.prior_draws, kSmallSupportStartCount));
  mode_search_.set_prior_draws(state_.annealing_samples.prior_draws, get_outside_support_fraction());
  return seed_sample_.is_empty() ? select_first_fit() : Phase::seed_sampling;
}

WarmUp::Phase WarmUp::select_first_fit() {
  return context_.get_space().get_dimension() <= kMaxEagerAnnealingDimension ? begin_annealing()
                                                                             : begin_mode_search();
}

WarmUp::Phase WarmUp::begin_annealing() {
  has_annealed_ = true;
  return Phase::annealing;
}

WarmUp::Phase WarmUp::begin_mode_search() {
  mode_search_.import_modes(state_.mode_set);
  mode_search_.screen_evaluated_points(std::exchange(state_.annealing_samples.unscreened_points, {}));
  return Phase::mode_search;
}

WarmUp::Phase WarmUp::select_phase_after_search() {
  const bool has_prior_draws = state_.sample_buffer.get_points().get_point_count() > 0,
             can_anneal = !has_annealed_ && has_prior_draws && state_.mode_set.modes.empty();
  if (mode_search_.has_first_results()) {
    if (mode_search_.get_mode_count() == 0 && state_.mode_set.modes.empty() && !has_prior_draws)
      return Phase::prior_sampling;
    if (mode_search_.get_mode_count() == 0 && can_anneal) return begin_annealing();
    if (can_anneal && !has_checked_approximations_ &&
        context_.get_space().get_dimension() <= kMaxAnnealingDimension)
      return Phase::laplace_check;
  }
  if (!mode_search_.is_finished() && !mode_search_.has_ridge_segments()) return Phase::mode_search;
  if (mode_search_.export_modes(state_)) refinement_ = MixtureRefinement(context_, target_ess_);
  if (state_.mode_set.modes.empty()) return begin_mode_search();
  return refinement_.is_finished() ? Phase::finished : Phase::refinement;
}

std::optional<AdaptationResult> WarmUp::get_result() const {
  if (state_.mode_set.modes.empty() || state_.sample_buffer.get_points().get_point_count() == 0)
    return std::nullopt;
  const ImportanceWeights importance_weights =
      state_.sample_buffer.compute_fitting_weights(1, kMinInitialPointEss);
  const std::vector<std::size_t> resampled_indices = importance_weights.resample_columns(
      kInitialPointCount, RandomStream(key_[kInitialPointStream][iteration_count_]));
  if (resampled_indices.empty()) return std::nullopt;

  AdaptationResult result{state_.mode_set.parameterization,
                          state_.make_proposal(),
                          {{}, state_.mode_set.compute_log_evidence()},
                          state_.sample_buffer.get_points().select_columns(resampled_indices),
                          importance_weights.power < 1 ? 1 : importance_weights.ess};
  const WalkerView points = result.initial_points.get_view();
  evaluate_proposal_density(result.proposal, result.proposal.compute_mixture_weights(), points);
  const auto compute_mean = [&](const double* row) {
    return std::accumulate(row, row + resampled_indices.size(), 0.0) /
           static_cast<double>(resampled_indices.size());
  };
  for (const int element : context_.get_space().get_free_elements())
    result.centering_offsets.means.push_back(compute_mean(points.get_x()[element]));
  result.centering_offsets.means.push_back(compute_mean(points.get_log_density()));
  result.expected_acceptance_rate = std::min(1 / refinement_.get_proposals_per_ess(), 1.0);
  return result;
}

void WarmUp::resume_adaptation(const ReplicatedPoints& walker_draws) {
  const ReplicatedPoints draws = walker_draws.select_in_support();
  // The draws enter the sample buffer with the posterior as their proposal. Those with the highest importance
  // weights become starts of the mode search.
  const MixtureProposal proposal = state_.make_proposal();
  const WalkerView points = draws.get_view();
  evaluate_proposal_density(proposal, proposal.compute_mixture_weights(), points);
  std::vector<double> log_weights(points.get_point_count());
  std::transform(points.get_log_density(), points.get_log_density() + points.get_point_count(),
                 points.get_log_proposal_density(), log_weights.begin(), std::minus());
  std::vector<std::size_t> high_weight_indices = find_top_indices(log_weights, log_weights.size());
  high_weight_indices.erase(
      std::ranges::unique(high_weight_indices, {}, [&](std::size_t i) { return log_weights[i]; }).begin(),
      high_weight_indices.end());
  high_weight_indices.resize(std::min<std::size_t>(high_weight_indices.size(), kHighWeightStartCount));
  mode_search_.add_given_points(draws.select_columns(high_weight_indices));
  const double log_evidence = state_.mode_set.compute_log_evidence();
  for (std::size_t i = 0; i < points.get_point_count(); ++i)
    points.get_log_proposal_density()[i] = points.get_log_density()[i] - log_evidence;
  state_.sample_buffer.add_batch(draws, draws.get_point_count());

  target_ess_ *= kResumedTargetEssRatio;
  refinement_ = MixtureRefinement(context_, target_ess_);
  refinement_.refit_proposal(state_, key_[iteration_count_++]);
  funnel_search_count_ = 0;
  phase_ = begin_mode_search();
}

std::string WarmUp::get_phase_name() const {
  switch (phase_) {
    case Phase::prior_sampling:
      return "prior sampling";
    case Phase::seed_sampling:
    case Phase::annealing:
      return "annealing";
    case Phase::mode_search:
    case Phase::laplace_check:
      return "mode search";
    default:
      return "refinement";
  }
}

std::string WarmUp::format_progress_detail() const {
  if (is_support_unknown()) return "no prior draw in the support yet";
  if (phase_ < Phase::mode_search || phase_ == Phase::seed_sampling)
    return format_text("beta {:.2g}", annealing_.get_beta());
  return format_text(
      "{} modes after {} restarts",
      phase_ == Phase::mode_search ? mode_search_.get_mode_count() : state_.mode_set.modes.size(),
      mode_search_.get_restart_count());
}

void WarmUp::serialize(Archive& archive) {
  archive("effort", target_ess_);
  archive("phase", phase_);
  archive("rounds", iteration_count_);
  archive("annealed", has_annealed_);
  archive("settled", has_checked_approximations_);  // In formats 1 and 2, refinement had run.
  archive("soundings", funnel_search_count_);
  archive("atlas", state_);
  archive("annealing", annealing_);
  archive("annealing", prior_sampling_);
  if (!archive.serialize_if_stored("mode_search", mode_search_)) {
    mode_search_.migrate_released_state(archive, phase_ == Phase::finished);
    if (phase_ > Phase::annealing) mode_search_.import_modes(state_.mode_set);
  }
  archive("settling", refinement_);
  archive.serialize_if_stored("funnel_search", funnel_search_);
  archive.serialize_if_stored("is_step_incomplete", is_step_incomplete_);
  // search_evaluations may have been raised.
  if (archive.is_loading() && is_finished() && !mode_search_.is_finished()) phase_ = Phase::mode_search;
}

}  // namespace jaunt
