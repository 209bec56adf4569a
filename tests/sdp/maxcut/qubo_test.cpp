#include "sdp/maxcut/qubo.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "jaunt/error.hpp"
#include "sdp/fixtures.hpp"

namespace jaunt {
namespace {

QuboResult solve_qubo_entries(std::size_t variable_count, const std::vector<Edge>& entries) {
  return solve_to_completion<QuboSolver>(convert_qubo_to_graph(variable_count, entries), MaxCutOptions(),
                                         Communicator::get_self());
}

double evaluate_qubo(const std::vector<Edge>& entries, const auto& get_value) {
  double sum = 0;
  for (const auto& [row, column, value] : entries) sum += value * get_value(row) * get_value(column);
  return sum;
}

// The entries are asymmetric and repeated. Some problems have a penalty that is a million times the costs.
TEST(Qubo, MatchesExhaustiveSearch) {
  constexpr int kVariableCount = 12;
  for (int seed = 0; seed < 20; ++seed) {
    RandomStream random{RandomKey(seed)};
    std::vector<Edge> entries(5 + 4 * seed);
    for (Edge& entry : entries) {
      entry = {static_cast<int>(random.draw_index(kVariableCount)),
               static_cast<int>(random.draw_index(kVariableCount)),
               seed % 2 == 0 ? random.draw_normal() : std::round(2 * random.draw_normal())};
    }
    if (seed % 3 == 0) entries.insert(entries.end(), {{0, 1, 1e6}, {2, 1, 1e6}, {0, 2, 1e6}});
    double minimum = 0;
    for (int mask = 0; mask < 1 << kVariableCount; ++mask)
      minimum = std::min(minimum, evaluate_qubo(entries, [&](int i) { return mask >> i & 1; }));
    const QuboResult result = solve_qubo_entries(kVariableCount, entries);
    EXPECT_TRUE(result.is_converged) << seed;
    EXPECT_NEAR(result.objective, minimum, 1e-8) << seed;
    EXPECT_NEAR(evaluate_qubo(entries, [&](int i) { return result.x[i]; }), minimum, 1e-8) << seed;
    EXPECT_LE(result.lower_bound, minimum + 1e-14) << seed;
  }
}

// Choosing one of 40 items from each of 30 groups costs far less than a row norm, which the penalties set.
TEST(Qubo, ChoosesTheCheapestItemOfEachGroup) {
  constexpr int kGroupCount = 30, kGroupSize = 40;
  constexpr double kPenalty = 1.2;
  RandomStream random{RandomKey(1)};
  std::vector<Edge> entries;
  double minimum = 0;
  for (int first = 0; first < kGroupCount * kGroupSize; first += kGroupSize) {
    double min_cost = 1;
    for (int i = first; i < first + kGroupSize; ++i) {
      const double cost = random.draw_uniform();
      min_cost = std::min(min_cost, cost);
      entries.push_back({i, i, cost - kPenalty});
      for (int j = first; j < i; ++j) entries.push_back({i, j, 2 * kPenalty});
    }
    minimum += min_cost - kPenalty;
  }
  EXPECT_NEAR(solve_qubo_entries(std::size_t{kGroupCount} * kGroupSize, entries).objective, minimum,
              0.002 * -minimum);
}

TEST(Qubo, SolvesDiagonalAndEmptyProblemsExactly) {
  const QuboResult result = solve_qubo_entries(3, {{0, 0, -2}, {1, 1, 5}, {2, 2, -0.5}});
  EXPECT_EQ(result.x, (std::vector<std::uint8_t>{1, 0, 1}));
  EXPECT_EQ(result.objective, -2.5);
  EXPECT_EQ(result.lower_bound, -2.5);
  EXPECT_EQ(solve_qubo_entries(0, {}).objective, 0);
}

// The weight between x_0 and the reference vertex rounds to -5e16, which loses the term -x_0.
TEST(Qubo, BoundAllowsForRoundedWeights) {
  EXPECT_LE(solve_qubo_entries(2, {{0, 0, -1}, {0, 1, 1e17}}).lower_bound, -1);
}

TEST(Qubo, RejectsInvalidEntries) {
  EXPECT_THROW(convert_qubo_to_graph(2, {{0, 2, 1}}), InputError);
  EXPECT_THROW(convert_qubo_to_graph(2, {{1, 1, std::nan("")}}), InputError);
}

}  // namespace
}  // namespace jaunt
