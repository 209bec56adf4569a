#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "sdp/fixtures.hpp"
#include "sdp/general/interior_point/block_program.hpp"
#include "sdp/general/low_rank/slack_certificate.hpp"
#include "sdp/general/program_solver.hpp"
#include "sdp/general/programs.hpp"

namespace jaunt {
namespace {

ProgramOptions make_primal_dual_options(SdpMethod method, double gap = 1e-5) {
  ProgramOptions options;
  options.method = method;
  options.gap = gap;
  options.requires_solution = true;
  return options;
}

SemidefiniteProgram::RankOneTerm make_all_ones_term(int matrix_index, int size) {
  SemidefiniteProgram::RankOneTerm term{matrix_index, 1, std::vector<std::int32_t>(size),
                                        std::vector(size, 1.0)};
  std::iota(term.rows.begin(), term.rows.end(), 0);
  return term;
}

// The minimum bisection of a hypercube cuts half as many edges as it has vertices, and the relaxation is
// exact.
SemidefiniteProgram make_hypercube_bisection(int dimension) {
  const int size = 1 << dimension;
  SemidefiniteProgram program{static_cast<std::size_t>(size), std::vector(size + 1, 1.0), {}};
  program.right_hand_sides.back() = 0;
  program.rank_one_terms.push_back(make_all_ones_term(size + 1, size));
  for (int i = 0; i < size; ++i) {
    program.entries.insert(program.entries.end(), {{0, i, i, -dimension / 4.0}, {i + 1, i, i, 1}});
    for (int bit = 0; bit < dimension; ++bit) program.entries.push_back({0, i, i ^ (1 << bit), 1 / 8.0});
  }
  return program;
}

class PrimalDualTest : public testing::TestWithParam<SdpMethod> {
 protected:
  static ProgramResult solve_program(const SemidefiniteProgram& program) {
    return solve_to_completion<ProgramSolver>(program, make_primal_dual_options(GetParam()),
                                              Communicator::get_self());
  }
  static ProgramResult expect_optimum(const SemidefiniteProgram& program, double optimum) {
    ProgramResult result = solve_program(program);
    EXPECT_TRUE(result.is_converged);
    EXPECT_NEAR(result.objective, optimum, 1.1e-5 * std::max(std::abs(optimum), 1e-30));
    EXPECT_GE(result.upper_bound, optimum);
    return result;
  }
};

TEST_P(PrimalDualTest, BoundsClosedFormOptima) {
  for (const auto& [program, optimum] :
       {std::pair(make_lovasz_theta_program(31), compute_odd_cycle_theta(31)),
        {make_triangle_program(20), 60},
        {make_hypercube_bisection(5), -16}})
    EXPECT_LE(expect_optimum(program, optimum).upper_bound, optimum + 2e-5 * std::abs(optimum));
}

// With Y_12 = 1, the minimum of Y_11 + 4 Y_22 is 4. Row 2 is a linear variable with 3 Y_33 = 6, and row 3 is
// unused.
TEST_P(PrimalDualTest, NeedsNoTraceInAnyUnits) {
  for (const double scale : {1e-12, 1.0, 1e12}) {
    const SemidefiniteProgram program{
        4, {2, 6}, {{0, 0, 0, -scale}, {0, 1, 1, -4 * scale}, {0, 2, 2, -scale}, {1, 0, 1, 1}, {2, 2, 2, 3}}};
    const ProgramSolution solution = expect_optimum(program, -6 * scale).solution.value_or(ProgramSolution());
    ASSERT_EQ(solution.factor.size(), 4 * solution.column_count);
    EXPECT_NEAR(solution.multipliers[0] / scale, -2, 1e-3);
    const double* first_row = solution.factor.data();
    EXPECT_NEAR(std::inner_product(first_row, first_row + solution.column_count, first_row, 0.0), 2, 2e-2);
  }
}

TEST_P(PrimalDualTest, AcceptsRedundantConstraintsAndNoObjective) {
  SemidefiniteProgram program{2, {1, 2, 0}, {{1, 0, 0, 1}, {1, 1, 1, 1}, {2, 0, 0, 2}, {2, 1, 1, 2}}};
  expect_optimum(program, 0);
  program.entries.push_back({0, 0, 1, 1});
  expect_optimum(program, 1);
  EXPECT_TRUE(solve_program({2, {}, {{0, 0, 0, -1}, {0, 1, 1, -1}}}).is_converged);
}

TEST_P(PrimalDualTest, NamesInfeasibleAndUnboundedPrograms) {
  for (const SemidefiniteProgram& program :
       {SemidefiniteProgram{2, {1, 1, 3}, {{0, 0, 0, 1}, {1, 0, 0, 1}, {2, 1, 1, 1}, {3, 0, 1, 1}}},
        {2, {1, 1, 1.5}, {{0, 0, 1, 1}, {1, 0, 0, 1}, {2, 1, 1, 1}, {3, 1, 1, 1}}},
        {1, {1, 1}, {{0, 0, 0, 1}, {1, 0, 0, 1}}}}) {
    const ProgramResult result = solve_program(program);
    EXPECT_FALSE(result.is_converged);
    EXPECT_EQ(result.defect, ProgramDefect::infeasible);
  }
  const ProgramResult result = solve_program({2, {1}, {{0, 0, 1, 1}, {0, 1, 1, 1}, {1, 0, 0, 1}}});
  EXPECT_EQ(result.defect, ProgramDefect::unbounded);
  EXPECT_TRUE(std::isinf(result.upper_bound));
}

TEST_P(PrimalDualTest, BoundHoldsAtTheIterationLimit) {
  ProgramOptions options = make_primal_dual_options(GetParam());
  options.max_iterations = 5;
  const ProgramResult result =
      solve_to_completion<ProgramSolver>(make_lovasz_theta_program(31), options, Communicator::get_self());
  EXPECT_FALSE(result.is_converged);
  EXPECT_TRUE(std::isfinite(result.upper_bound));
  EXPECT_GE(result.upper_bound, compute_odd_cycle_theta(31));
}

INSTANTIATE_TEST_SUITE_P(SemidefiniteProgram, PrimalDualTest,
                         testing::Values(SdpMethod::interior_point, SdpMethod::low_rank));

// Y_11 = 1e-4 and Y_12 = 1 need Y_22 = 1e4, with a multiplier of 1e8. A point that violates the first
// constraint by 1e-4 has half that objective.
TEST(PrimalDualAlgorithm, SmallResidualWithLargeMultiplierIsNotConverged) {
  const SemidefiniteProgram program{2, {1e-4, 2}, {{0, 1, 1, -1}, {1, 0, 0, 1}, {2, 0, 1, 1}}};
  for (const SdpMethod method : {SdpMethod::automatic, SdpMethod::low_rank}) {
    const ProgramResult result = solve_to_completion<ProgramSolver>(
        program, make_primal_dual_options(method, 1e-3), Communicator::get_self());
    EXPECT_TRUE(result.is_converged || method == SdpMethod::low_rank);
    EXPECT_TRUE(!result.is_converged || std::abs(result.objective + 1e4) < 20);
  }
}

// The minimum eigenvalue of t I - 1 1' is t - size, and that of 1 1' + t I is t.
TEST(SlackCertificates, DistinguishNearlySingularMatrices) {
  constexpr int kSize = 40;
  SemidefiniteProgram program{kSize, {1}, {}, {make_all_ones_term(0, kSize)}};
  for (int i = 0; i < kSize; ++i) program.entries.push_back({1, i, i, 1});
  const BlockProgram blocks(program);
  const ConstraintOperator constraints(program, SvecPattern(program), Communicator::get_self());
  SlackCertificate certificate(constraints, RandomKey(1));
  for (const double margin : {-1e-7, 0.0, 1e-7}) {
    for (const Eigen::Vector2d& coefficients :
         {Eigen::Vector2d(-1, kSize + margin), Eigen::Vector2d(1, margin)}) {
      EXPECT_EQ(blocks.prove_definite(coefficients), margin > 0);
      certificate.start_test(coefficients, 0, 100);
      while (certificate.get_status() == SlackCertificate::Status::running) certificate.step();
      EXPECT_EQ(certificate.get_status() == SlackCertificate::Status::definite, margin > 0);
    }
  }
}

TEST(PrimalDualAlgorithmMpi, ResultIsIndependentOfRankCountAndRestarts) {
  for (const auto& [program, method, restart_interval] :
       {std::tuple(make_hypercube_bisection(12), SdpMethod::low_rank, 37),
        {make_lovasz_theta_program(21), SdpMethod::low_rank, 11},
        {make_lovasz_theta_program(141), SdpMethod::interior_point, 2}}) {
    const ProgramOptions options = make_primal_dual_options(method, 1e-2);
    const ProgramResult expected =
        solve_to_completion<ProgramSolver>(program, options, Communicator::get_self());
    const ProgramResult actual =
        solve_with_restarts<ProgramSolver>(restart_interval, program, options, Communicator::get_world());
    EXPECT_TRUE(expected.is_converged);
    EXPECT_EQ(actual.history.objectives, expected.history.objectives);
    EXPECT_EQ(actual.history.upper_bounds, expected.history.upper_bounds);
    EXPECT_TRUE(actual.solution && expected.solution &&
                actual.solution->factor == expected.solution->factor &&
                actual.solution->multipliers == expected.solution->multipliers);
  }
}

}  // namespace
}  // namespace jaunt
