#include "proposal/autoregressive/whitened_sample.hpp"

#include <Eigen/Cholesky>

#include "proposal/autoregressive/network_passes.hpp"
#include "stats/resampling.hpp"

namespace jaunt::network {
namespace {

constexpr Eigen::Index kChunkColumnCount = 4 * kTileColumnCount;  // A chunk of this size fits in the cache.

template <class Array>
auto slice_chunk(Array& array, Eigen::Index first_column) {
  return MatrixView{array.data() + first_column, static_cast<int>(array.rows()),
                    static_cast<std::size_t>(std::min(kChunkColumnCount, array.cols() - first_column)),
                    static_cast<std::size_t>(array.cols())};
}

Layer make_square_layer(const PointArray& points) {
  return {static_cast<int>(points.rows()), static_cast<int>(points.rows())};
}

}  // namespace

WhitenedSample::WhitenedSample(MatrixView<const float> points, std::span<const std::size_t> column_indices)
    : points_(points.row_count, column_indices.size()),
      whitening_map_(points.row_count, points.row_count + 1) {
  const int d = points.row_count;
  for (int r = 0; r < d; ++r)
    std::ranges::transform(column_indices, points_.row(r).data(),
                           [&](std::size_t i) { return points[r][i]; });
  const AxisMatrix moments = compute_cross_moments(points_);
  const Eigen::VectorXf mean = moments.rightCols(1);
  AxisMatrix covariance = moments.leftCols(d) - mean * mean.transpose();
  covariance.diagonal().array() += 1e-3F * moments.trace() / d + 1e-12F;
  whitening_map_ << AxisMatrix::Identity(d, d), -mean;
  covariance.llt().matrixL().solveInPlace(whitening_map_);
  points_ = project_points(whitening_map_);
}

PointArray WhitenedSample::project_points(const AxisMatrix& axes) const {
  AxisMatrix weights = AxisMatrix::Zero(points_.rows(), points_.rows() + 1);
  weights.leftCols(axes.cols()) = axes;
  PointArray result(points_.rows(), points_.cols());
  for (Eigen::Index i = 0; i < points_.cols(); i += kChunkColumnCount)
    apply_layer(make_square_layer(points_), weights.data(), slice_chunk(points_, i), slice_chunk(result, i));
  return result;
}

AxisMatrix WhitenedSample::compute_cross_moments(const PointArray& values) const {
  AxisMatrix sums = AxisMatrix::Zero(points_.rows(), points_.rows() + 1), chunk_sums = sums;
  for (Eigen::Index i = 0; i < points_.cols(); i += kChunkColumnCount) {
    compute_weight_gradient(make_square_layer(points_), slice_chunk(points_, i), slice_chunk(values, i),
                            chunk_sums.data());
    sums += chunk_sums;
  }
  return sums / static_cast<float>(points_.cols());
}

AxisMatrix orthonormalize_axes(const AxisMatrix& axes, const Eigen::VectorXf& scores) {
  const Eigen::VectorXd finite_scores = scores.array().isFinite().select(scores, 0).cast<double>();
  const std::vector<std::size_t> order =
      find_top_indices(std::span(finite_scores.data(), finite_scores.size()), finite_scores.size());
  AxisMatrix result(axes.rows(), axes.cols());
  for (int j = 0; j < axes.rows(); ++j) {
    Eigen::RowVectorXf row = axes.row(static_cast<Eigen::Index>(order[j]));
    for (int k = 0; k < j; ++k) row -= row.dot(result.row(k)) * result.row(k);
    result.row(j) = row.normalized();
  }
  return result;
}

}  // namespace jaunt::network
