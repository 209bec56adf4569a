#include "optimize/bfgs.hpp"

#include <gtest/gtest.h>

#include "core/byte_archive.hpp"
#include "optimize/function_evaluator.hpp"

namespace jaunt {
namespace {

using Eigen::VectorXd;

OptimizerState run_optimizer(OptimizerStart start, FunctionEvaluator& evaluator) {
  OptimizerState state;
  run_task(maximize_function(std::move(start), state), std::ref(evaluator));
  return state;
}

// Whether a run stalls on the ridge depends on rounding errors, so one start would prove little.
TEST(Bfgs, ConvergesOnThinObliqueRidgeFromManyStarts) {
  for (const auto& [dimension, min_width] : {std::pair(3, 1e-4), std::pair(8, 1e-5), std::pair(8, 1e-7)}) {
    const ObliqueGaussian gaussian(dimension, min_width);
    FunctionEvaluator evaluator{gaussian};
    RandomStream random(RandomKey(3));
    int converged_count = 0;
    for (int i = 0; i < 40; ++i) {
      VectorXd point(dimension);
      for (double& value : point) value = random.draw_normal();
      const OptimizerState state = run_optimizer({point}, evaluator);
      converged_count += state.has_converged && gaussian(state.point) > -0.1 ? 1 : 0;
    }
    // Under 1% of the starts stall, so the false-alarm rate is 2e-3 at most. Without the test for a hidden
    // ridge, 70% do.
    EXPECT_GE(converged_count, 37) << dimension << " " << min_width;
  }
}

TEST(Bfgs, UsesModelGradientInPlaceOfDifferences) {
  const ObliqueGaussian gaussian(30, 1e-3);
  FunctionEvaluator by_differences{gaussian},
      by_gradient{gaussian, [&](const VectorXd& x) { return gaussian.compute_gradient(x); }};
  EXPECT_GT(run_optimizer({VectorXd::Ones(30)}, by_differences).value, -0.1);
  EXPECT_GT(run_optimizer({.point = VectorXd::Ones(30), .has_gradient = true}, by_gradient).value, -0.1);
  EXPECT_LT(2 * by_gradient.point_count, by_differences.point_count);
}

TEST(Bfgs, ConvergesDespiteNoise) {
  const ObliqueGaussian gaussian(6, 1e-2);
  for (const double noise : {1e-6, 1e-4, 1e-2}) {
    FunctionEvaluator evaluator{add_noise(gaussian, noise)};
    const OptimizerState state = run_optimizer({VectorXd::Ones(6)}, evaluator);
    EXPECT_GT(gaussian(state.point), -1) << noise;
    EXPECT_NEAR(std::log10(state.noise), std::log10(noise), 1.3);
  }
}

TEST(Bfgs, EndsOutsideSupportAfterOneRequest) {
  FunctionEvaluator evaluator{[](const VectorXd&) { return -kInfinity; }};
  EXPECT_EQ(run_optimizer({VectorXd::Ones(3)}, evaluator).value, -kInfinity);
  EXPECT_EQ(evaluator.request_count, 1);
}

TEST(Task, MergedOptimizersMatchSeparateOnesInFewerRequests) {
  const ObliqueGaussian gaussian(4, 1e-3);
  FunctionEvaluator separate{gaussian, [&](const VectorXd& x) { return gaussian.compute_gradient(x); }},
      merged = separate;
  std::vector<OptimizerState> states(6), expected;
  std::vector<Task> tasks;
  Eigen::Index max_request_count = 0;
  for (int i = 0; i < 6; ++i) {
    const OptimizerStart start{.point = VectorXd::Constant(4, 0.3 * i - 1), .has_gradient = i % 2 == 0};
    separate.request_count = 0;
    expected.push_back(run_optimizer(start, separate));
    max_request_count = std::max(max_request_count, separate.request_count);
    tasks.push_back(maximize_function(start, states[i]));
  }
  run_task(merge_tasks(std::move(tasks)), std::ref(merged));
  for (int i = 0; i < 6; ++i) EXPECT_TRUE(states[i].point == expected[i].point) << i;
  EXPECT_EQ(merged.point_count, separate.point_count);
  EXPECT_EQ(merged.request_count, max_request_count);
}

TEST(Task, ResumesFromEveryRequestWithoutRepeatingOne) {
  using ResumableOptimizer = ResumableTask<OptimizerStart, OptimizerState, maximize_function>;
  FunctionEvaluator uninterrupted{ObliqueGaussian(3, 1e-3)}, resumed = uninterrupted;
  const OptimizerState expected = run_optimizer({VectorXd::Ones(3)}, uninterrupted);
  ResumableOptimizer task({VectorXd::Ones(3)});
  while (!task.is_finished()) {
    resumed(task.get_request());
    task.resume();
    std::string bytes;
    ByteArchive output_archive(&bytes);
    task.serialize(output_archive);
    task = {};
    ByteArchive input_archive(bytes);
    task.serialize(input_archive);
  }
  EXPECT_TRUE(task.get_output().point == expected.point);
  EXPECT_EQ(resumed.point_count, uninterrupted.point_count);
}

}  // namespace
}  // namespace jaunt
