#include "sdp/maxcut/maxcut_solver.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "core/simd.hpp"
#include "jaunt/error.hpp"
#include "sdp/fixtures.hpp"

namespace jaunt {
namespace {

template <class SideFunction>
double compute_cut_weight(const Graph& graph, const SideFunction& get_side) {
  double weight = 0;
  for (std::size_t v = 0; v < graph.get_vertex_count(); ++v) {
    for (auto e = graph.row_offsets[v]; e < graph.row_offsets[v + 1]; ++e)
      weight += get_side(v) != get_side(graph.neighbors[e]) ? graph.weights[e] / 2 : 0;
  }
  return weight;
}

Graph make_complete_graph(int vertex_count, int left_part_size = 0) {
  std::vector<Edge> edges;
  for (int u = 0; u < (left_part_size > 0 ? left_part_size : vertex_count); ++u) {
    for (int v = std::max(left_part_size, u + 1); v < vertex_count; ++v) edges.push_back({u, v, 1});
  }
  return make_graph(vertex_count, edges);
}

class MaxCutMethodTest : public testing::TestWithParam<SdpMethod> {
 protected:
  static MaxCutResult solve_and_verify(const Graph& graph) {
    const MaxCutResult result =
        solve_to_completion<MaxCutSolver>(graph, SdpOptions{.method = GetParam()}, Communicator::get_self());
    EXPECT_TRUE(result.is_converged);
    EXPECT_LE(result.gap, GetParam() == SdpMethod::entropic ? 1e-2 : 1e-3);
    EXPECT_NEAR(result.cut_weight, compute_cut_weight(graph, [&](std::size_t v) { return result.sides[v]; }),
                1e-12 * result.upper_bound);
    EXPECT_LE(result.hyperplane_cut_weight, result.cut_weight);
    EXPECT_LE(result.cut_weight, result.relaxation_value);
    return result;
  }

  static void expect_optima(const Graph& graph, double expected_relaxation, double expected_cut_weight) {
    const MaxCutResult result = solve_and_verify(graph);
    EXPECT_LE(result.relaxation_value, expected_relaxation * (1 + 1e-14));
    EXPECT_GE(result.upper_bound, expected_relaxation * (1 - 1e-14));
    EXPECT_NEAR(result.cut_weight, expected_cut_weight, 1e-13 * expected_cut_weight);
  }
};

TEST_P(MaxCutMethodTest, BoundsOddCycleOptimumAtAnyWeightScale) {
  for (const int n : {3, 5, 7, 21, 301}) {
    for (const double weight : {1.0, 3e-70, 7e80})
      expect_optima(make_cycle_graph(n, weight), weight * n * (1 + std::cos(std::numbers::pi / n)) / 2,
                    weight * (n - 1));
  }
}

TEST_P(MaxCutMethodTest, BoundsOptimumOfCompleteAndBipartiteGraphs) {
  for (const int n : {4, 9, 40}) expect_optima(make_complete_graph(n), n * n / 4.0, std::floor(n * n / 4.0));
  expect_optima(make_complete_graph(12, 5), 35, 35);
  expect_optima(make_cycle_graph(5000), 5000, 5000);
}

TEST_P(MaxCutMethodTest, SolvesUnfrustratedGraphWithoutIterations) {
  Graph graph = make_random_graph(3000, 6000, 1);
  double positive_weight_sum = 0;
  for (std::size_t v = 0; v < graph.get_vertex_count(); ++v) {
    for (auto e = graph.row_offsets[v]; e < graph.row_offsets[v + 1]; ++e) {
      if ((v % 3 == 0) == (graph.neighbors[e] % 3 == 0)) graph.weights[e] *= -1;
      positive_weight_sum += std::max(graph.weights[e], 0.0) / 2;
    }
  }
  expect_optima(graph, positive_weight_sum, positive_weight_sum);
  EXPECT_EQ(solve_and_verify(graph).iteration_count, 0);
}

TEST_P(MaxCutMethodTest, HandlesDegenerateGraphs) {
  expect_optima(make_graph(0, {}), 0, 0);
  expect_optima(make_graph(4, {{2, 2, 5}}), 0, 0);
  expect_optima(make_cycle_graph(9, -1), 0, 0);
  expect_optima(make_graph(6, {{0, 1, 2}, {1, 2, -3}, {1, 3, 0.5}, {0, 1, 1}}), 3.5, 3.5);
  expect_optima(make_graph(6, {{0, 1, 1}, {1, 2, 1}, {2, 0, 1}, {2, 3, 2}, {3, 4, -1}}), 4.25, 4);
}

TEST_P(MaxCutMethodTest, FindsMaximumCutOfSmallSignedGraphs) {
  for (int seed = 0; seed < 10; ++seed) {
    const Graph graph = make_random_graph(12, 30, seed, true);
    double max_cut_weight = 0;
    for (int mask = 0; mask < 1 << 11; ++mask)
      max_cut_weight =
          std::max(max_cut_weight, compute_cut_weight(graph, [&](std::size_t v) { return mask >> v & 1; }));
    EXPECT_NEAR(solve_and_verify(graph).cut_weight, max_cut_weight, 1e-12);
  }
}

TEST_P(MaxCutMethodTest, CertifiesBoundAtIterationLimit) {
  const Graph graph = make_random_graph(400, 2000, 1);
  const MaxCutResult reference_result =
      solve_to_completion<MaxCutSolver>(graph, SdpOptions{.gap = 1e-6}, Communicator::get_self());
  ASSERT_TRUE(reference_result.is_converged);
  for (const int max_iterations : {1, 3, 24}) {
    const MaxCutResult result = solve_to_completion<MaxCutSolver>(
        graph, SdpOptions{.method = GetParam(), .gap = 1e-6, .max_iterations = max_iterations},
        Communicator::get_self());
    EXPECT_FALSE(result.is_converged);
    EXPECT_EQ(result.iteration_count, max_iterations);
    EXPECT_LE(result.relaxation_value, reference_result.upper_bound);
    EXPECT_GE(result.upper_bound, reference_result.relaxation_value);
    EXPECT_LT(result.gap, max_iterations == 24 ? 0.05 : 1);
  }
}

TEST_P(MaxCutMethodTest, AgreesAcrossInstructionSets) {
  const Graph graph = make_random_graph(1500, 6000, 3, true);
  const MaxCutResult reference_result = solve_and_verify(graph);
  const std::int64_t supported_sets = get_supported_instruction_sets();
  for (std::int64_t enabled_sets = supported_sets; (enabled_sets &= enabled_sets - 1) != 0;) {
    restrict_instruction_sets(enabled_sets);
    const MaxCutResult result = solve_and_verify(graph);
    EXPECT_LE(result.relaxation_value, reference_result.upper_bound) << get_instruction_set_name();
    EXPECT_GE(result.upper_bound, reference_result.relaxation_value) << get_instruction_set_name();
  }
  restrict_instruction_sets(supported_sets);
}

INSTANTIATE_TEST_SUITE_P(MaxCutSolver, MaxCutMethodTest,
                         testing::Values(SdpMethod::automatic, SdpMethod::entropic));

// The triangles give a short breadth-first queue, as in a mesh, so the initial rank is lower than the random
// subgraph requires.
TEST(MaxCutSolver, IncreasesInsufficientRank) {
  RandomStream random{RandomKey(1)};
  std::vector<Edge> edges;
  for (int u = 0; u < 1500; ++u) {
    for (int k = 0; k < 5; ++k) edges.push_back({u, static_cast<int>(random.draw_index(1500)), 1});
  }
  for (int u = 0; u < 90'000; ++u) edges.push_back({1500 + u, 1500 + u / 3 * 3 + (u + 1) % 3, 1e-4});
  EXPECT_TRUE(solve_to_completion<MaxCutSolver>(make_graph(91'500, edges), SdpOptions{.gap = 3e-4},
                                                Communicator::get_self())
                  .is_converged);
}

// Rows whose weights are too small for a single-precision update must still have unit norm.
TEST(MaxCutSolver, ConvergesQuicklyWithWideWeightRange) {
  RandomStream random{RandomKey(1)};
  std::vector<Edge> edges(9000);
  for (Edge& edge : edges) {
    edge = {static_cast<int>(random.draw_index(3000)), static_cast<int>(random.draw_index(3000)),
            std::pow(1e-60, random.draw_uniform())};
  }
  const SdpOptions options{.gap = 1e-5, .max_iterations = 2000};
  EXPECT_LT(solve_to_completion<MaxCutSolver>(make_graph(3000, edges), options, Communicator::get_self())
                .iteration_count,
            500);
}

TEST(MaxCutSolver, RejectsInvalidOptions) {
  for (const SdpOptions& options : {SdpOptions{.gap = 0}, SdpOptions{.gap = std::nan("")},
                                    SdpOptions{.beta = 10}, SdpOptions{.max_iterations = 0}}) {
    EXPECT_THROW(MaxCutSolver(make_cycle_graph(5), options, Communicator::get_self()), InputError);
  }
}

TEST(Graph, CountsSymmetricEdgesOnceAndSumsDuplicates) {
  const Graph symmetric_graph = make_graph(3, {{0, 1, 2}, {1, 0, 2}, {1, 2, 1}, {2, 1, 1}, {1, 1, 9}});
  EXPECT_EQ(symmetric_graph.weights, (std::vector<double>{2, 2, 1, 1}));
  EXPECT_EQ(symmetric_graph.self_loop_count, 1);
  const Graph duplicate_edge_graph = make_graph(3, {{0, 1, 2}, {1, 0, 2}, {1, 2, 1}, {0, 2, 1}, {0, 2, -1}});
  EXPECT_EQ(duplicate_edge_graph.weights, (std::vector<double>{4, 4, 1, 1}));
  EXPECT_EQ(duplicate_edge_graph.duplicate_edge_count, 2);
  EXPECT_THROW(make_graph(2, {{0, 2, 1}}), InputError);
  EXPECT_THROW(make_graph(2, {{0, 1, std::nan("")}}), InputError);
}

TEST(MaxCutSolverMpi, ResultIsIndependentOfRankCountAndRestarts) {
  for (const SdpMethod method : {SdpMethod::automatic, SdpMethod::entropic}) {
    for (const Graph& graph : {make_random_graph(7000, 12'000, 2, true), make_random_graph(5000, 12'000, 3),
                               make_cycle_graph(3), make_graph(2, {{0, 1, 1}})}) {
      const SdpOptions options{.method = method};
      const MaxCutResult serial_result =
          solve_to_completion<MaxCutSolver>(graph, options, Communicator::get_self());
      const MaxCutResult distributed_result =
          solve_with_restarts<MaxCutSolver>(37, graph, options, Communicator::get_world());
      EXPECT_TRUE(distributed_result.is_converged);
      EXPECT_EQ(distributed_result.sides, serial_result.sides);
      EXPECT_EQ(distributed_result.history.objectives, serial_result.history.objectives);
      EXPECT_EQ(distributed_result.history.upper_bounds, serial_result.history.upper_bounds);
    }
  }
}

}  // namespace
}  // namespace jaunt
