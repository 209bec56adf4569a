#include "sdp/embedding/spectral_embedding.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "jaunt/error.hpp"
#include "sdp/fixtures.hpp"

namespace jaunt {
namespace {

// Planted partition model: vertex v is in cluster v % cluster_count, which is also its expected label.
Graph make_planted_partition_graph(int vertex_count, int cluster_count) {
  RandomStream random{RandomKey(1)};
  std::vector<Edge> edges;
  for (int v = 0; v < vertex_count; ++v) {
    for (int k = 0; k < 8; ++k)
      edges.push_back({v,
                       v % cluster_count +
                           cluster_count * static_cast<int>(random.draw_index(vertex_count / cluster_count)),
                       1});
    edges.push_back({v, static_cast<int>(random.draw_index(vertex_count)), 1});
  }
  return make_graph(vertex_count, edges);
}

TEST(SpectralEmbedding, RecoversPlantedClusters) {
  for (const int cluster_count : {2, 7, 100}) {
    const EmbeddingResult result = solve_to_completion<SpectralEmbedding>(
        make_planted_partition_graph(2800, cluster_count),
        EmbeddingOptions{.cluster_count = static_cast<std::size_t>(cluster_count)}, Communicator::get_self());
    EXPECT_TRUE(result.is_converged);
    int mislabeled_count = 0;
    for (int v = 0; v < 2800; ++v)
      mislabeled_count += static_cast<int>(result.labels[v] != v % cluster_count);
    EXPECT_EQ(mislabeled_count, 0) << cluster_count;
  }
}

// On a cycle, L has the eigenvalues 1 - cos(2 pi j / n), so X is known. Each mean below has a relative
// standard error under 1.5%, so a false alarm needs 5 standard errors. Sketching X instead of X^(1/2) would
// give an error of 25% or more.
TEST(SpectralEmbedding, SketchesTheFermiFunctionOfTheLaplacian) {
  constexpr int kVertexCount = 500, kDimension = 256;
  SpectralEmbedding solver(make_cycle_graph(kVertexCount),
                           {.cluster_count = 100, .dimension = kDimension, .beta = 10},
                           Communicator::get_self());
  while (!solver.is_finished()) solver.step();
  const std::vector<float> coordinates = solver.gather_coordinates();
  const double mu = solver.get_result().mu;
  for (const int lag : {0, 1, 2}) {
    double expected = 0, actual = 0;
    for (int j = 0; j < kVertexCount; ++j) {
      const double angle = 2 * std::numbers::pi * j / kVertexCount;
      expected += std::cos(lag * angle) / (1 + std::exp(10 * (1 - std::cos(angle) - mu)));
      for (int c = 0; c < kDimension; ++c)
        actual += coordinates[j * kDimension + c] * coordinates[(j + lag) % kVertexCount * kDimension + c];
    }
    EXPECT_NEAR(actual, expected, 0.075 * expected);
    EXPECT_TRUE(lag > 0 || std::abs(expected - 100) < 18)
        << expected;  // 5 standard errors of a trace estimate from 16 probes.
  }
}

// The three lowest eigenvectors of a cycle give the projector (1 + 2 cos(2 pi lag / n)) / n. The second and
// third eigenvalues are equal, so there is no spectral gap for cluster_count = 2.
TEST(SpectralEmbedding, ComputesEigenvectorsBelowSpectralGap) {
  constexpr int kVertexCount = 200;
  SpectralEmbedding solver(make_cycle_graph(kVertexCount), {.cluster_count = 3}, Communicator::get_self());
  while (!solver.is_finished()) solver.step();
  const EmbeddingResult result = solver.get_result();
  const std::vector<float> coordinates = solver.gather_coordinates();
  const double angle = 2 * std::numbers::pi / kVertexCount;
  EXPECT_EQ(result.idempotency_error, 0);
  EXPECT_NEAR(result.mu, 1 - (std::cos(angle) + std::cos(2 * angle)) / 2, 1e-5);
  for (int lag = 0; lag < kVertexCount; ++lag) {
    const float* lagged_row = &coordinates[lag * result.dimension];
    EXPECT_NEAR(kVertexCount *
                    std::inner_product(lagged_row, lagged_row + result.dimension, coordinates.begin(), 0.0),
                1 + 2 * std::cos(lag * angle), 0.1);
  }
  EXPECT_GT(
      solve_to_completion<SpectralEmbedding>(make_cycle_graph(kVertexCount),
                                             EmbeddingOptions{.cluster_count = 2}, Communicator::get_self())
          .idempotency_error,
      0.1);
}

TEST(SpectralEmbedding, HandlesDegenerateGraphs) {
  const auto compute_labels = [](const Graph& graph, std::size_t cluster_count) {
    const EmbeddingResult result = solve_to_completion<SpectralEmbedding>(
        graph, EmbeddingOptions{.cluster_count = cluster_count}, Communicator::get_self());
    EXPECT_TRUE(result.is_converged);
    return result.labels;
  };
  using Labels = std::vector<std::int32_t>;
  EXPECT_EQ(compute_labels(make_graph(3, {}), 2), (Labels{0, 1, 0}));
  EXPECT_EQ(compute_labels(make_cycle_graph(4), 1), (Labels{0, 0, 0, 0}));
  EXPECT_EQ(compute_labels(make_cycle_graph(4), 4), (Labels{0, 1, 2, 3}));
  EXPECT_EQ(compute_labels(make_graph(5, {{0, 1, 1}, {3, 4, 1}}), 2), (Labels{0, 0, 0, 1, 1}));
  EXPECT_EQ(compute_labels(make_graph(4, {{0, 1, 1}, {1, 2, -1}, {2, 3, 1}, {3, 0, -1}}), 2).size(), 4);
  const Labels pair_labels =
      compute_labels(make_graph(10, {{0, 1, 1}, {2, 3, 1}, {4, 5, 1}, {6, 7, 1}, {8, 9, 1}}), 2);
  for (int v = 0; v < 10; v += 2) EXPECT_EQ(pair_labels[v], pair_labels[v + 1]);
  EXPECT_THROW(compute_labels(make_cycle_graph(4), 5), InputError);
  EXPECT_THROW(compute_labels(make_cycle_graph(4), 0), InputError);
}

TEST(SpectralEmbeddingMpi, ResultIsIndependentOfRankCountAndRestarts) {
  for (const Graph& graph : {make_planted_partition_graph(7000, 10), make_planted_partition_graph(20, 10)}) {
    for (const EmbeddingOptions& options :
         {EmbeddingOptions{.cluster_count = 10, .beta = 20}, EmbeddingOptions{.cluster_count = 10}}) {
      const EmbeddingResult serial_result =
          solve_to_completion<SpectralEmbedding>(graph, options, Communicator::get_self());
      const EmbeddingResult distributed_result = solve_with_restarts<SpectralEmbedding>(
          options.beta ? 5 : 2, graph, options, Communicator::get_world());
      EXPECT_EQ(distributed_result.labels, serial_result.labels);
      EXPECT_EQ(distributed_result.mu, serial_result.mu);
    }
  }
}

}  // namespace
}  // namespace jaunt
