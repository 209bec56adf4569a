#include <gtest/gtest.h>

#include <cmath>

#include "core/simd.hpp"
#include "jaunt/error.hpp"
#include "sdp/fixtures.hpp"
#include "sdp/maxcut/cut_crossover.hpp"
#include "sdp/maxcut/maxcut_solver.hpp"
#include "sdp/maxcut/spin_replicas.hpp"

namespace jaunt {
namespace {

DistributedSparseMatrix make_serial_matrix(const Graph& graph) {
  return {graph, order_rows(graph, std::vector<bool>(graph.get_vertex_count(), true), true),
          Communicator::get_self()};
}

double compute_lane_cut_weight(const CsrMatrix& a, std::span<const LaneMask> masks, std::size_t lane) {
  double weight = 0;
  for (std::size_t i = 0; i < masks.size(); ++i) {
    for (auto e = a.row_offsets[i]; e < a.row_offsets[i + 1]; ++e)
      weight += a.weights[e] / 2 * ((masks[i] ^ masks[a.column_indices[e]]) >> lane & 1);
  }
  return weight;
}

// Vertex 0 is adjacent to all others, so its field does not fit in a byte.
Graph make_hub_graph(const std::vector<double>& weight_choices) {
  RandomStream random{RandomKey(4)};
  std::vector<Edge> edges;
  for (int v = 1; v < 600; ++v) {
    for (const int neighbor : {0, v % 599 + 1, (v + 6) % 599 + 1})
      edges.push_back({v, neighbor, weight_choices[random.draw_index(weight_choices.size())]});
  }
  return make_graph(600, edges);
}

TEST(SpinReplicas, MatchScalarCutWeightsAndQuenchToLocalOptima) {
  const std::int64_t supported_sets = get_supported_instruction_sets();
  for (const auto& [weights, has_byte_spins] : std::vector<std::pair<std::vector<double>, bool>>{
           {{1}, true}, {{1, -1}, true}, {{0.25, -0.75, 3.75}, true}, {{1, -0.7}, false}, {{1, 16}, false}}) {
    const DistributedSparseMatrix a = make_serial_matrix(make_hub_graph(weights));
    const SpinSystem system(measure_spin_scale(a), a.get_local_matrix(), nullptr);
    EXPECT_EQ(system.scale.has_byte_spins(), has_byte_spins);
    for (std::int64_t enabled_sets = supported_sets; enabled_sets != 0; enabled_sets &= enabled_sets - 1) {
      restrict_instruction_sets(enabled_sets);
      const std::size_t lane_count = system.scale.get_lane_count();
      RandomStream random{RandomKey(1)};
      std::vector<LaneMask> masks(600);
      for (LaneMask& mask : masks) mask = static_cast<LaneMask>(random.draw_bits() >> (64 - lane_count));
      const auto replicas = make_spin_replicas(system);
      replicas->set_masks(masks);
      EXPECT_EQ(replicas->get_masks(), masks);

      replicas->run_sweeps(100, std::vector<double>(lane_count), 1,
                           RandomPool(RandomKey(2), fill_log_uniform), random);
      masks = replicas->get_masks();
      const std::vector<double> cut_weights = replicas->compute_cut_weights();
      const double first_weight = compute_lane_cut_weight(system.rows, masks, 0);
      for (std::size_t lane = 0; lane < lane_count; ++lane) {
        EXPECT_NEAR((cut_weights[lane] - cut_weights[0]) * system.scale.mean_row_norm,
                    compute_lane_cut_weight(system.rows, masks, lane) - first_weight, 1e-3);
      }
      for (LaneMask& mask : masks) {
        mask ^= 1;
        EXPECT_LE(compute_lane_cut_weight(system.rows, masks, 0), first_weight + 1e-6);
        mask ^= 1;
      }
    }
    restrict_instruction_sets(supported_sets);
  }
}

// Each lane is the perfect cut of an even cycle, except on its own arc. Odd lanes are complemented.
TEST(CutCrossover, CombinesTheBestPartsOfSeveralCuts) {
  const DistributedSparseMatrix a = make_serial_matrix(make_cycle_graph(60));
  std::vector<LaneMask> masks;
  std::vector<std::uint8_t> sides;
  for (const std::int32_t vertex : a.get_row_vertices()) {
    masks.push_back((vertex % 2 == 0 ? 0b01 : 0b10) ^ (vertex / 10 == 1 ? 0b01 : 0) ^
                    (vertex / 10 == 4 ? 0b10 : 0));
    sides.push_back((vertex + (vertex / 10 == 1 || vertex / 10 == 4 ? 1 : 0)) % 2);
  }
  merge_cuts(a.get_local_matrix(), masks, 2, sides);
  EXPECT_EQ(compute_lane_cut_weight(a.get_local_matrix(), std::vector<LaneMask>(std::from_range, sides), 0),
            60);
}

MaxCutResult search_cut(const Graph& graph, const SearchBudget& budget) {
  return solve_to_completion<MaxCutSolver>(graph, SdpOptions(), Communicator::get_self(), 0.0, budget);
}

TEST(CutSearch, ImprovesOnTheDefaultCut) {
  const Graph graph = make_random_graph(12'000, 36'000, 5);
  const MaxCutResult default_result = search_cut(graph, {}), result = search_cut(graph, {.sweeps = 5000});
  EXPECT_EQ(default_result.search_sweep_count, 0);
  EXPECT_EQ(result.search_sweep_count, 5000);
  EXPECT_GT(result.cut_weight, default_result.cut_weight);
  EXPECT_EQ(result.upper_bound, default_result.upper_bound);
}

TEST(CutSearch, SweepCountReproducesTimedSearch) {
  const Graph graph = make_random_graph(1000, 3000, 6);
  const MaxCutResult timed_result = search_cut(graph, {.seconds = 0.05});
  EXPECT_GT(timed_result.search_sweep_count, 0);
  EXPECT_EQ(search_cut(graph, {.sweeps = timed_result.search_sweep_count}).sides, timed_result.sides);
}

TEST(CutSearch, RejectsInvalidBudget) {
  for (const SearchBudget& budget : {SearchBudget{.seconds = -1}, SearchBudget{.seconds = std::nan("")},
                                     SearchBudget{.sweeps = -1}, SearchBudget{.seconds = 1, .sweeps = 1}})
    EXPECT_THROW(budget.validate_ranges(), InputError);
}

// The small graphs have several islands, and the large ones have one island with distributed rows.
TEST(CutSearchMpi, ResultIsIndependentOfRankCountAndRestartsSlow) {
  for (const auto& [graph, sweep_count] : {std::pair(make_random_graph(600, 2500, 7), 70'000),
                                           std::pair(make_random_graph(600, 2500, 8, true), 4000),
                                           std::pair(make_random_graph(50'000, 140'000, 9), 500),
                                           std::pair(make_random_graph(50'000, 140'000, 10, true), 100)}) {
    const SdpOptions options{.gap = 0.1};
    const SearchBudget budget{.sweeps = sweep_count};
    const MaxCutResult expected = solve_to_completion<MaxCutSolver>(graph, options, Communicator::get_self(),
                                                                    0.0, budget),
                       result = solve_with_restarts<MaxCutSolver>(19, graph, options,
                                                                  Communicator::get_world(), 0.0, budget);
    EXPECT_EQ(result.sides, expected.sides);
    EXPECT_EQ(result.cut_weight, expected.cut_weight);
  }
}

}  // namespace
}  // namespace jaunt
