#include "sampler/gradient/metric_fit.hpp"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <utility>

#include "proposal/gaussian/gaussian_algebra.hpp"

namespace jaunt {
namespace {

// Up to this dimension, the correction is fitted in the whole space.
constexpr Eigen::Index kMaxDenseMetricDimension = 256;
// The singular vectors taken from each of the positions and the gradients. The second limit bounds the cost
// of a fit in many dimensions.
constexpr Eigen::Index kMaxSingularVectorCount = 48, kMinSingularVectorCount = 8,
                       kMaxSubspaceElementCount = 100'000;
constexpr Eigen::Index kMinDrawsPerSubspaceDimension = 3, kHeldOutDivisor = 4;
// An eigenvalue within this factor of 1 gains less than its share of the products costs.
constexpr double kMinEigenvalueRatio = 1.5;
constexpr double kMaxColumnNormRatio = 3;  // Over the median norm.

// Scaling a position and its gradient by the same factor preserves the linear relation of a Gaussian.
void shorten_outlying_columns(CenteredDraws& draws, const Eigen::VectorXd& scales) {
  std::vector<double> norms;
  norms.reserve(draws.positions.cols());
  for (Eigen::Index i = 0; i < draws.positions.cols(); ++i) {
    norms.push_back(std::hypot(draws.positions.col(i).cwiseQuotient(scales).stableNorm(),
                               draws.gradients.col(i).cwiseProduct(scales).stableNorm()));
  }
  std::vector<double> sorted_norms = norms;
  std::erase(sorted_norms, 0.0);
  if (sorted_norms.empty()) return;
  std::ranges::sort(sorted_norms);
  const double max_norm = kMaxColumnNormRatio * sorted_norms[sorted_norms.size() / 2];
  for (Eigen::Index i = 0; i < draws.positions.cols(); ++i) {
    if (norms[i] <= max_norm) continue;
    draws.positions.col(i) *= max_norm / norms[i];
    draws.gradients.col(i) *= max_norm / norms[i];
  }
}

Eigen::MatrixXd orthonormalize_basis(const Eigen::MatrixXd& vectors) {
  return vectors.householderQr().householderQ() * Eigen::MatrixXd::Identity(vectors.rows(), vectors.cols());
}

// Subspace iteration, from evenly spaced columns of `matrix`.
Eigen::MatrixXd find_leading_subspace(const Eigen::Ref<const Eigen::MatrixXd>& matrix,
                                      Eigen::Index vector_count) {
  Eigen::MatrixXd basis(matrix.rows(), vector_count);
  for (Eigen::Index k = 0; k < vector_count; ++k) basis.col(k) = matrix.col(k * matrix.cols() / vector_count);
  for (int iteration = 0; iteration < 2; ++iteration) {
    const Eigen::MatrixXd coefficients = matrix.transpose() * basis;
    basis = orthonormalize_basis(matrix * coefficients);
  }
  return basis;
}

// The ridge makes the correction 1 in a direction that the draws do not span.
Eigen::MatrixXd compute_second_moments(const Eigen::Ref<const Eigen::MatrixXd>& columns) {
  constexpr double kRelativeRidge = 1e-12;
  Eigen::MatrixXd moments = Eigen::MatrixXd::Zero(columns.rows(), columns.rows());
  moments.selfadjointView<Eigen::Lower>().rankUpdate(columns, 1 / static_cast<double>(columns.cols()));
  moments.diagonal().array() += kRelativeRidge * moments.trace();
  return moments.selfadjointView<Eigen::Lower>();
}

// Solves S (Cov gradient) S = Cov z.
Eigen::MatrixXd compute_geometric_mean(const Eigen::MatrixXd& position_moments,
                                       const Eigen::MatrixXd& gradient_moments) {
  const SymmetricEigendecomposition gradient(gradient_moments);
  const Eigen::VectorXd roots = gradient.eigenvalues.cwiseSqrt();
  const Eigen::MatrixXd factor = gradient.eigenvectors * roots.asDiagonal(),
                        inverse_factor = gradient.eigenvectors * roots.cwiseInverse().asDiagonal();
  const SymmetricEigendecomposition inner(factor.transpose() * position_moments * factor);
  const Eigen::MatrixXd half =
      inverse_factor * inner.eigenvectors * inner.eigenvalues.cwiseAbs().cwiseSqrt().cwiseSqrt().asDiagonal();
  return half * half.transpose();
}

}  // namespace

std::vector<double> fit_metric_scales(CenteredDraws& draws, std::span<const double> previous_scales,
                                      double max_inflation) {
  const Eigen::Index d = draws.positions.rows();
  shorten_outlying_columns(draws, Eigen::Map<const Eigen::VectorXd>(previous_scales.data(), d));
  Eigen::VectorXd position_sums = Eigen::VectorXd::Zero(d), gradient_sums = position_sums;
  for (Eigen::Index i = 0; i < draws.positions.cols(); ++i) {
    position_sums += draws.positions.col(i).cwiseAbs2();
    gradient_sums += draws.gradients.col(i).cwiseAbs2();
  }
  std::vector<double> scales(previous_scales.begin(), previous_scales.end());
  for (Eigen::Index r = 0; r < d; ++r) {
    const double variance =
        std::min(std::sqrt(position_sums[r]) / std::sqrt(gradient_sums[r]),
                 max_inflation * position_sums[r] / static_cast<double>(draws.positions.cols()));
    if (std::isnormal(variance)) scales[r] = std::sqrt(variance);
  }
  return scales;
}

LowRankMetric fit_metric(CenteredDraws draws, std::span<const double> previous_scales, double max_inflation) {
  std::vector<double> scales = fit_metric_scales(draws, previous_scales, max_inflation);
  auto& [positions, gradients] = draws;
  const Eigen::Index d = positions.rows(),
                     max_subspace_dimension = positions.cols() / kMinDrawsPerSubspaceDimension;
  const Eigen::Map<const Eigen::VectorXd> scale_vector(scales.data(), d);
  positions.array().colwise() /= scale_vector.array();
  gradients.array().colwise() *= scale_vector.array();

  // The eigenvalues come from other chains than the eigenvectors, so a direction that only noise selected
  // gets one near 1.
  const Eigen::Index held_out_count = positions.cols() / kHeldOutDivisor,
                     fitted_count = positions.cols() - held_out_count;
  const bool is_dense = d <= std::min(kMaxDenseMetricDimension, max_subspace_dimension);
  const Eigen::Index vector_count =
      std::min({std::clamp(kMaxSubspaceElementCount / d, kMinSingularVectorCount, kMaxSingularVectorCount),
                max_subspace_dimension / 2, d / 2});
  if (d == 1 || (!is_dense && vector_count == 0)) return LowRankMetric(std::move(scales));
  Eigen::MatrixXd subspace(d, is_dense ? 0 : 2 * vector_count);
  if (!is_dense) {
    subspace << find_leading_subspace(positions.rightCols(fitted_count), vector_count),
        find_leading_subspace(gradients.rightCols(fitted_count), vector_count);
    subspace = orthonormalize_basis(subspace);
    positions = subspace.transpose() * positions;
    gradients = subspace.transpose() * gradients;
  }
  const Eigen::MatrixXd covariance =
      compute_geometric_mean(compute_second_moments(positions.rightCols(fitted_count)),
                             compute_second_moments(gradients.rightCols(fitted_count)));
  if (!covariance.allFinite()) return LowRankMetric(std::move(scales));

  const SymmetricEigendecomposition correction(covariance);
  const auto compute_held_out_variances = [&](const Eigen::MatrixXd& columns) -> Eigen::VectorXd {
    const Eigen::MatrixXd projections =
        correction.eigenvectors.transpose() * columns.leftCols(held_out_count);
    return projections.rowwise().squaredNorm() / static_cast<double>(held_out_count);
  };
  const Eigen::VectorXd position_variances = compute_held_out_variances(positions),
                        gradient_variances = compute_held_out_variances(gradients);
  std::vector<double> basis, eigenvalues;
  for (Eigen::Index k = 0; k < correction.eigenvalues.size(); ++k) {
    const double eigenvalue = std::min(std::sqrt(position_variances[k] / gradient_variances[k]),
                                       max_inflation * position_variances[k]);
    const auto [low, high] = std::minmax(eigenvalue, correction.eigenvalues[k]);
    if (!std::isnormal(eigenvalue) || (low < kMinEigenvalueRatio && high > 1 / kMinEigenvalueRatio)) continue;
    Eigen::VectorXd direction = correction.eigenvectors.col(k);
    if (!is_dense) direction = subspace * direction;
    basis.insert(basis.end(), direction.begin(), direction.end());
    eigenvalues.push_back(eigenvalue);
  }
  return LowRankMetric(std::move(scales), std::move(basis), std::move(eigenvalues));
}

}  // namespace jaunt
