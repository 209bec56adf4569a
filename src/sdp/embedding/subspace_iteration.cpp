#include "sdp/embedding/subspace_iteration.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>

#include "sdp/common/projection_kernels.hpp"
#include "sdp/linalg/chebyshev.hpp"
#include "sdp/linalg/dense_products.hpp"

namespace jaunt {
namespace {

using Eigen::MatrixXd;

// Keeps the filtered columns linearly independent in single precision.
constexpr double kMaxFilterGain = 1000;
constexpr double kMaxFilterDegree = 256;
constexpr double kMaxSubspaceAngle = 0.02;  // Between a requested Ritz vector and the true eigenspace.
constexpr double kMinSpectralGap = 1e-5;    // Single-precision weights perturb the eigenvalues by 1% of this.

RowMajorMatrix<float> apply_chebyshev_filter(const DistributedSparseMatrix& a, RowMajorMatrix<float> block,
                                             double cutoff) {
  const double radius = 1 - cutoff / 2;
  const double degree =
      std::min(kMaxFilterDegree, std::acosh(kMaxFilterGain) / std::acosh((2 - radius) / radius));
  ChebyshevRecurrence recurrence(a, {}, 1 - radius, radius, std::move(block));
  while (static_cast<double>(recurrence.get_degree()) < degree - 1) recurrence.advance_degree();
  return scale_matrix(a, recurrence.get_current_term(), 1);
}

// Returns x' y, which must be symmetric.
MatrixXd compute_gram_matrix(const DistributedSparseMatrix& a, const RowMajorMatrix<float>& x,
                             const RowMajorMatrix<float>& y) {
  const auto column_count = static_cast<Eigen::Index>(x.get_column_count());
  RowMajorMatrix<double> partial_sums(a.get_tile_count(), x.get_column_count() * x.get_column_count());
  a.for_each_tile(
      [&](RowRange tile) { kernels::add_gram_matrix(tile, x, y, partial_sums[a.get_tile_index(tile)]); });
  return MatrixXd::Map(a.sum_tiles(partial_sums).data(), column_count, column_count)
      .selfadjointView<Eigen::Lower>();
}

RowMajorMatrix<float> combine_columns(const DistributedSparseMatrix& a, const RowMajorMatrix<float>& x,
                                      const MatrixXd& coefficients) {
  RowMajorMatrix<float> matrix(x.get_column_count(), x.get_column_count());
  Eigen::MatrixXf::Map(matrix[0], coefficients.cols(), coefficients.rows()) =
      coefficients.transpose().cast<float>();
  return multiply_matrices(a, x, matrix);
}

}  // namespace

RitzStep improve_subspace(const DistributedSparseMatrix& a, RowMajorMatrix<float> block, double cutoff,
                          std::size_t eigenvector_count) {
  ChebyshevRecurrence product(
      a, {}, -1, 1, apply_chebyshev_filter(a, std::move(block), std::clamp(cutoff, kMinSpectralGap, 1.5)));
  product.advance_degree();
  const RowMajorMatrix<float>&y = product.get_previous_term(), &ly = product.get_current_term();
  const MatrixXd gram_matrix = compute_gram_matrix(a, y, y);
  if (gram_matrix.llt().info() != Eigen::Success) return {};
  const Eigen::GeneralizedSelfAdjointEigenSolver<MatrixXd> eigensolver(compute_gram_matrix(a, y, ly),
                                                                       gram_matrix);
  if (eigensolver.info() != Eigen::Success) return {};
  const Eigen::ArrayXd ritz_values = eigensolver.eigenvalues();
  const MatrixXd& coefficients = eigensolver.eigenvectors();

  // By the Davis-Kahan theorem, the angle of a Ritz vector is at most its residual norm divided by the
  // spectral gap.
  const Eigen::ArrayXd squared_norms =
      (coefficients.transpose() * compute_gram_matrix(a, ly, ly) * coefficients).diagonal();
  const Eigen::ArrayXd residuals = (squared_norms - ritz_values.square()).abs().sqrt();
  const auto next_index = static_cast<Eigen::Index>(eigenvector_count);
  const double spectral_gap = ritz_values[next_index] - residuals[next_index] - ritz_values[next_index - 1];
  const bool is_separated = spectral_gap > kMinSpectralGap &&
                            residuals.head(next_index).maxCoeff() < kMaxSubspaceAngle * spectral_gap;
  const bool has_eigenvalue_tie = ritz_values[next_index] < ritz_values[next_index - 1] + kMinSpectralGap &&
                                  residuals[next_index] < kMaxSubspaceAngle * ritz_values[next_index];
  using Status = RitzStep::Status;
  return {is_separated         ? Status::separated
          : has_eigenvalue_tie ? Status::unrecoverable
                               : Status::undecided,
          {ritz_values.begin(), ritz_values.end()},
          combine_columns(a, y, coefficients)};
}

}  // namespace jaunt
