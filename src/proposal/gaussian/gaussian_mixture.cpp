#include "proposal/gaussian/gaussian_mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/numbers.hpp"
#include "core/simd.hpp"
#include "parallel/subtasks.hpp"
#include "proposal/gaussian/gaussian_tree.hpp"
#include "stats/effective_sample_size.hpp"

namespace jaunt {
namespace {

// Akaike's penalty for a component is (d + 1) (d + 2) / 2 divided by the ESS. It is raised by 40%, since
// unequal weights and the search over initializations overfit more than it assumes.
constexpr double kComponentPenaltyFactor = 0.7;
// With a total penalty above this, sampling noise dominates the criterion, so more components are not tried.
constexpr double kMaxTotalPenalty = 1.2;
// A mixture from the previous round is nearly converged, and one from k-means++ is not.
constexpr int kWarmStartIterationCount = 6, kColdStartIterationCount = 14;
// The score can stall at first and rise later. After that, a smaller gain changes the ESS by under 1%.
constexpr int kMinIterationCount = 3;
constexpr double kScoreTolerance = 4e-3;
// These floors keep an outlier from deciding the score, and responsibilities from being subnormal.
constexpr float kMinScoredLogDensity = -1e6F, kMinLogResponsibility = -40;
// Exceeds the distance of any point that has weight, so the first center is drawn by weight alone.
constexpr float kInitialSquaredDistance = 1e30F;
// A symmetric shape can gain nothing from 2 or 3 components and much from twice as many.
constexpr int kMinConclusiveComponentCount = 4;

// Writes the unweighted log density of component c to row c of `component_log_densities`, and that of the
// mixture to `mixture_log_densities`.
void evaluate_components(std::span<const GaussianComponent> components, MatrixView<const double> z,
                         PaddedMatrix<float>& component_log_densities, float* mixture_log_densities) {
  thread_local std::vector<float> log_weights;
  log_weights.clear();
  component_log_densities.reshape(static_cast<int>(components.size()), z.column_count);
  for (const GaussianComponent& component : components) {
    component.gaussian.compute_log_density(z, component_log_densities[static_cast<int>(log_weights.size())]);
    log_weights.push_back(static_cast<float>(std::log(component.weight)));
  }
  compute_log_sum_exp(component_log_densities, log_weights, mixture_log_densities);
}

// Expectation maximization on one set of weighted points.
class ExpectationMaximization {
 public:
  struct ScoredMixture {
    std::vector<GaussianComponent> components;
    double score = -kInfinity;  ///< The mean log density minus the Akaike penalty.
  };

  ExpectationMaximization(MatrixView<const double> z, std::span<const double> weights)
      : z_(z),
        weights_(weights),
        mixture_log_densities_(pad_to_lanes(z.column_count)),
        total_weight_(std::accumulate(weights.begin(), weights.end(), 0.0)),
        component_penalty_(kComponentPenaltyFactor * (z.row_count + 1) * (z.row_count + 2) /
                           compute_kish_ess(weights)) {}

  /// Returns the increase in mean log density that an additional component must achieve.
  double get_component_penalty() const { return component_penalty_; }

  ScoredMixture refine_mixture(std::vector<GaussianComponent> components, int max_iteration_count) {
    double previous_score = -kInfinity;
    for (int iteration = 0; !components.empty(); ++iteration) {
      evaluate_components(components, z_, component_log_densities_, mixture_log_densities_.data());
      double score = -component_penalty_ * static_cast<double>(components.size());
      for (std::size_t i = 0; i < z_.column_count; ++i)
        score += weights_[i] / total_weight_ * std::max(mixture_log_densities_[i], kMinScoredLogDensity);
      if (iteration == max_iteration_count ||
          (iteration >= kMinIterationCount && std::abs(score - previous_score) < kScoreTolerance))
        return {components, score};
      previous_score = score;
      components = fit_components(
          components.size(), [&](int c, std::span<double> component_weights) -> const Gaussian& {
            const std::span<float> responsibilities(component_log_densities_[c], z_.column_count);
            const auto log_weight = static_cast<float>(std::log(components[c].weight));
            for (std::size_t i = 0; i < z_.column_count; ++i)
              responsibilities[i] = std::max(responsibilities[i] + log_weight - mixture_log_densities_[i],
                                             kMinLogResponsibility);
            apply_exp(responsibilities);
            for (std::size_t i = 0; i < z_.column_count; ++i)
              component_weights[i] = weights_[i] * responsibilities[i];
            return components[c].gaussian;
          });
    }
    return {};
  }

  /// Returns components around `component_count` k-means++ centers, using the Mahalanobis distance of
  /// `global_gaussian`.
  std::vector<GaussianComponent> initialize_components(const Gaussian& global_gaussian, int component_count,
                                                       RandomStream random) {
    std::vector<float> min_squared_distances(z_.column_count, kInitialSquaredDistance);
    std::vector<double> cumulative_weights(z_.column_count);
    std::vector<int> labels(z_.column_count);
    for (int c = 0; c < component_count; ++c) {
      for (std::size_t i = 0; i < z_.column_count; ++i)
        cumulative_weights[i] = weights_[i] * min_squared_distances[i];
      std::partial_sum(cumulative_weights.begin(), cumulative_weights.end(), cumulative_weights.begin());
      const auto selected_point = std::lower_bound(cumulative_weights.begin(), cumulative_weights.end(),
                                                   random.draw_uniform() * cumulative_weights.back());
      std::vector<double> center(z_.row_count);
      for (int r = 0; r < z_.row_count; ++r) center[r] = z_[r][selected_point - cumulative_weights.begin()];
      Gaussian(center, global_gaussian.get_cholesky_factor())
          .compute_squared_mahalanobis(z_, mixture_log_densities_.data());
      for (std::size_t i = 0; i < z_.column_count; ++i) {
        if (mixture_log_densities_[i] < min_squared_distances[i]) labels[i] = c;
        min_squared_distances[i] = std::min(min_squared_distances[i], mixture_log_densities_[i]);
      }
    }
    return fit_components(component_count,
                          [&](int c, std::span<double> component_weights) -> const Gaussian& {
                            for (std::size_t i = 0; i < z_.column_count; ++i)
                              component_weights[i] = labels[i] == c ? weights_[i] : 0;
                            return global_gaussian;
                          });
  }

 private:
  // The maximization step. prepare_component(c, weights) writes the points' weights in component c, and
  // returns its previous Gaussian. A component with too few points is dropped.
  template <class PrepareComponent>
  std::vector<GaussianComponent> fit_components(std::size_t component_count,
                                                PrepareComponent prepare_component) const {
    std::vector<GaussianComponent> components(component_count);
    const double operation_count =
        static_cast<double>(component_count * z_.column_count) * square(z_.row_count);
    run_subtasks(component_count, operation_count, [&](std::size_t c) {
      std::vector<double> weights(z_.column_count);
      auto gaussian = refit_gaussian(prepare_component(static_cast<int>(c), weights), z_, weights);
      components[c] = gaussian ? GaussianComponent{std::accumulate(weights.begin(), weights.end(), 0.0),
                                                   std::move(*gaussian)}
                               : GaussianComponent{0, {}};
    });
    std::erase_if(components, [](const GaussianComponent& component) { return component.weight == 0; });
    double total_weight = 0;
    for (const GaussianComponent& component : components) total_weight += component.weight;
    for (GaussianComponent& component : components) component.weight /= total_weight;
    return components;
  }

  MatrixView<const double> z_;
  std::span<const double> weights_;
  PaddedMatrix<float> component_log_densities_;
  std::vector<float> mixture_log_densities_;
  double total_weight_, component_penalty_;
};

}  // namespace

std::vector<GaussianComponent> fit_gaussian_mixture(const Gaussian& global_gaussian,
                                                    const std::vector<GaussianComponent>& previous,
                                                    MatrixView<const double> z,
                                                    std::span<const double> weights, int max_component_count,
                                                    const RandomKey& key) {
  ExpectationMaximization optimizer(z, weights);
  ExpectationMaximization::ScoredMixture best_fit = optimizer.refine_mixture({{1, global_gaussian}}, 0);
  const auto update_best_fit = [&](ExpectationMaximization::ScoredMixture fit) {
    const bool is_better = fit.score > best_fit.score;
    if (is_better) best_fit = std::move(fit);
    return is_better;
  };
  if (previous.size() > 1) update_best_fit(optimizer.refine_mixture(previous, kWarmStartIterationCount));
  max_component_count =
      std::min(max_component_count, static_cast<int>(kMaxTotalPenalty / optimizer.get_component_penalty()));
  const int current_component_count = static_cast<int>(best_fit.components.size());
  // Try removing the lowest-weight component. Between two modes, it would take many more iterations to
  // vanish, and would merge their clusters until then.
  if (current_component_count > 2 && current_component_count >= max_component_count) {
    std::vector<GaussianComponent> pruned_components = best_fit.components;
    pruned_components.erase(std::ranges::min_element(pruned_components, {}, &GaussianComponent::weight));
    update_best_fit(optimizer.refine_mixture(pruned_components, kWarmStartIterationCount));
  }
  for (int component_count = std::max(current_component_count + 1, current_component_count * 3 / 2),
           failure_count = 0;
       component_count <= max_component_count && failure_count < 2; component_count *= 2) {
    const bool is_better = update_best_fit(optimizer.refine_mixture(
        optimizer.initialize_components(global_gaussian, component_count, RandomStream(key, component_count)),
        kColdStartIterationCount));
    failure_count += is_better ? 0 : component_count < kMinConclusiveComponentCount ? 1 : 2;
  }
  return best_fit.components;
}

void compute_mixture_log_density(std::span<const GaussianComponent> components, MatrixView<const double> z,
                                 float* output) {
  if (components.size() == 1) return components.front().gaussian.compute_log_density(z, output);
  thread_local PaddedMatrix<float> component_log_densities;
  evaluate_components(components, z, component_log_densities, output);
}

// Watershed clustering: visits the components in decreasing order of peak density. Each joins the cluster of
// its nearest denser neighbor, and merges it with any other neighboring cluster if the lower cluster peak
// exceeds the component's own by at most kMaxMergeLogDensityDrop.
std::vector<int> cluster_components(std::span<const GaussianComponent> components) {
  // Two equal Gaussians at this separation have a density between them of about a quarter of their peaks.
  constexpr double kOverlapSeparation = 2.0;
  // A lower drop in log density is within the noise of the fitted peaks.
  constexpr double kMaxMergeLogDensityDrop = 2.0;
  std::vector<double> log_peaks;
  std::vector<std::vector<const Gaussian*>> groups;
  for (const auto& [weight, gaussian] : components) {
    log_peaks.push_back(std::log(weight) - gaussian.get_log_det_cholesky());
    groups.push_back({&gaussian});
  }
  const GaussianTree tree(groups);
  auto order = std::ranges::to<std::vector>(std::views::iota(0, static_cast<int>(components.size())));
  std::ranges::stable_sort(order, std::greater(), [&](int c) { return log_peaks[c]; });

  // A disjoint-set forest, in which a cluster's root is its densest component.
  constexpr int kUnassigned = -1;
  std::vector<int> parents(components.size(), kUnassigned);
  const auto find_root = [&](int c) {
    while (parents[c] != c) c = parents[c] = parents[parents[c]];
    return c;
  };
  for (const int component : order) {
    const Gaussian& gaussian = components[component].gaussian;
    std::vector<std::pair<double, int>> neighbors;
    for (const int other : tree.find_neighbor_groups(gaussian, kOverlapSeparation)) {
      if (parents[other] == kUnassigned) continue;
      const double separation = compute_separation(gaussian, components[other].gaussian, kOverlapSeparation);
      if (separation < kOverlapSeparation) neighbors.emplace_back(separation, other);
    }
    std::ranges::sort(neighbors);
    parents[component] = neighbors.empty() ? component : neighbors.front().second;
    for (const auto& [separation, neighbor] : neighbors) {
      int higher_root = find_root(component), lower_root = find_root(neighbor);
      if (log_peaks[lower_root] > log_peaks[higher_root]) std::swap(higher_root, lower_root);
      if (log_peaks[lower_root] - log_peaks[component] > kMaxMergeLogDensityDrop) continue;
      parents[lower_root] = higher_root;
    }
  }
  std::vector<int> root_labels(components.size(), kUnassigned), cluster_labels(components.size());
  for (int c = 0, cluster_count = 0; c < std::ssize(components); ++c) {
    int& label = root_labels[find_root(c)];
    if (label == kUnassigned) label = cluster_count++;
    cluster_labels[c] = label;
  }
  return cluster_labels;
}

}  // namespace jaunt
