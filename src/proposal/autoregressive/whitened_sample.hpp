// Types and operations shared by independent component analysis and projection pursuit.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "core/matrix_view.hpp"

namespace jaunt::network {

/// A linear map with one row per axis. An optional extra column holds the biases.
using AxisMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
/// One row per axis and one column per point.
using PointArray = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using PointValues = Eigen::Array<float, 1, Eigen::Dynamic>;

/// Unweighted points, whitened by their own mean and covariance.
class WhitenedSample {
 public:
  /// The size of `column_indices` must be a multiple of kTileColumnCount.
  WhitenedSample(MatrixView<const float> points, std::span<const std::size_t> column_indices);

  const PointArray& get_points() const { return points_; }
  /// Returns the affine map that whitened the points.
  const AxisMatrix& get_whitening_map() const { return whitening_map_; }

  PointArray project_points(const AxisMatrix& axes) const;
  /// Returns E[values (x', 1)], the mean over the whitened points x.
  AxisMatrix compute_cross_moments(const PointArray& values) const;

 private:
  PointArray points_;
  AxisMatrix whitening_map_;
};

/// Applies Gram-Schmidt orthonormalization to the rows of `axes`, in decreasing order of `scores`.
AxisMatrix orthonormalize_axes(const AxisMatrix& axes, const Eigen::VectorXf& scores);

}  // namespace jaunt::network
