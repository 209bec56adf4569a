#include "sampler/adaptation/mode_search/restart_pool.hpp"

#include <ranges>

#include "proposal/gaussian/gaussian_algebra.hpp"
#include "sampler/adaptation/mode_search/mode_transfer.hpp"

namespace jaunt {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// One matching gradient can be chance, unless the value matches too.
constexpr int kRequiredMatchCount = 2;
// Nearer to a peak than this, in log density, any gradient matches.
constexpr double kMinMatchDeficit = 1;
// Progress is measured over a number of iterations that grows with the dimension, as BFGS's delays do. A
// restart is abandoned if it would need more than kMaxRemainingWindowCount such windows. Along the ridge of a
// curved mode the gain is steady, and about a tenth of the deficit in each window.
constexpr int kBaseProgressWindow = 3, kDimensionsPerWindowIteration = 3;
constexpr double kMaxRemainingWindowCount = 16;
// A restart reaches a ridge within this deficit. Further down, it gains nearly all of its deficit or is lost.
constexpr double kMaxRidgeDeficitPerDimension = 300;
// The optimizer's curvature estimate can understate a mode's log mass by this much, plus the dimension.
constexpr double kOptimizerLogMassMargin = 5;
// Negligible optima serve only as parents and as evidence of a rugged density, so few are kept.
constexpr std::size_t kMaxNegligibleOptimumCount = 256;
// An optimum with less than this fraction of a higher one's mass, and no valley between them, is part of it.
constexpr double kMaxShoulderLogMassRatio = -7;
constexpr Eigen::Index kMaxExplainedDirectionCount = 128;
// An axis along which the density is constant gets about the width of the prior.
constexpr double kMaxOptimumWidth = 1.3;

}  // namespace

void RestartPool::add_restart(Origin origin, OptimizerStart start) {
  start.has_gradient = has_gradient_;
  start.saturation_limits = space_.get_linear_limits();
  restarts_.push_back(
      {std::move(origin), decltype(Restart::task)(std::move(start)), schedule_.evaluation_count});
}

void RestartPool::cancel_scheduled_restarts() {
  std::erase_if(restarts_, [&](const Restart& restart) {
    if (restart.origin.family == StartFamily::given) return false;
    schedule_.record_cancellation(restart.origin.family);
    return true;
  });
}

void RestartPool::append_requests(std::vector<PointRequest*>& requests) {
  const auto append_unfinished = [&](const auto& entries) {
    for (const auto& entry : entries) {
      if (!entry.task.is_finished()) requests.push_back(&entry.task.get_request());
    }
  };
  append_unfinished(restarts_);
  append_unfinished(fits_);
}

void RestartPool::resume_tasks(const FittedModes& fitted_modes) {
  for (PendingFit& fit : fits_) {
    if (!fit.task.is_finished()) fit.task.resume();
    if (fit.task.is_finished()) finish_fit(fit);
  }
  std::erase_if(fits_, [](const PendingFit& fit) { return fit.task.is_finished(); });

  std::vector<Restart*> moved_restarts;
  for (Restart& restart : restarts_) {
    if (!restart.task.is_finished()) restart.task.resume();
    const OptimizerState& state = restart.task.get_output();
    const bool has_moved =
        std::exchange(restart.checked_iteration_count, state.iteration_count) < state.iteration_count;
    restart.has_ended = restart.task.is_finished();
    if ((has_moved || restart.has_ended) && state.value > -kInfinity) moved_restarts.push_back(&restart);
  }
  // The highest restart that reaches a new optimum defines it.
  std::ranges::stable_sort(moved_restarts, std::greater(),
                           [](const Restart* restart) { return restart->task.get_output().value; });
  std::vector<std::optional<std::size_t>> fitted_indices(moved_restarts.size());
  if (!moved_restarts.empty() && !fitted_modes.optimum_indices.empty()) {
    MatrixXd points(space_.get_dimension(), std::ssize(moved_restarts));
    VectorXd values(points.cols());
    for (const auto [i, restart] : std::views::enumerate(moved_restarts)) {
      points.col(i) = restart->task.get_output().point;
      values[i] = restart->task.get_output().value;
    }
    fitted_indices = find_containing_modes(space_.get_parameter_space(), fitted_modes.mode_set,
                                           space_.make_points(points, values));
  }
  for (const auto [restart, fitted_index] : std::views::zip(moved_restarts, fitted_indices)) {
    const int fit = fitted_index ? fitted_modes.optimum_indices[*fitted_index] : kNoOptimum;
    const std::optional<int> index =
        fit != kNoOptimum && can_end_in_fit(*restart, catalog_.optima[fit]) ? fit : recognize_basin(*restart);
    if (!index && restart->has_ended) add_optimum(*restart);
    restart->has_ended = restart->has_ended || index || is_progress_too_slow(*restart);
    if (index) record_hit(restart->origin, *index);
  }
  ended_restart_count_ += static_cast<std::int64_t>(
      std::erase_if(restarts_, [](const Restart& restart) { return restart.has_ended; }));
}

// A broad fit can cover the foot of a peak that it lacks. So a poor fit ends no restart, and the families
// that look for peaks among many local maxima run to the top.
bool RestartPool::can_end_in_fit(const Restart& restart, const Optimum& fit) {
  return !fit.is_poor_fit && (restart.has_ended || (restart.origin.family != StartFamily::screened_prior &&
                                                    restart.origin.family != StartFamily::redraw));
}

// Returns the known optimum whose bulk the restart has entered, or whose gradients it has been following.
std::optional<int> RestartPool::recognize_basin(Restart& restart) const {
  const OptimizerState& state = restart.task.get_output();
  if (const auto index = catalog_.find_containing_optimum(state.point, state.value);
      index && (catalog_.optima[*index].is_maximum || can_end_in_fit(restart, catalog_.optima[*index])))
    return index;
  if (restart.origin.family == StartFamily::given || restart.has_ended) return std::nullopt;
  const auto [index, mismatch, is_exact] =
      catalog_.match_gradient(state.point, state.value, state.gradient, false);
  const bool is_match = mismatch < catalog_.get_mismatch_tolerance() &&
                        state.value < catalog_.optima[index].get_peak() - kMinMatchDeficit;
  restart.consecutive_match_count = is_match ? restart.consecutive_match_count + 1 : 0;

  return is_exact || restart.consecutive_match_count >= kRequiredMatchCount ? std::optional(index)
                                                                            : std::nullopt;
}

// Returns whether the restart's deficit, even if its mode were as wide as the prior, falls too slowly to
// vanish.
bool RestartPool::is_progress_too_slow(Restart& restart) const {
  const OptimizerState& state = restart.task.get_output();
  const auto d = static_cast<int>(space_.get_dimension());
  const int window_size = kBaseProgressWindow + d / kDimensionsPerWindowIteration;
  if (state.iteration_count % window_size != 1) return false;
  const double max_log_mass =
      state.value + space_.compute_log_density_offset(state.point) + 0.5 * kLogTwoPi * d;
  const double deficit = catalog_.get_log_evidence() + kNegligibleLogMassFraction - max_log_mass,
               gain = max_log_mass - std::exchange(restart.previous_max_log_mass, max_log_mass);
  return deficit > 0 && gain * kMaxRemainingWindowCount <
                            deficit * std::sqrt(std::max(deficit / (kMaxRidgeDeficitPerDimension * d), 1.0));
}

void RestartPool::record_hit(const Origin& origin, int index) {
  if (origin.direction.size() > 0 && catalog_.is_confirmed(index)) {
    const Eigen::Index kept_count = std::min(explained_directions_.cols(), kMaxExplainedDirectionCount - 1);
    MatrixXd directions = origin.direction.replicate(1, kept_count + 1);
    if (kept_count > 0) directions.rightCols(kept_count) = explained_directions_.leftCols(kept_count);
    explained_directions_ = std::move(directions);
  }
  if (origin.family == StartFamily::given)
    catalog_.optima[catalog_.get_representative(index)].is_given = true;
  if (catalog_.record_hit(index, origin.parent))
    schedule_.record_success(origin.family, catalog_.get_mass_fraction(index));
}

// The optimum is recognized at once, by the optimizer's curvature estimate, while its fit is in progress.
void RestartPool::add_optimum(const Restart& restart) {
  const OptimizerState& state = restart.task.get_output();
  // A restart that is still on its way has found nothing, unless it is already above every known mode.
  if (!state.has_converged && state.value < catalog_.get_max_peak() &&
      restart.origin.family != StartFamily::given)
    return;
  const Eigen::RowVectorXd scales = (kMaxOptimumWidth / state.factor.colwise().norm().array()).min(1);
  const Gaussian gaussian = make_factored_gaussian(state.point, state.factor * scales.asDiagonal());
  if (!std::isfinite(gaussian.get_log_det_cholesky())) return;
  Optimum optimum(space_, {gaussian, state.value});
  optimum.parent = restart.origin.parent;
  optimum.hit_count = 1;
  optimum.discovery_evaluation_count = restart.launch_evaluation_count;
  optimum.is_given = restart.origin.family == StartFamily::given;
  const bool is_negligible = optimum.log_mass + kOptimizerLogMassMargin + gaussian.get_dimension() <
                             catalog_.get_log_evidence() + kNegligibleLogMassFraction;
  if (is_negligible && catalog_.optima.size() - catalog_.get_modes().size() >= kMaxNegligibleOptimumCount)
    return;
  if (!is_negligible) {
    OptimumFitStart start{{optimum.get_gaussian(), has_gradient_, true, kMaxOptimumWidth}};
    const std::optional<int> neighbor = catalog_.find_nearest_higher_optimum(state.point, state.value);
    if (neighbor) {
      start.neighbor_offset = map_mean(catalog_.optima[*neighbor].get_gaussian()) - state.point;
      space_.wrap_periodic(start.neighbor_offset);
      start.has_low_mass = optimum.log_mass < catalog_.optima[*neighbor].log_mass + kMaxShoulderLogMassRatio;
    }
    fits_.push_back({restart.origin.family, static_cast<int>(catalog_.optima.size()),
                     neighbor.value_or(kNoOptimum), decltype(PendingFit::task)(std::move(start))});
  }
  catalog_.optima.push_back(std::move(optimum));
  catalog_.update_summaries();
}

void RestartPool::finish_fit(const PendingFit& fit) {
  const auto& [approximation, is_connected] = fit.task.get_output();
  Optimum& optimum = catalog_.optima[fit.optimum_index];
  if (optimum.is_transferred) return;
  if (approximation && std::isfinite(approximation->compute_log_mass()))
    optimum.set_approximation(space_, *approximation);
  const bool is_shoulder = is_connected && catalog_.get_mass_fraction(fit.neighbor_index) >
                                               catalog_.get_mass_fraction(fit.optimum_index);
  // Restarts that stalled at different points of one ill-conditioned mode have now reached its center.
  const std::optional<int> original =
      is_shoulder ? fit.neighbor_index
                  : catalog_.find_containing_optimum(map_mean(optimum.get_gaussian()), optimum.get_peak(),
                                                     fit.optimum_index);
  if (original) {
    const Optimum& other = catalog_.optima[catalog_.get_representative(*original)];
    is_shoulder || other.is_transferred || other.log_mass > optimum.log_mass
        ? catalog_.merge_modes(fit.optimum_index, *original)
        : catalog_.merge_modes(*original, fit.optimum_index);
  }
  catalog_.update_summaries();
  catalog_.discard_superseded_fits();
  if (!original) schedule_.record_success(fit.family, catalog_.get_mass_fraction(fit.optimum_index));
}

void RestartPool::Restart::serialize(Archive& archive) {
  archive("family", origin.family);
  archive("parent", origin.parent);
  archive("direction", origin.direction);
  archive("task", task);
  archive("launch_evaluation_count", launch_evaluation_count);
  archive("checked_iteration_count", checked_iteration_count);
  archive("consecutive_match_count", consecutive_match_count);
  archive("previous_max_log_mass", previous_max_log_mass);
}

void RestartPool::PendingFit::serialize(Archive& archive) {
  archive("family", family);
  archive("optimum_index", optimum_index);
  archive("neighbor_index", neighbor_index);
  archive("task", task);
}

void RestartPool::serialize(Archive& archive) {
  archive("restarts", restarts_);
  archive("fits", fits_);
  archive("ended_restart_count", ended_restart_count_);
  archive("explained_directions", explained_directions_);
}

}  // namespace jaunt
