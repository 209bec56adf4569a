#include "proposal/autoregressive/linear_layer.hpp"

#include <Eigen/LU>

#include "core/simd.hpp"
#include "proposal/autoregressive/network_passes.hpp"
#include "proposal/autoregressive/projection_pursuit.hpp"
#include "stats/resampling.hpp"

namespace jaunt::network {
namespace {

constexpr int kIcaIterationCount = 30;
// Prevents updates to an axis along which the points are normally distributed.
constexpr float kIcaDamping = 0.02F;

enum InitializationVariant {
  kInputAxes,
  kIndependentComponents,
  kSortedAxes,
  kReversedAxes,
  kProjectionPursuit
};

// Returns Hyvarinen's estimate of the negentropy along each axis, from the means of y b and b = exp(-y^2 /
// 2). Sets `ascent_step` to the FastICA fixed-point step E[x G'(y)] - E[G''(y)] axis, for the contrast
// function G.
Eigen::VectorXf estimate_negentropy(const WhitenedSample& sample, const AxisMatrix& axes,
                                    AxisMatrix& ascent_step) {
  constexpr float kOddCoefficient = 7.41F,
                  kEvenCoefficient = 33.7F;  // 36 / (8 sqrt 3 - 9) and 24 / (16 sqrt 3 - 27)
  PointArray projections = sample.project_points(axes);
  Eigen::VectorXf result(axes.rows()), curvature(axes.rows());
  PointValues gaussian_factor;
  for (int j = 0; j < axes.rows(); ++j) {
    auto y = projections.row(j);
    gaussian_factor = (-0.5F * y.square()).max(-30.F);
    apply_exp(std::span(gaussian_factor.data(), gaussian_factor.size()));
    const float odd_term = kOddCoefficient * (y * gaussian_factor).mean(),
                even_term = kEvenCoefficient * (gaussian_factor.mean() - std::sqrt(0.5F));
    result[j] = odd_term * odd_term / kOddCoefficient + even_term * even_term / kEvenCoefficient;
    curvature[j] =
        ((odd_term * y * (y.square() - 3) + even_term * (y.square() - 1)) * gaussian_factor).mean();
    y = (odd_term * (1 - y.square()) - even_term * y) * gaussian_factor;
  }
  ascent_step =
      sample.compute_cross_moments(projections).leftCols(axes.cols()) - curvature.asDiagonal() * axes;
  return result;
}

// Orders the axes by increasing negentropy. In a banana or funnel density, the dependent coordinates are
// mixtures over the conditioning coordinate, so they are less normal.
AxisMatrix sort_axes_by_negentropy(const WeightedPoints& training_set, bool should_use_ica,
                                   const RandomKey& key) {
  const int d = training_set.points.get_row_count();
  const std::size_t target_sample_count =
      std::min<std::size_t>(2 * training_set.points.get_column_count(), 2048 + 256 * d);
  const std::vector<std::size_t> sample_indices =
      resample_systematic(training_set.weights,
                          (target_sample_count / kTileColumnCount + 4) * kTileColumnCount, RandomStream(key));
  if (sample_indices.empty()) return AxisMatrix::Constant(d, d, NAN);
  const WhitenedSample sample(training_set.points, sample_indices);
  AxisMatrix axes = AxisMatrix::Identity(d, d), ascent_step;
  for (int iteration = 0; should_use_ica && iteration < kIcaIterationCount; ++iteration) {
    const Eigen::VectorXf scores = estimate_negentropy(sample, axes, ascent_step);
    axes = orthonormalize_axes(ascent_step + kIcaDamping * axes, scores);
  }
  axes = orthonormalize_axes(axes, estimate_negentropy(sample, axes, ascent_step)).colwise().reverse();
  return should_use_ica ? AxisMatrix(axes * sample.get_whitening_map()) : axes;
}

}  // namespace

std::vector<float> initialize_linear_layer(const WeightedPoints& training_set, int variant,
                                           const RandomKey& key) {
  const int d = training_set.points.get_row_count();
  AxisMatrix weights = AxisMatrix::Identity(d, d + 1);
  if (variant == kReversedAxes) {
    weights.colwise().reverseInPlace();
  } else if (variant != kInputAxes) {
    const AxisMatrix axes =
        variant == kProjectionPursuit
            ? run_projection_pursuit(training_set)
            : sort_axes_by_negentropy(training_set, variant == kIndependentComponents, key);
    // Degenerate points can produce non-finite or singular axes.
    if (axes.allFinite() && Eigen::PartialPivLU<AxisMatrix>(axes.leftCols(d)).rcond() > 1e-5F)
      weights.leftCols(axes.cols()) = axes;
  }
  return {weights.data(), weights.data() + weights.size()};
}

float invert_affine_map(int dimension, const float* weights, float* inverse_weights) {
  const Eigen::Map<const AxisMatrix> forward_map(weights, dimension, dimension + 1);
  Eigen::Map<AxisMatrix> inverse_map(inverse_weights, dimension, dimension + 1);
  const Eigen::PartialPivLU<AxisMatrix> lu_decomposition(forward_map.leftCols(dimension));
  inverse_map << AxisMatrix::Identity(dimension, dimension), -forward_map.rightCols(1);
  inverse_map = lu_decomposition.solve(AxisMatrix(inverse_map));
  return lu_decomposition.matrixLU().diagonal().array().abs().log().sum();
}

}  // namespace jaunt::network
