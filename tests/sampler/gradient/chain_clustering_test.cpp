#include "sampler/gradient/chain_clustering.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/numbers.hpp"
#include "sampler/gradient/gradient_fixtures.hpp"

namespace jaunt::testing {
namespace {

constexpr int kClusteredDimension = 200;
constexpr std::size_t kClusteredChainCount = 32;

struct CoordinateDistribution {
  double mean = 0, sd = 1;
  double log_mass = 0;  ///< This coordinate's contribution.
};

// Returns a window of 16 independent draws, given the distribution of each chain, draw and coordinate.
DrawWindow make_gaussian_window(
    const std::function<CoordinateDistribution(std::size_t, int, int)>& get_distribution) {
  const ParameterSpace space(make_uniform_parameters(kClusteredDimension, 1), {});
  RandomStream random{RandomKey(1)};
  DrawWindow window;
  for (int t = 0; t < 16; ++t) {
    const Chains chains(space, kClusteredChainCount);
    const ChainView view = chains.get_view();
    for (std::size_t c = 0; c < kClusteredChainCount; ++c) {
      for (int r = 0; r < kClusteredDimension; ++r) {
        const auto [mean, sd, log_mass] = get_distribution(c, t, r);
        const double normal = sd > 0 ? random.draw_normal() : 0;
        view.get_z()[r][c] = mean + sd * normal;
        view.get_gradients()[r][c] = sd > 0 ? -normal / sd : 0;
        view.get_walkers().get_log_density()[c] +=
            log_mass - square(normal) / 2 - (sd > 0 ? std::log(sd) : 0);
      }
    }
    window.add_draws(view, 1);
  }
  return window;
}

std::vector<std::size_t> list_cluster_sizes(const std::vector<ChainCluster>& clusters) {
  std::vector<std::size_t> sizes(clusters.size());
  std::ranges::transform(clusters, sizes.begin(), &ChainCluster::size);
  std::ranges::sort(sizes);
  return sizes;
}

using ClusterSizes = std::vector<std::size_t>;

TEST(ChainClustering, KeepsOneModeTogether) {
  const DrawWindow window =
      make_gaussian_window([](std::size_t, int, int) { return CoordinateDistribution{}; });
  EXPECT_EQ(list_cluster_sizes(cluster_chains(window)), ClusterSizes{32});
}

TEST(ChainClustering, SeparatesModesThatDifferInOneCoordinateInAllOrInWidth) {
  const std::vector<std::function<CoordinateDistribution(int)>> minor_modes{
      [](int r) { return CoordinateDistribution{r == 7 ? 10.0 : 0}; },
      [](int) { return CoordinateDistribution{1.5}; }, [](int) { return CoordinateDistribution{0, 0.3}; }};
  for (const auto& get_minor_distribution : minor_modes) {
    const DrawWindow window = make_gaussian_window([&](std::size_t c, int, int r) {
      return c < 3 ? get_minor_distribution(r) : CoordinateDistribution{};
    });
    const auto clusters =
        select_significant_clusters(window, cluster_chains(window), std::vector(kClusteredDimension, 1.0));
    EXPECT_EQ(list_cluster_sizes(clusters), (ClusterSizes{3, 29}));
  }
}

TEST(ChainClustering, ChainInTransitDoesNotLinkTwoModes) {
  const DrawWindow window = make_gaussian_window([](std::size_t c, int t, int r) {
    return CoordinateDistribution{r == 0 && (c < 10 || (c == 10 && t >= 8)) ? 8.0 : 0};
  });
  EXPECT_TRUE(std::ranges::all_of(cluster_chains(window), [](const ChainCluster& cluster) {
    return cluster.back() <= 10 || cluster.front() >= 10;
  }));
}

TEST(ChainClustering, OmitsAStuckChainAndANegligibleMode) {
  const DrawWindow window = make_gaussian_window([](std::size_t c, int, int) {
    return c == 0  ? CoordinateDistribution{0, 0}
           : c < 9 ? CoordinateDistribution{20, 1, -1}
                   : CoordinateDistribution{};
  });
  EXPECT_EQ(list_cluster_sizes(cluster_chains(window)), (ClusterSizes{8, 23}));
  EXPECT_EQ(list_cluster_sizes(select_significant_clusters(window, cluster_chains(window),
                                                           std::vector(kClusteredDimension, 1.0))),
            ClusterSizes{23});
}

}  // namespace
}  // namespace jaunt::testing
