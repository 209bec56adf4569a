#include "sampler/gradient/chain_exploration.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/label_partition.hpp"
#include "core/numbers.hpp"
#include "sampler/diagnostics/improper_posterior.hpp"
#include "sampler/gradient/hmc_transition.hpp"
#include "sampler/gradient/trajectory_tuning.hpp"
#include "target/sentinel_values.hpp"

namespace jaunt {
namespace {

// Each attempt redraws the chains of zero density, with the next of these widths.
constexpr std::array kStartWidths{1.0, 1.0, 1.0, 0.5, 0.1, 0.01};
// After the first count of attempts, the remaining chains copy the others, if there are any.
constexpr std::int64_t kMaxRedrawCount = 12, kMaxStartAttemptCount = 3000;
constexpr std::size_t kExplorationWindowLength = 10;
constexpr std::int64_t kMaxExplorationWindowCount = 16;
// The step limit grows with each window, so that a poor early metric costs little.
constexpr double kFirstExplorationStepLimit = 6, kStepLimitGrowth = 1.3;
constexpr double kExplorationTime = 1.6;
// Chains that are still moving toward a mode explore far less than its width.
constexpr double kExplorationVarianceInflation = 1e4;

// Proper priors are drawn from. A flat prior has no draws, so it gets a uniform normal score in
// (-0.5, 0.5): about the range of `start`, either side of its center.
ReplicatedPoints draw_dispersed_points(const Target& target, std::size_t point_count, double width,
                                       const RandomKey& key) {
  const ParameterSpace& space = target.context.get_space();
  ReplicatedPoints points = draw_standard_normal_points(space, point_count, key);
  const std::vector<Prior> priors = list_coordinate_priors(space);
  for (int r = 0; r < space.get_dimension(); ++r) {
    for (double& score : std::span(points.get_view().get_z()[r], point_count))
      score =
          width * (priors[r].family == PriorFamily::flat ? std::erf(score / std::numbers::sqrt2) / 2 : score);
  }
  const Parameterization normal_scores = space.make_parameterization(TransformKind::normal_score);
  if (target.parameterization != normal_scores)
    points.transform_coordinates(space, normal_scores, target.parameterization);
  return points;
}

bool is_valid_start(ChainView chains, std::size_t column) {
  constexpr double kMaxGradientMagnitude = 1e150;  // Its square does not overflow.
  for (int r = 0; r < chains.dimension; ++r) {
    if (!(std::abs(chains.get_gradients()[r][column]) < kMaxGradientMagnitude)) return false;
  }
  return chains.get_walkers().get_log_density()[column] > -kInfinity;
}

}  // namespace

std::size_t count_given_starts(const ChainStarts& starts, std::size_t chain_count) {
  return starts.are_exhaustive ? chain_count : std::min(starts.points.size(), chain_count / 2);
}

std::size_t limit_window_length(std::size_t nominal_length, ChainView chains) {
  constexpr std::size_t kMaxWindowValueCount = 8'000'000, kMinWindowLength = 8;
  return std::min(
      nominal_length,
      std::max(kMinWindowLength, kMaxWindowValueCount / (chains.dimension * chains.get_chain_count())));
}

ChainExploration::ChainExploration(const ParameterSpace& space, std::size_t chain_count)
    : chains_(space, chain_count) {
  std::fill_n(get_chains().get_walkers().get_log_density(), chain_count, -kInfinity);
}

bool ChainExploration::has_failed() const {
  return !is_initialized() && attempt_count_ >= kMaxStartAttemptCount;
}

void ChainExploration::step_initialization(const Target& target, const ChainStarts& starts,
                                           const RandomKey& key) {
  const ChainView chains = get_chains();
  const auto find_columns = [&](bool is_valid) {
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < chains.get_chain_count(); ++i) {
      if (is_valid_start(chains, i) == is_valid) columns.push_back(i);
    }
    return columns;
  };
  const std::vector<std::size_t> redrawn_columns = find_columns(false);
  Chains candidate_storage;
  const ChainView candidates = candidate_storage.assign_columns(chains, redrawn_columns);
  copy_rows(draw_dispersed_points(target, redrawn_columns.size(),
                                  kStartWidths[attempt_count_ % kStartWidths.size()], key)
                .get_view()
                .get_z(),
            candidates.get_z());
  std::fill_n(candidates.get_start_counts(), redrawn_columns.size(), 1.0);
  if (attempt_count_++ == 0 && !starts.points.empty()) {
    const std::size_t given_count = count_given_starts(starts, chains.get_chain_count());
    const double copy_count =
        std::max(static_cast<double>(given_count) / static_cast<double>(starts.points.size()), 1.0);
    Points given_points;
    for (std::size_t i = 0; i < given_count; ++i) {
      const std::size_t index = i * starts.points.size() / given_count;
      given_points.push_back(starts.points[index]);
      candidates.get_start_counts()[i] = starts.start_counts[index] / copy_count;
    }
    copy_rows(ReplicatedPoints(target.context.get_space(), target.parameterization, given_points)
                  .get_view()
                  .get_z(),
              candidates.get_z());
  }
  for_each_replicated_chain_tile(target.context, candidates, [&](ChainView tile) {
    target.evaluate_with_gradients(tile.get_walkers(), tile.get_gradients(), target.context.model.on_error);
  });
  scatter_columns(candidates.matrix, redrawn_columns, chains.matrix);
  register_sentinel_values(target.context, chains.get_walkers());

  const std::vector<std::size_t> valid_columns = find_columns(true), invalid_columns = find_columns(false);
  if (valid_columns.empty() || (!invalid_columns.empty() && attempt_count_ < kMaxRedrawCount)) return;
  for (const std::size_t i : invalid_columns) {
    copy_column(chains.get_state(), valid_columns[i % valid_columns.size()], chains.get_state(), i);
    chains.get_start_counts()[i] = 0;
  }
  initialize_metric();
}

void ChainExploration::initialize_metric() {
  constexpr double kMaxInitialStepSize = 0.25;
  const ChainView chains = get_chains();
  const Eigen::MatrixXd positions = copy_to_eigen_matrix(chains.get_z()),
                        gradients = copy_to_eigen_matrix(chains.get_gradients());
  // Differences, since one extreme gradient would dominate a mean.
  const Eigen::Index pair_count = positions.cols() - 1;
  CenteredDraws differences{positions.rightCols(pair_count) - positions.leftCols(pair_count),
                            gradients.rightCols(pair_count) - gradients.leftCols(pair_count)};
  const std::vector<double> scales =
      fit_metric_scales(differences, std::vector(chains.dimension, 1.0), kExplorationVarianceInflation);
  const Eigen::Map<const Eigen::VectorXd> scale_vector(scales.data(), chains.dimension);
  // The first step moves no coordinate by more than about half its scale.
  for (Eigen::Index i = 0; i < gradients.cols(); ++i) {
    chains.get_step_factors()[i] =
        std::min(1.0, 1 / std::sqrt(gradients.col(i).cwiseProduct(scale_vector).cwiseAbs().maxCoeff()) /
                          kMaxInitialStepSize);
  }
  mixture_.modes = {{.mean = std::vector(chains.dimension, 0.0),
                     .metric = LowRankMetric(scales),
                     .step_size = kMaxInitialStepSize,
                     .integration_time = kExplorationTime}};
}

void ChainExploration::step(const Target& target, const ChainStarts& starts, const RandomKey& key) {
  if (!is_initialized()) return step_initialization(target, starts, key);
  const TransitionOptions options{.max_step_count = static_cast<int>(
                                      kFirstExplorationStepLimit * std::pow(kStepLimitGrowth, window_count_)),
                                  .time_factor = get_time_factor(iteration_count_++),
                                  .stability = TransitionOptions::Stability::allow_descent,
                                  .responsibility_exponent = 0};
  for_each_replicated_chain_tile(target.context, get_chains(), [&](ChainView tile) {
    run_hmc_transition([&](std::size_t) -> const Target& { return target; }, mixture_, options, key, tile);
  });
  adapt_chain_step_sizes(get_chains(), mixture_.modes.front());
  window_.add_draws(get_chains(), options.time_factor);
  if (window_.get_length() == limit_window_length(kExplorationWindowLength, get_chains())) end_window();
}

// Exploration ends when few chains still gain density, and they form one cluster or as many as before.
void ChainExploration::end_window() {
  ChainCluster all_chains(chains_.get_chain_count());
  std::ranges::iota(all_chains, 0);
  ChainMode& mode = mixture_.modes.front();
  mode.metric = fit_metric(window_.center_draws(all_chains, DrawWindow::Centering::by_chain),
                           mode.metric.get_scales(), kExplorationVarianceInflation);

  // At equilibrium, the log density has a standard deviation of about sqrt(d / 2).
  const double max_gain = 2 + 2 * std::sqrt(static_cast<double>(window_.get_dimension()) / 2);
  const auto ascending_count = std::ranges::count_if(
      all_chains, [&](std::size_t c) { return window_.compute_log_density_gain(c) > max_gain; });
  const bool is_last_window = ++window_count_ == kMaxExplorationWindowCount;
  if (10 * ascending_count <= std::ssize(all_chains) || is_last_window) {
    const std::vector<ChainCluster> clusters =
        select_significant_clusters(window_, cluster_chains(window_), mode.metric.get_scales());
    const bool is_stable = clusters.size() == previous_cluster_count_ ||
                           (clusters.size() == 1 && 2 * clusters[0].size() > all_chains.size());
    previous_cluster_count_ = clusters.size();
    if ((is_stable && !has_stuck_dense_chain(window_)) || is_last_window) clusters_ = clusters;
  }
  if (!is_finished()) window_ = {};
}

void ChainExploration::serialize(Archive& archive) {
  archive("chains", chains_);
  archive("mixture", mixture_);
  archive("window", window_);
  archive("clusters", clusters_);
  archive("attempt_count", attempt_count_);
  archive("iteration_count", iteration_count_);
  archive("window_count", window_count_);
  archive("previous_cluster_count", previous_cluster_count_);
}

}  // namespace jaunt
