#include "optimize/laplace_approximation.hpp"

#include <gtest/gtest.h>

#include "optimize/function_evaluator.hpp"

namespace jaunt {
namespace {

LaplaceApproximation run_laplace_fit(LaplaceStart start, FunctionEvaluator& evaluator) {
  LaplaceApproximation result;
  run_task(fit_laplace_approximation(std::move(start), result), std::ref(evaluator));
  return result;
}

Gaussian make_isotropic_guess(const Eigen::VectorXd& center) {
  return Gaussian::make_diagonal({center.begin(), center.end()}, std::vector(center.size(), 0.05));
}

TEST(LaplaceFit, RecoversVolumeOfThinRidgeWithAndWithoutGradient) {
  const ObliqueGaussian gaussian(12, 1e-6);
  FunctionEvaluator by_differences{gaussian},
      by_gradient{gaussian, [&](const Eigen::VectorXd& x) { return gaussian.compute_gradient(x); }};
  for (FunctionEvaluator* evaluator : {&by_differences, &by_gradient}) {
    const LaplaceApproximation fit =
        run_laplace_fit({make_isotropic_guess(gaussian.center), evaluator == &by_gradient}, *evaluator);
    EXPECT_TRUE(fit.is_regular);
    EXPECT_NEAR(fit.gaussian.get_log_det_cholesky(), gaussian.log_det_cholesky, 1e-3);
  }
  EXPECT_LT(by_gradient.point_count, by_differences.point_count);
}

TEST(LaplaceFit, AdaptsStepToNoise) {
  const ObliqueGaussian gaussian(6, 1e-2);
  for (const double noise : {1e-6, 1e-4, 1e-2}) {
    FunctionEvaluator evaluator{add_noise(gaussian, noise)};
    EXPECT_NEAR(
        run_laplace_fit({make_isotropic_guess(gaussian.center)}, evaluator).gaussian.get_log_det_cholesky(),
        gaussian.log_det_cholesky, 0.5)
        << noise;
  }
}

TEST(LaplaceFit, ReusesOnlyCorrectGaussian) {
  const ObliqueGaussian gaussian(20, 1e-2);
  FunctionEvaluator first{gaussian}, second = first;
  const LaplaceApproximation fit =
      run_laplace_fit({.gaussian = make_isotropic_guess(gaussian.center), .may_be_final = true}, first);
  EXPECT_NEAR(fit.gaussian.get_log_det_cholesky(), gaussian.log_det_cholesky, 1e-3);
  EXPECT_TRUE(run_laplace_fit({.gaussian = fit.gaussian, .may_be_final = true}, second).is_regular);
  EXPECT_LE(second.point_count, 3 * 20);
}

TEST(LaplaceFit, LimitsConstantDirectionAndAvoidsBoundary) {
  FunctionEvaluator evaluator{[](const Eigen::VectorXd& x) { return x[0] < 0 ? -kInfinity : -x[0] / 0.01; }};
  const LaplaceApproximation fit = run_laplace_fit(
      {.gaussian = make_isotropic_guess(Eigen::Vector2d(1e-9, 0)), .max_width = 2}, evaluator);
  EXPECT_FALSE(fit.is_regular);
  EXPECT_GT(fit.gaussian.get_mean()[0], 1e-4);
  EXPECT_NEAR(std::log(fit.gaussian.get_marginal_sd(0) / 0.01), 0, 1.7);
  EXPECT_NEAR(fit.gaussian.get_marginal_sd(1), 2, 1e-6);
}

}  // namespace
}  // namespace jaunt
