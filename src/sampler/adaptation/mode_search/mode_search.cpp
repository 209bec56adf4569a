#include "sampler/adaptation/mode_search/mode_search.hpp"

#include <cmath>
#include <ranges>

#include "core/format.hpp"
#include "core/noise_estimate.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"
#include "sampler/adaptation/batch_width.hpp"
#include "sampler/adaptation/mode_search/candidate_selection.hpp"
#include "sampler/adaptation/mode_search/mode_transfer.hpp"
#include "sampler/state/partial_start.hpp"
#include "stats/resampling.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxSearchedModeCount = 10'000;
// A batch grows to this fraction of the evaluations so far, up to a multiple of the batch width. A long
// search then fills more workers. A restart takes up to a few hundred batches, so faster growth would
// multiply the evaluations before its result is known.
constexpr double kBatchGrowthFraction = 1.0 / 256, kMaxBatchGrowth = 16;
// A step, after which a checkpoint can be written, has an eighth as many batches as all earlier steps.
constexpr std::int64_t kMinStepBatchCount = 16, kMaxStepBatchCount = 64, kStepGrowthDivisor = 8;
// In units of the prior's width. Half of the restarts from the prior take short steps, which stay in their
// basin. The others can reach higher basins.
constexpr double kShortMaxStep = 0.4, kLongMaxStep = 1.5;
constexpr double kDominantMassFraction = 0.9;
// Laplace approximations of skewed or curved modes understate the log evidence by less than this.
constexpr double kMinDiscoveredLogEvidence = 5;
// A task and its requests take about 80 d^2 bytes, so this limits them to 200 MB in all.
constexpr double kMaxTaskMatrixSize = 2.5e6;
// The best prior draws are already evaluated, so this many start restarts at once.
constexpr std::size_t kBestPriorDrawCount = 2;
// If more of the prior is outside the support, restarts reuse the draws that are known to be inside.
constexpr double kMaxOutsideSupportFraction = 0.5;
// Evaluated points are divided into consecutive sets, so that each temperature can start a restart.
constexpr Eigen::Index kMinScreenedSetSize = 512, kMaxScreenedSetCount = 24;
// Until a mode is known every restart is expensive, since none can end early.
constexpr std::int64_t kFirstRestartCount = 8;
// This many optima of about the highest likelihood, half of them irregular, indicate a ridge.
constexpr std::ptrdiff_t kMinRidgeSegmentCount = 4;
constexpr double kRidgeLogLikelihoodTolerance = 0.5;

}  // namespace

ModeSearch::ModeSearch(const ParameterSpace& space, bool has_gradient, const Settings& settings,
                       const RandomKey& key)
    : space_(space),
      has_gradient_(has_gradient),
      requested_evaluation_count_(settings.search_evaluations),
      batch_width_(static_cast<double>(get_batch_width(settings))),
      key_(key),
      schedule_(space.get_dimension(), std::sqrt(batch_width_ / kMinBatchWidth)) {
  schedule_.update_requirements(catalog_);
}

void ModeSearch::add_restart(RestartPool::Origin origin, OptimizerStart start) {
  restart_count_ += origin.family == StartFamily::given ? 0 : 1;
  restarts_.add_restart(std::move(origin), std::move(start));
}

void ModeSearch::add_given_points(const ReplicatedPoints& points) {
  const Eigen::MatrixXd y = space_.to_search_space(points);
  for (const auto point : y.colwise()) {
    if (point.allFinite()) add_restart({StartFamily::given}, {.point = point, .max_step = kShortMaxStep});
  }
}

void ModeSearch::add_partial_points(const Points& partial_points) {
  // Each set starts one restart. A previous result gives its modes first, and then many draws.
  constexpr std::size_t kMinSetCount = 32, kMaxSetCount = 256, kCompletionCount = 128;
  const ParameterSpace& space = space_.get_parameter_space();
  const std::size_t set_count =
      partial_points.empty() ? 0 : std::clamp(partial_points.size(), kMinSetCount, kMaxSetCount);
  for (std::size_t k = 0; k < set_count; ++k) {
    const Points points = complete_partial_point(space, partial_points[k % partial_points.size()],
                                                 kCompletionCount, key_["completions"][k]);
    candidate_sets_.push_back(
        {.family = StartFamily::given,
         .request = {space_.to_search_space(ReplicatedPoints(space, space_.get_parameterization(), points))},
         .parents = std::vector(points.size(), kNoOptimum)});
  }
}

void ModeSearch::set_prior_draws(const ReplicatedPoints& draws, double outside_support_fraction) {
  if (outside_support_fraction > kMaxOutsideSupportFraction) prior_draws_ = space_.to_search_space(draws);
  if (is_budget_spent()) return;
  const std::span log_likelihoods(draws.get_view().get_log_likelihood(), draws.get_point_count());
  const Eigen::MatrixXd best_draws =
      space_.to_search_space(draws.select_columns(find_top_indices(log_likelihoods, kBestPriorDrawCount)));
  for (const auto point : best_draws.colwise()) add_restart({StartFamily::screened_prior}, {.point = point});
}

void ModeSearch::import_modes(const ModeSet& mode_set) {
  const double previous_log_evidence = catalog_.get_log_evidence();
  fitted_optimum_indices_ = import_fitted_modes(space_, mode_set, catalog_);
  // If refinement has climbed to mass that the search lacked, that is a discovery from which it must
  // continue.
  if (catalog_.get_log_evidence() > previous_log_evidence + kMinDiscoveredLogEvidence &&
      schedule_.get_total_trial_count() > 0)
    catalog_.optima[catalog_.get_modes().front()].discovery_evaluation_count = schedule_.evaluation_count;
  schedule_.update_requirements(catalog_);
}

void ModeSearch::double_effort() {
  catalog_.optima[catalog_.get_modes().front()].discovery_evaluation_count = schedule_.evaluation_count;
  schedule_.update_requirements(catalog_);
}

bool ModeSearch::export_modes(AdaptationState& state) {
  evaluation_count_at_export_ = schedule_.evaluation_count;
  if (!export_new_modes(space_, fitted_optimum_indices_, catalog_, state)) return false;
  was_released_search_incomplete_.reset();
  return true;
}

bool ModeSearch::is_budget_spent() const {
  return schedule_.evaluation_count >= requested_evaluation_count_.value_or(schedule_.get_default_budget()) ||
         catalog_.get_modes().size() >= kMaxSearchedModeCount;
}

bool ModeSearch::should_launch_trial() const {
  if (catalog_.get_modes().empty()) return !is_budget_spent() || !has_tasks();
  return !is_budget_spent() && (requested_evaluation_count_ ||
                                !(was_released_search_incomplete_ || schedule_.is_stopping_rule_met()));
}

void ModeSearch::launch_prior_restart() {
  const std::int64_t index = schedule_.get_trial_count(StartFamily::prior);
  RandomStream random(key_["prior"], index);
  OptimizerStart start{
      .point = index < prior_draws_.cols() ? prior_draws_.col(index) : space_.draw_prior_point(random),
      .max_step = index % 2 == 0 ? kShortMaxStep : kLongMaxStep};
  // With the covariance of a dominant mode, a restart that returns to it ends in a few steps.
  if (const std::vector<int>& modes = catalog_.get_modes();
      index % 2 == 1 && !modes.empty() && catalog_.get_mass_fraction(modes.front()) > kDominantMassFraction)
    start.factor = map_cholesky_factor(catalog_.optima[modes.front()].get_gaussian());
  add_restart({StartFamily::prior}, std::move(start));
}

// Some descents always follow the density itself, in case the Gaussians match it only near the modes.
bool ModeSearch::should_descend_gaussians(RandomStream& random) const {
  constexpr double kMinPredictedFraction = 0.5, kFullPredictedFraction = 0.8, kMaxProbability = 0.8;
  return random.draw_uniform() <
         kMaxProbability * std::min((predicted_fraction_ - kMinPredictedFraction) /
                                        (kFullPredictedFraction - kMinPredictedFraction),
                                    1.0);
}

// Launches trials until the next batches are full on average. A second call does nothing.
void ModeSearch::launch_trials() {
  const double gradient_width = has_gradient_ ? 1 : static_cast<double>(space_.get_dimension()) + 1;
  const double target_width =
      std::clamp(kBatchGrowthFraction * static_cast<double>(schedule_.evaluation_count), batch_width_,
                 kMaxBatchGrowth * batch_width_);
  const auto compute_width = [&] {
    // A restart alternates between a gradient and three trial steps.
    double width = static_cast<double>(restarts_.get_task_count()) * (gradient_width + 3) / 2 +
                   static_cast<double>(descents_.size()) * gradient_width;
    for (const CandidateSet& candidates : candidate_sets_)
      width += static_cast<double>(candidates.request.points.cols());
    return width;
  };
  const auto d = static_cast<double>(space_.get_dimension());
  // Before a mode is known, the restarts' first requests, of 2 d points and a noise estimate, fill one batch.
  const double max_task_count = std::max<double>(
      kFirstRestartCount,
      std::min(kMaxTaskMatrixSize / square(d), catalog_.get_modes().empty()
                                                   ? batch_width_ / (2 * gradient_width + kNoisePointCount)
                                                   : kInfinity));
  while (should_launch_trial() && compute_width() < target_width &&
         static_cast<double>(count_tasks()) < max_task_count) {
    const std::int64_t trial_index = schedule_.get_total_trial_count();
    const StartFamily family = schedule_.begin_trial();
    if (family == StartFamily::prior) {
      launch_prior_restart();
    } else if (RandomStream random(key_["valleys"], trial_index);
               family == StartFamily::valley && !should_descend_gaussians(random)) {
      descents_.emplace_back(space_, generator_.draw_descent_starts(random), has_gradient_);
    } else {
      candidate_sets_.push_back(generator_.draw_candidates(family, trial_index));
    }
  }
}

BatchSequence ModeSearch::run_step(const ModeSet& mode_set) {
  if (batch_count_ >= step_end_batch_count_)
    step_end_batch_count_ =
        batch_count_ + std::clamp(batch_count_ / kStepGrowthDivisor, kMinStepBatchCount, kMaxStepBatchCount);
  for (; batch_count_ < step_end_batch_count_ && !is_finished(); ++batch_count_) {
    launch_trials();
    std::vector<PointRequest*> requests;
    restarts_.append_requests(requests);
    for (ValleyDescent& descent : descents_) requests.push_back(&descent.get_request());
    for (CandidateSet& candidates : candidate_sets_) requests.push_back(&candidates.request);
    PointRequest merged = merge_requests(requests);
    PointBatch batch = space_.make_batch(merged);
    co_yield batch;
    space_.read_batch(batch, merged);
    split_results(merged, requests);
    schedule_.evaluation_count +=
        std::ranges::count_if(std::span(batch.points.get_view().get_log_prior(), merged.points.cols()),
                              [](double log_prior) { return log_prior > -kInfinity; });
    resume_tasks(mode_set);
    if (has_ridge_segments()) step_end_batch_count_ = batch_count_ + 1;
  }
}

void ModeSearch::follow_candidates(const CandidateSet& candidates) {
  const auto [start_indices, hits, predicted_fraction] = select_candidates(space_, catalog_, candidates);
  constexpr double kLatestSetWeight = 0.3;
  if (predicted_fraction)
    predicted_fraction_ = std::lerp(predicted_fraction_, *predicted_fraction, kLatestSetWeight);
  for (const auto& [index, optimum_index] : hits)
    restarts_.record_hit({candidates.family, candidates.parents[index]}, optimum_index);
  const bool is_near_basin_boundary =
      candidates.family == StartFamily::among_modes || candidates.family == StartFamily::valley;
  for (const Eigen::Index index : start_indices) {
    add_restart({candidates.family, candidates.parents[index]},
                {.point = candidates.request.points.col(index),
                 .factor = generator_.get_preconditioner(candidates, index),
                 .max_step = kShortMaxStep,
                 .expected_max_value = is_near_basin_boundary ? catalog_.get_max_peak() : kInfinity});
  }
}

void ModeSearch::screen_evaluated_points(const ReplicatedPoints& points) {
  if (points.get_point_count() == 0 || catalog_.get_modes().empty() || is_budget_spent()) return;
  const PointBatch batch{
      space_.get_parameterization(),
      points.copy_reparameterized(space_.get_parameter_space(), space_.get_parameterization())};
  PointRequest request{space_.to_search_space(points)};
  space_.read_batch(batch, request);
  const Eigen::Index set_count =
                         std::min(1 + request.values.size() / kMinScreenedSetSize, kMaxScreenedSetCount),
                     set_size = request.values.size() / set_count;
  for (Eigen::Index k = 0; k < set_count; ++k) {
    CandidateSet candidates{StartFamily::among_modes,
                            k,
                            {.points = request.points.middleCols(k * set_size, set_size),
                             .values = request.values.segment(k * set_size, set_size)},
                            std::vector(set_size, kNoOptimum)};
    generator_.predict_values(candidates);
    follow_candidates(candidates);
  }
}

void ModeSearch::resume_tasks(const ModeSet& mode_set) {
  restarts_.resume_tasks({mode_set, fitted_optimum_indices_});
  RandomStream random(key_["valley steps"], batch_count_);
  for (ValleyDescent& descent : descents_) {
    descent.resume(space_, catalog_, restarts_.get_explained_directions(), random);
    // The start is near the boundary of its basin, so it follows the path of steepest ascent.
    if (descent.is_finished() && descent.get_best_point().size() > 0)
      add_restart({StartFamily::valley, descent.get_parent(), descent.get_best_direction()},
                  {.point = descent.get_best_point(), .expected_max_value = catalog_.get_max_peak()});
  }
  std::erase_if(descents_, [](const ValleyDescent& descent) { return descent.is_finished(); });
  for (const CandidateSet& candidates : std::exchange(candidate_sets_, {})) follow_candidates(candidates);
  if (is_budget_spent() && !catalog_.get_modes().empty()) {
    for (; !descents_.empty(); descents_.pop_back()) schedule_.record_cancellation(StartFamily::valley);
    restarts_.cancel_scheduled_restarts();
  }
  schedule_.update_requirements(catalog_);
}

bool ModeSearch::has_first_results() const {
  return is_finished() || (restarts_.get_ended_restart_count() >= 2 * kFirstRestartCount &&
                           std::ranges::none_of(catalog_.get_modes() | std::views::take(1),
                                                [&](int mode) { return restarts_.is_being_fitted(mode); }));
}

// Annealing follows one mode at most, so it adds nothing to several regular ones.
BatchSequence ModeSearch::check_approximations(bool& are_adequate) const {
  are_adequate = false;
  const std::vector<int>& modes = catalog_.get_modes();
  if (modes.empty()) co_return;
  GaussianFitCheck check;
  for (PointRequest& request :
       check_gaussian_fit(catalog_.optima[modes.front()].get_approximation(), key_["check"], check)) {
    PointBatch batch = space_.make_batch(request);
    co_yield batch;
    space_.read_batch(batch, request);
  }
  const auto regular_count = std::ranges::count_if(
      modes, [&](int mode) { return catalog_.optima[mode].get_approximation().is_regular; });
  are_adequate = !check.has_wider_mass && (check.fits_bulk || regular_count > 1);
}

bool ModeSearch::has_ridge_segments() const {
  double max_log_likelihood = -kInfinity;
  for (const int mode : catalog_.get_modes()) {
    if (catalog_.optima[mode].is_maximum)
      max_log_likelihood = std::max(max_log_likelihood, catalog_.optima[mode].get_log_likelihood());
  }
  std::ptrdiff_t segment_count = 0, irregular_count = 0;
  for (const int mode : catalog_.get_modes()) {
    const Optimum& optimum = catalog_.optima[mode];
    if (optimum.is_transferred ||
        optimum.get_log_likelihood() < max_log_likelihood - kRidgeLogLikelihoodTolerance ||
        restarts_.is_being_fitted(mode))
      continue;
    ++segment_count;
    irregular_count += optimum.get_approximation().is_regular ? 0 : 1;
  }
  return schedule_.evaluation_count >= 2 * evaluation_count_at_export_ &&
         segment_count >= kMinRidgeSegmentCount && 2 * irregular_count >= segment_count;
}

void ModeSearch::update_summary(Summary& summary) const {
  SearchSummary& search = summary.search.emplace(
      restart_count_, is_skipped() ? 0 : released_evaluation_count_ + schedule_.evaluation_count);
  summary.hunts = restart_count_;
  // A basin with the prior mass 3 / N is missed by N independent starts with probability exp(-3).
  if (const std::int64_t prior_count = schedule_.count_uncancelled_trials(StartFamily::prior);
      prior_count > 0 && !space_.get_parameter_space().has_flat_prior())
    search.resolution = std::min(3 / static_cast<double>(prior_count), 1.0);
}

std::optional<std::string> ModeSearch::find_problem() const {
  const bool keeps_released_verdict =
      was_released_search_incomplete_ && schedule_.get_total_trial_count() == 0;
  if (is_skipped() || !is_finished() ||
      (keeps_released_verdict ? !*was_released_search_incomplete_ : schedule_.is_stopping_rule_met()))
    return std::nullopt;
  if (catalog_.get_modes().size() >= kMaxSearchedModeCount)
    return format_text(
        "The mode search reached its limit of {} modes. If they are copies under a symmetry, break it "
        "(ordered = true), or narrow the priors.",
        kMaxSearchedModeCount);
  const auto rare_count = std::ranges::count_if(catalog_.get_modes(), [&](int mode) {
    return !catalog_.is_confirmed(mode) && catalog_.optima[mode].hit_count <= 2;
  });
  constexpr std::int64_t kSuggestedBudgetRatio = 5, kMinSuggestedBudget = 100'000;
  return format_text(
      "The mode search ended after {} evaluations without evidence that it found every mode: {} of its {} "
      "modes were "
      "reached only once or twice. Set search_evaluations = {}, and the same command extends the search. If "
      "the "
      "modes are copies under a symmetry, break it (ordered = true).",
      schedule_.evaluation_count, rare_count, catalog_.get_modes().size(),
      std::max(kSuggestedBudgetRatio * schedule_.evaluation_count, kMinSuggestedBudget));
}

void ModeSearch::serialize(Archive& archive) {
  archive("catalog", catalog_);
  archive("schedule", schedule_);
  archive("restarts", restarts_);
  archive("candidate_sets", candidate_sets_);
  archive("descents", descents_);
  archive("predicted_fraction", predicted_fraction_);
  archive("prior_draws", prior_draws_);
  archive("fitted_optimum_indices", fitted_optimum_indices_);
  archive("batch_count", batch_count_);
  archive("step_end_batch_count", step_end_batch_count_);
  archive("restart_count", restart_count_);
  archive("evaluation_count_at_export", evaluation_count_at_export_);
  archive("released_evaluation_count", released_evaluation_count_);
  archive("was_released_search_incomplete", was_released_search_incomplete_);
  if (archive.is_loading()) schedule_.update_requirements(catalog_);
}

void ModeSearch::migrate_released_state(Archive& archive, bool has_ended) {
  constexpr std::int64_t kReleasedFirstRestartCount = 12;
  ReplicatedPoints pending_starts;
  std::int64_t restart_count_at_last_mode = 0;
  bool is_rugged = false;
  archive("hunting/suggested", pending_starts);
  archive("hunting/hunts", restart_count_);
  archive("hunting/hunts_at_last_find", restart_count_at_last_mode);
  archive("hunting/calls", released_evaluation_count_);
  archive("hunting/rugged", is_rugged);
  if (has_ended) {
    was_released_search_incomplete_ =
        2 * restart_count_at_last_mode > restart_count_ && restart_count_ > kReleasedFirstRestartCount;
  }
  restarts_.cancel_all_restarts();
  add_given_points(has_ended ? ReplicatedPoints() : pending_starts);
}

}  // namespace jaunt
