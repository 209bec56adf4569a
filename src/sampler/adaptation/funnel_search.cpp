#include "sampler/adaptation/funnel_search.hpp"

#include <ranges>

#include "optimize/bfgs.hpp"
#include "optimize/laplace_approximation.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"
#include "sampler/adaptation/tail_starts.hpp"

namespace jaunt {
namespace {

// The optimizers start at the densest few of a weighted subsample.
constexpr std::size_t kFunnelStartCount = 4, kFunnelSubsampleSize = 128;
// Each component takes 0.8% of the proposals.
constexpr std::size_t kMaxFunnelComponentCount = 20;
// A funnel's mass below a component of this log mass fraction is under 0.1%. A tail is curved, so that a
// component covers only a small part of it. There the threshold applies to the fraction of the variance.
constexpr double kMinFunnelLogMassFraction = -10, kMinTailLogVarianceFraction = -14;
// An optimizer follows a tail if the log density gains this slope outward, per standard deviation. On a
// Gaussian it stops after as many standard deviations, and on a heavier tail it continues.
constexpr double kTailTilt = 3;
// In standard deviations: the step along a tail, and the distance at which its path ends.
constexpr double kTailPathStep = 2, kMaxTailDistance = 100;
constexpr int kMaxTailIterationCount = 40;
// An adequate proposal is within this log ratio of the density, plus a term that grows with the dimension.
constexpr double kMinFunnelLogRatio = 2.5, kMinFunnelLogRatioPerDimension = 0.1;
// A path ends where each width has shrunk by about exp(6), beyond which a funnel has no mass.
constexpr double kMaxFunnelLogRatioPerDimension = 6;
// In standard deviations of the mode, so that a path has a point for each component that it needs.
constexpr double kFunnelPathStep = 0.5;

struct PathPoint {
  Eigen::VectorXd point;
  double log_density;
};

// The proposal, as the funnel search compares it with the density.
struct ProposalComparison {
  double log_ratio;  // log(posterior density / proposal density)
  const Gaussian* mode_gaussian;

  ProposalComparison(const FunnelSearchStart& start, const PathPoint& path_point) {
    PaddedMatrix<double> z(static_cast<int>(path_point.point.size()), 1);
    map_matrix_view(z) = path_point.point;
    double log_proposal_density = 0, mode_index = 0;
    start.proposal.compute_log_density(start.proposal.compute_mixture_weights(), z, &log_proposal_density,
                                       &mode_index);
    log_ratio = path_point.log_density - start.log_evidence - log_proposal_density;
    mode_gaussian = &start.proposal.modes[static_cast<std::size_t>(mode_index)].gaussian;
  }
};

double get_min_funnel_log_ratio(Eigen::Index dimension) {
  return kMinFunnelLogRatio + kMinFunnelLogRatioPerDimension * static_cast<double>(dimension);
}

// Optimizes in the whitened coordinates of the mode, and records the points that the proposal underweights.
Task trace_funnel_path(const FunnelSearchStart& start, Eigen::VectorXd initial_point,
                       Eigen::VectorXd direction, std::vector<PathPoint>& path) {
  const Eigen::Index d = initial_point.size();
  const Gaussian frame =
      move_gaussian(*ProposalComparison(start, {initial_point, 0}).mode_gaussian, initial_point);
  OptimizerState state;
  int checked_iteration_count = 0;
  for (PointRequest& whitened :
       maximize_function({.point = Eigen::VectorXd::Zero(d),
                          .max_step = direction.isZero(0) ? kFunnelPathStep : kTailPathStep},
                         state)) {
    if (std::exchange(checked_iteration_count, state.iteration_count) < state.iteration_count) {
      const Eigen::VectorXd point = unwhiten_points(frame, state.point);
      const double distance = direction.dot(point - initial_point);
      if (distance > kMaxTailDistance ||
          (!direction.isZero(0) && state.iteration_count > kMaxTailIterationCount))
        co_return;
      const PathPoint path_point{point, state.value - kTailTilt * distance};
      const double excess = ProposalComparison(start, path_point).log_ratio - get_min_funnel_log_ratio(d);
      if (excess > 0) path.push_back(path_point);
      if (excess > kMaxFunnelLogRatioPerDimension * static_cast<double>(d)) co_return;
    }
    PointRequest request{unwhiten_points(frame, whitened.points)};
    co_yield request;
    whitened.values =
        request.values +
        kTailTilt * (request.points.colwise() - initial_point).transpose().lazyProduct(direction);
  }
}

}  // namespace

Task find_funnel_components(FunnelSearchStart start, std::vector<Gaussian>& components) {
  std::vector<std::vector<PathPoint>> paths(start.points.cols());
  std::vector<Task> optimizers;
  for (const auto [i, path] : std::views::enumerate(paths))
    optimizers.push_back(trace_funnel_path(start, start.points.col(i), start.directions.col(i), path));
  co_yield std::ranges::elements_of(merge_tasks(std::move(optimizers)));

  for (const auto& [i, path] : std::views::enumerate(paths)) {
    const Eigen::VectorXd direction = start.directions.col(i);
    for (const PathPoint& path_point : path) {
      const ProposalComparison comparison(start, path_point);
      if (components.size() == start.max_component_count) co_return;
      if (comparison.log_ratio < get_min_funnel_log_ratio(start.points.rows())) continue;
      // A tail's components may be as long as they are distant.
      const double distance = direction.dot(path_point.point - map_mean(*comparison.mode_gaussian));
      const Gaussian enclosing = make_factored_gaussian(
          path_point.point, std::max(distance / 2, 1.0) * map_cholesky_factor(*comparison.mode_gaussian));
      std::optional<LaplaceApproximation> local_fit;
      co_yield std::ranges::elements_of(fit_local_gaussian({enclosing, path_point.log_density}, local_fit));
      if (!local_fit || local_fit->compute_log_mass() + std::log1p(square(distance)) <
                            start.log_evidence + (direction.isZero(0) ? kMinFunnelLogMassFraction
                                                                      : kMinTailLogVarianceFraction))
        break;
      components.push_back(local_fit->gaussian);
      start.proposal.defensive_components.push_back({kFunnelComponentWeight, local_fit->gaussian});
    }
  }
}

BatchSequence FunnelSearch::run_step(const ParameterSpace& space, AdaptationState& state, RandomKey key,
                                     bool& has_added_components) {
  std::vector<Gaussian>& components = state.defensive_components.funnel_components;
  if (!task_) {
    const ReplicatedPoints draws = state.sample_buffer.get_points().select_columns(
        state.sample_buffer.compute_weights(1)
            .draw_weighted_subsample(kFunnelSubsampleSize, RandomStream(key))
            .column_indices);
    const ReplicatedPoints starts = draws.select_columns(
        find_top_indices({draws.get_view().get_log_density(), draws.get_point_count()}, kFunnelStartCount));
    // Components along a tail would lead later searches ever further out.
    const std::vector<TailStart> tails =
        components.empty() ? select_tail_starts(state) : std::vector<TailStart>();
    const auto funnel_count = static_cast<Eigen::Index>(starts.get_point_count());
    Eigen::MatrixXd points(space.get_dimension(), funnel_count + std::ssize(tails)),
        directions = Eigen::MatrixXd::Zero(points.rows(), points.cols());
    points.leftCols(funnel_count) = map_matrix_view(starts.get_view().get_z());
    for (const auto& [i, tail] : std::views::enumerate(tails)) {
      points.col(funnel_count + i) = tail.point;
      directions.col(funnel_count + i) = tail.direction;
    }
    task_.emplace(FunnelSearchStart{state.make_proposal(), state.mode_set.compute_log_evidence(), points,
                                    directions, kMaxFunnelComponentCount - components.size()});
  }
  for (auto& task = *task_; !task.is_finished(); task.resume()) {
    PointBatch batch = PointBatch::from_request(space, state.mode_set.parameterization, task.get_request());
    co_yield batch;
    batch.copy_results(task.get_request());
  }
  has_added_components = !task_->get_output().empty();
  components.append_range(task_->get_output());
  task_.reset();
}

}  // namespace jaunt
