#include <gtest/gtest.h>

#include <cmath>

#include "jaunt/error.hpp"
#include "sdp/fixtures.hpp"
#include "sdp/general/program_solver.hpp"
#include "sdp/general/programs.hpp"

namespace jaunt {
namespace {

ProgramOptions make_options(std::size_t max_dense_row_count, std::optional<double> trace_limit = {}) {
  return {{SdpMethod::entropic}, trace_limit, max_dense_row_count};
}

std::string capture_input_error(const SemidefiniteProgram& program, const ProgramOptions& options) {
  try {
    solve_to_completion<ProgramSolver>(program, options, Communicator::get_self());
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

class DualSolverTest : public testing::TestWithParam<std::size_t> {
 protected:
  static ProgramResult expect_optimum(const SemidefiniteProgram& program, double optimum,
                                      std::optional<double> trace_limit = {}) {
    const ProgramResult result = solve_to_completion<ProgramSolver>(
        program, make_options(GetParam(), trace_limit), Communicator::get_self());
    EXPECT_TRUE(result.is_converged);
    EXPECT_FALSE(result.is_feasible);
    EXPECT_GE(result.upper_bound, optimum);
    EXPECT_LE(result.upper_bound, optimum + 0.01 * std::abs(optimum));
    return result;
  }
};

TEST_P(DualSolverTest, BoundsClosedFormOptimaWithinGap) {
  for (const int n : {5, 31}) expect_optimum(make_lovasz_theta_program(n), compute_odd_cycle_theta(n));
  expect_optimum(make_triangle_program(20), 60);
}

// With Y_12 = 1, the minimum of Y_11 + 4 Y_22 is 4, at a trace of 2.5. At a trace of 2.125 it is about 4.235.
TEST_P(DualSolverTest, RequiresTraceLimitAndReportsWhenActive) {
  const SemidefiniteProgram program{2, {2}, {{0, 0, 0, -1}, {0, 1, 1, -4}, {1, 0, 1, 1}}};
  EXPECT_NE(capture_input_error(program, make_options(GetParam())).find("no known trace"), std::string::npos);
  EXPECT_FALSE(expect_optimum(program, -4, 10).is_trace_limit_reached);
  EXPECT_TRUE(expect_optimum(program, -(2.125 + 1.5 * (2.125 - std::sqrt(2.125 * 2.125 - 4))), 2.125)
                  .is_trace_limit_reached);
}

TEST_P(DualSolverTest, ReportsInfeasibleProblem) {
  const SemidefiniteProgram off_diagonal_too_large{
      2, {1, 1, 3}, {{0, 0, 0, 1}, {1, 0, 0, 1}, {2, 1, 1, 1}, {3, 0, 1, 1}}};
  const SemidefiniteProgram contradictory{
      2, {1, 1, 1.5}, {{0, 0, 1, 1}, {1, 0, 0, 1}, {2, 1, 1, 1}, {3, 1, 1, 1}}};
  const SemidefiniteProgram negative_diagonal{2, {1, -1}, {{0, 0, 1, 1}, {1, 0, 0, 1}, {2, 1, 1, 1}}};
  for (const SemidefiniteProgram& program : {off_diagonal_too_large, contradictory, negative_diagonal}) {
    EXPECT_NE(capture_input_error(program, make_options(GetParam())).find("is infeasible"),
              std::string::npos);
  }
}

INSTANTIATE_TEST_SUITE_P(SemidefiniteProgram, DualSolverTest, testing::Values(0, 300));

// 2 Y_11 + Y_33 = 8 and -Y_22 = -9 allow Y_12 = 6. If the slack variable contributes more to the objective
// than its coupled row, there is no MaxCutForm.
TEST(SemidefiniteProgram, ConvertsScaledDiagonalWithSlackToMaxCut) {
  SemidefiniteProgram program{
      3, {8, -9}, {{0, 0, 1, 1}, {0, 1, 1, -2}, {1, 0, 0, 2}, {1, 2, 2, 1}, {2, 1, 1, -1}}};
  const ProgramResult result =
      solve_to_completion<ProgramSolver>(program, ProgramOptions(), Communicator::get_self());
  EXPECT_TRUE(result.is_feasible);
  EXPECT_DOUBLE_EQ(result.objective, -6);
  EXPECT_DOUBLE_EQ(result.upper_bound, -6);
  program.entries.push_back({0, 2, 2, 5});
  program.canonicalize_entries();
  EXPECT_FALSE(convert_to_max_cut(program));
}

TEST(ProgramSolverMpi, ResultIsIndependentOfRankCountAndRestarts) {
  ProgramOptions options = make_options(300);
  options.max_iterations = 120;
  for (const SemidefiniteProgram& program : {make_triangle_program(1500), make_lovasz_theta_program(9)}) {
    const ProgramResult serial_result =
        solve_to_completion<ProgramSolver>(program, options, Communicator::get_self());
    const ProgramResult distributed_result = solve_with_restarts<ProgramSolver>(
        program.row_count > 9 ? 7 : 1, program, options, Communicator::get_world());
    EXPECT_GE(serial_result.history.objectives.size(), 2);
    EXPECT_EQ(distributed_result.history.objectives, serial_result.history.objectives);
    EXPECT_EQ(distributed_result.history.upper_bounds, serial_result.history.upper_bounds);
  }
}

}  // namespace
}  // namespace jaunt
