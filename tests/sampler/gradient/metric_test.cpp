#include <gtest/gtest.h>

#include <Eigen/LU>
#include <cmath>

#include "core/random.hpp"
#include "sampler/gradient/draw_window.hpp"
#include "sampler/gradient/metric_fit.hpp"

namespace jaunt::testing {
namespace {

using MetricProduct = void (LowRankMetric::*)(MatrixView<const double>, MatrixView<double>) const;

Eigen::MatrixXd expand_product(const LowRankMetric& metric, MetricProduct apply_product) {
  const auto d = static_cast<int>(metric.get_scales().size());
  PaddedMatrix<double> identity(d, d);
  for (int r = 0; r < d; ++r) identity[r][r] = 1;
  (metric.*apply_product)(identity, identity);
  return copy_to_eigen_matrix(identity);
}

Eigen::MatrixXd draw_normal_matrix(Eigen::Index row_count, Eigen::Index column_count, std::uint64_t seed) {
  RandomStream random{RandomKey(seed)};
  Eigen::MatrixXd matrix(row_count, column_count);
  for (double& value : matrix.reshaped()) value = random.draw_normal();
  return matrix;
}

// Draws from the Gaussian with covariance `factor` times its transpose.
CenteredDraws draw_gaussian_with_gradients(const Eigen::MatrixXd& factor, Eigen::Index draw_count) {
  const Eigen::MatrixXd normals = draw_normal_matrix(factor.rows(), draw_count, 2);
  return {factor * normals, -factor.inverse().transpose() * normals};
}

TEST(LowRankMetric, ProductsAreConsistentWithTheGaussianCovariance) {
  constexpr int kDimension = 7;  // Not a multiple of the kernel's block of 4 rows.
  const Eigen::MatrixXd factor =
      Eigen::MatrixXd(draw_normal_matrix(kDimension, kDimension, 1).triangularView<Eigen::StrictlyLower>()) +
      2 * Eigen::MatrixXd::Identity(kDimension, kDimension);
  const Gaussian gaussian(std::vector(kDimension, 0.0), {factor.data(), factor.data() + factor.size()});
  const LowRankMetric metric(gaussian);
  const Eigen::MatrixXd covariance = factor * factor.transpose(),
                        root = expand_product(metric, &LowRankMetric::unwhiten_displacements),
                        inverse_root = expand_product(metric, &LowRankMetric::whiten_displacements);
  EXPECT_TRUE(expand_product(metric, &LowRankMetric::multiply_covariance).isApprox(covariance, 1e-10));
  EXPECT_TRUE((expand_product(metric, &LowRankMetric::multiply_precision) * covariance).isIdentity(1e-10));
  EXPECT_TRUE((root * root.transpose()).isApprox(covariance, 1e-10));
  EXPECT_TRUE((inverse_root * root).isIdentity(1e-10));
  EXPECT_TRUE(
      expand_product(metric, &LowRankMetric::unwhiten_momenta).isApprox(inverse_root.transpose(), 1e-10));
  EXPECT_NEAR(metric.get_log_determinant(), kDimension * std::log(2), 1e-10);
}

TEST(MetricFit, RecoversIndependentScalesExactlyFromFewDraws) {
  const Eigen::VectorXd scales = Eigen::VectorXd::LinSpaced(40, -9, 9).array().exp();
  const LowRankMetric metric =
      fit_metric(draw_gaussian_with_gradients(scales.asDiagonal(), 30), std::vector(40, 1.0), 1e4);
  EXPECT_EQ(metric.get_rank(), 0);
  for (int r = 0; r < 40; ++r) EXPECT_NEAR(metric.get_scales()[r] / scales[r], 1, 1e-10);
}

// The first dimension is fitted in the whole space, and the second in a subspace.
TEST(MetricFit, WhitensAWideAndANarrowDirection) {
  for (const int d : {20, 270}) {
    const Eigen::VectorXd wide = Eigen::VectorXd::Ones(d).normalized();
    Eigen::VectorXd narrow = wide;
    narrow.tail(d / 2) *= -1;
    const Eigen::MatrixXd factor =
        Eigen::MatrixXd::Identity(d, d) + 29 * wide * wide.transpose() - 0.97 * narrow * narrow.transpose();
    const LowRankMetric metric =
        fit_metric(draw_gaussian_with_gradients(factor, 600), std::vector(d, 1.0), 4);
    const Eigen::MatrixXd whitened_factor =
        expand_product(metric, &LowRankMetric::whiten_displacements) * factor;
    // Before the correction, the standard deviations in these directions differ by a factor of 1000.
    for (const Eigen::VectorXd& direction : {wide, narrow})
      EXPECT_NEAR(std::log((whitened_factor * direction).norm()), 0, std::log(2)) << d;
  }
}

TEST(MetricFit, IgnoresAnExtremeGradient) {
  CenteredDraws draws = draw_gaussian_with_gradients(Eigen::MatrixXd::Identity(5, 5), 500);
  draws.gradients(0, 0) = 1e140;
  EXPECT_NEAR(fit_metric_scales(draws, std::vector(5, 1.0), 4)[0], 1, 0.2);
}

TEST(MetricFit, UsesTheSpreadWhereTheGradientIsConstantAndThePreviousScaleWhereNothingMoved) {
  CenteredDraws draws{Eigen::MatrixXd::Zero(2, 100), Eigen::MatrixXd::Zero(2, 100)};
  draws.positions.row(0).setConstant(3);
  const std::vector<double> scales = fit_metric_scales(draws, std::vector{1.0, 0.5}, 4);
  EXPECT_DOUBLE_EQ(scales[0], 6);
  EXPECT_DOUBLE_EQ(scales[1], 0.5);
}

}  // namespace
}  // namespace jaunt::testing
