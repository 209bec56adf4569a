#include "sdp/maxcut/low_rank_factor.hpp"

#include <gtest/gtest.h>

#include "core/simd.hpp"
#include "sdp/fixtures.hpp"
#include "sdp/maxcut/peeling.hpp"

namespace jaunt {
namespace {

void expect_fixed_point_sweeps_match_float(const DistributedSparseMatrix& a, std::size_t column_count) {
  LowRankFactor float_factor(a), fixed_point_factor(a);
  float_factor.increase_rank(column_count, RandomKey(1));
  fixed_point_factor.increase_rank(column_count, RandomKey(1));
  for (int sweep = 0; sweep < 20; ++sweep) {
    const LowRankFactor::SweepResult expected = float_factor.run_sweep(1.7),
                                     actual = fixed_point_factor.run_fixed_point_sweep(1.7);
    ASSERT_GT(actual.quantization_noise, 0);
    ASSERT_NEAR(actual.inner_product, expected.inner_product, 2e-4 * std::abs(expected.inner_product));
    ASSERT_NEAR(actual.potential_decrease, expected.potential_decrease,
                0.02 * expected.potential_decrease + 1e-5 * std::abs(expected.inner_product));
  }
}

TEST(LowRankFactor, FixedPointSweepsMatchFloatOnEveryInstructionSet) {
  const std::int64_t supported_sets = get_supported_instruction_sets();
  for (const bool has_normal_weights : {false, true}) {
    const Graph graph = make_random_graph(700, 3000, 1, has_normal_weights);
    const DistributedSparseMatrix a(graph, order_rows(graph, peel_graph(graph).is_in_core, true),
                                    Communicator::get_self());
    for (std::int64_t enabled_sets = supported_sets; enabled_sets != 0; enabled_sets &= enabled_sets - 1) {
      restrict_instruction_sets(enabled_sets);
      SCOPED_TRACE(get_instruction_set_name());
      for (const std::size_t column_count : {32, 128}) expect_fixed_point_sweeps_match_float(a, column_count);
    }
  }
  restrict_instruction_sets(supported_sets);
}

}  // namespace
}  // namespace jaunt
