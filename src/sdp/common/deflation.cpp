#include "sdp/common/deflation.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "sdp/common/projection_kernels.hpp"

namespace jaunt {

using Eigen::MatrixXd;
using kernels::kCertificateColumnCount;

std::optional<Deflation> compute_deflation(const DistributedSparseMatrix& a, std::span<const double> diagonal,
                                           RowMajorMatrix<float>& v, const RowMajorMatrix<double>& residual,
                                           double squared_norm, double tolerance) {
  const auto column_count = static_cast<Eigen::Index>(v.get_column_count());
  const kernels::DeflationBasis basis{diagonal.data(), v};
  // A tile has one RowRange per color, so its partial sum is accumulated in the same order for any rank or
  // thread count.
  RowMajorMatrix<double> partial_sums(
      a.get_tile_count(), (v.get_column_count() + kCertificateColumnCount) * v.get_column_count());
  const double w_squared_norm = a.reduce_ranges(v, [&](RowRange range) {
    return kernels::project_onto_basis(a.get_local_matrix(), range, basis, residual,
                                       partial_sums[a.get_tile_index(range)]);
  })[0];
  const std::vector<double> sums = a.sum_tiles(partial_sums);
  // V' S V and W' Z.
  const auto projections = MatrixXd::Map(sums.data(), column_count, column_count + kCertificateColumnCount);

  // The error is at most u |W|^2 |F|^2 |Z| rounding_count, where u is the unit roundoff and rounding_count
  // bounds the roundings of any term.
  const std::size_t rounding_count =
      256 + 3 * v.get_column_count() + a.get_color_count() + a.get_global_row_count() / 65536;
  const double error_factor =
      0x1p-53 * static_cast<double>(rounding_count) * w_squared_norm * std::sqrt(squared_norm);
  const MatrixXd identity = MatrixXd::Identity(column_count, column_count);
  const double ridge = static_cast<double>(column_count) * error_factor / tolerance;
  const Eigen::LLT<MatrixXd> cholesky(projections.leftCols(column_count) + ridge * identity);
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  MatrixXd f = identity;
  for (auto column : f.colwise()) cholesky.matrixU().solveInPlace(column);
  const double error_bound = error_factor * f.squaredNorm();
  if (!(error_bound <= tolerance)) return std::nullopt;

  const MatrixXd coefficients =
      f.lazyProduct(f.transpose().lazyProduct(projections.rightCols(kCertificateColumnCount)).eval());
  RowMajorMatrix<double> direction = a.make_dense_matrix<double>(kCertificateColumnCount);
  a.for_each_range(v, [&](RowRange range) {
    if (!a.get_local_matrix().has_first_color(range.begin))
      kernels::expand_from_basis(a.get_local_matrix(), range, basis, coefficients.data(), direction);
  });
  return Deflation{std::move(direction), error_bound};
}

}  // namespace jaunt
