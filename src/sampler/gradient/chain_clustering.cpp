#include "sampler/gradient/chain_clustering.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// In standard deviations within a chain. Trajectories still cross between modes at this distance.
constexpr double kMaxLinkedDistance = 4.5;
constexpr double kMinMoveFraction = 0.2;
// The approximate mass ignores correlations and non-Gaussian shape, so its error grows with the dimension.
constexpr double kLogMassMargin = 20, kLogMassMarginPerDimension = 0.25;

/// Decides which chains overlap, from their moments in the two halves of a window.
class ChainLinkage {
 public:
  explicit ChainLinkage(const DrawWindow& window) : window_(window), half_length_(window.get_length() / 2) {
    for (std::size_t c = 0; c < window.get_chain_count(); ++c) {
      const auto early = window.compute_moments({&c, 1}, 0, half_length_),
                 late = window.compute_moments({&c, 1}, half_length_, window.get_length());
      // A chain that changes its mode has one half in a single mode.
      chains_.push_back({early.means, late.means, early.variances.min(late.variances)});
      pooled_inputs_.emplace_back((early.variances + late.variances) / 2);
    }
    std::vector<double> values(chains_.size());
    for (Eigen::Index r = 0; r <= window.get_dimension(); ++r) {
      for (std::size_t c = 0; c < chains_.size(); ++c) values[c] = pooled_inputs_[c][r];
      const double pooled_variance = std::max(find_upper_median(values), std::numeric_limits<double>::min());
      for (ChainMoments& chain : chains_) chain.variances[r] = std::max(chain.variances[r], pooled_variance);
    }
    for (const ChainMoments& chain : chains_)
      drifts_.push_back(
          std::sqrt(((chain.late_means - chain.early_means).square() / chain.variances).maxCoeff()));
    median_drift_ = find_upper_median(drifts_);
  }

  /// False for a chain in transit, which could link two modes.
  bool is_settled(std::size_t c) const {
    return drifts_[c] < std::max(kMaxLinkedDistance, 2 * median_drift_);
  }

  bool are_linked(std::size_t a, std::size_t b) const {
    const Eigen::ArrayXd variances = (chains_[a].variances + chains_[b].variances) / 2,
                         early_difference = chains_[a].early_means - chains_[b].early_means,
                         late_difference = chains_[a].late_means - chains_[b].late_means;
    const double max_distance = std::max(kMaxLinkedDistance, median_drift_);
    if ((((early_difference + late_difference) / 2).square() / variances).maxCoeff() > square(max_distance))
      return false;
    // The direction comes from the early half and the distance from the late half, since in many dimensions
    // any two finite samples are separated along the difference of their own means.
    const Eigen::VectorXd direction = early_difference / variances;
    const double variance =
        (compute_projected_variance(a, direction) + compute_projected_variance(b, direction)) / 2;
    return std::abs(direction.dot(late_difference.matrix())) <= kMaxLinkedDistance * std::sqrt(variance);
  }

 private:
  struct ChainMoments {
    Eigen::ArrayXd early_means, late_means, variances;
  };

  // Pooled within the two halves.
  double compute_projected_variance(std::size_t c, const Eigen::VectorXd& direction) const {
    double sum_of_squares = 0;
    for (std::size_t t = 0; t < window_.get_length(); ++t) {
      const Eigen::ArrayXd& means = t < half_length_ ? chains_[c].early_means : chains_[c].late_means;
      sum_of_squares += square(direction.dot(window_.get_features(t, c) - means.matrix()));
    }
    return sum_of_squares / static_cast<double>(window_.get_length() - 2);
  }

  const DrawWindow& window_;
  std::size_t half_length_;
  std::vector<ChainMoments> chains_;
  std::vector<Eigen::ArrayXd> pooled_inputs_;
  std::vector<double> drifts_;
  double median_drift_ = 0;
};

double approximate_log_mass(const DrawWindow& window, const ChainCluster& cluster,
                            std::span<const double> scales) {
  constexpr double kMaxVarianceInflation = 100;
  CenteredDraws draws = window.center_draws(cluster, DrawWindow::Centering::by_chain);
  double log_mass = window.compute_moments(cluster, window.get_length() / 2, window.get_length())
                        .means[window.get_dimension()];
  for (const double scale : fit_metric_scales(draws, scales, kMaxVarianceInflation))
    log_mass += std::log(scale);
  return std::isnan(log_mass) ? -kInfinity : log_mass;
}

}  // namespace

std::vector<ChainCluster> cluster_chains(const DrawWindow& window) {
  const ChainLinkage linkage(window);
  std::vector<std::size_t> unassigned, unsettled;
  for (std::size_t c = 0; c < window.get_chain_count(); ++c) {
    if (window.compute_move_fraction(c) >= kMinMoveFraction)
      (linkage.is_settled(c) ? unassigned : unsettled).push_back(c);
  }
  std::vector<ChainCluster> clusters;
  while (!unassigned.empty()) {
    ChainCluster& cluster = clusters.emplace_back(1, unassigned.back());
    unassigned.pop_back();
    for (std::size_t i = 0; i < cluster.size(); ++i) {
      const auto linked = std::ranges::stable_partition(
          unassigned, [&, member = cluster[i]](std::size_t c) { return !linkage.are_linked(member, c); });
      cluster.insert(cluster.end(), linked.begin(), linked.end());
      unassigned.erase(linked.begin(), linked.end());
    }
  }
  for (const std::size_t c : unsettled) {
    const auto cluster = std::ranges::find_if(clusters, [&](const ChainCluster& members) {
      return std::ranges::any_of(members, [&](std::size_t member) { return linkage.are_linked(member, c); });
    });
    (cluster == clusters.end() ? clusters.emplace_back() : *cluster).push_back(c);
  }
  if (clusters.empty()) std::ranges::iota(clusters.emplace_back(window.get_chain_count()), 0);
  for (ChainCluster& cluster : clusters) std::ranges::sort(cluster);
  return clusters;
}

bool has_stuck_dense_chain(const DrawWindow& window) {
  std::vector<double> log_densities(window.get_chain_count());
  for (std::size_t c = 0; c < log_densities.size(); ++c)
    log_densities[c] = window.get_features(window.get_length() - 1, c)[window.get_dimension()];
  const double median = find_upper_median(log_densities);
  for (std::size_t c = 0; c < log_densities.size(); ++c) {
    if (log_densities[c] > median && window.compute_move_fraction(c) < kMinMoveFraction) return true;
  }
  return false;
}

std::vector<ChainCluster> select_significant_clusters(const DrawWindow& window,
                                                      std::vector<ChainCluster> clusters,
                                                      std::span<const double> scales) {
  if (clusters.size() == 1) return clusters;
  std::vector<std::pair<double, ChainCluster>> ranked;
  for (ChainCluster& cluster : clusters) {
    const double log_mass = approximate_log_mass(window, cluster, scales);
    ranked.emplace_back(log_mass, std::move(cluster));
  }
  std::ranges::sort(ranked, std::greater());
  const double min_log_mass = ranked.front().first - kLogMassMargin -
                              kLogMassMarginPerDimension * static_cast<double>(window.get_dimension());
  clusters.clear();
  for (auto& [log_mass, cluster] : ranked) {
    if (log_mass >= min_log_mass) clusters.push_back(std::move(cluster));
  }
  return clusters;
}

}  // namespace jaunt
