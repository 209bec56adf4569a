// Projection pursuit. In the whitened coordinates x, with y_j = axis_j . x, fits the log density with
//
// a quadratic + sum_j skew_j odd(y_j) + tail_j even(y_j) + (coupling_j . x) (y_j^2 - 1).
//
// A search from random axes stalls in high dimensions, since the last three terms scale with the cube of an
// axis's overlap with the true axis. They also contribute curvature, so the eigenvectors of the quadratic are
// a good initialization.
#include "proposal/autoregressive/projection_pursuit.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>

#include "proposal/autoregressive/network_passes.hpp"

namespace jaunt::network {
namespace {

constexpr int kConjugateGradientStepCount = 8, kPursuitIterationCount = 24;
constexpr std::size_t kPointsPerDimension = 256;
// Prevents updates to an axis along which the density is normal.
constexpr float kGaussNewtonDamping = 0.002F;
// Log densities more than this far below the mean are compressed logarithmically.
constexpr float kLogDensityCompressionScale = 30;

// Returns the most recent points in the support, excluding outliers from the proposal's heavy-tailed terms,
// which would dominate the regression.
std::vector<std::size_t> select_inlier_columns(const WeightedPoints& training_set) {
  const int d = training_set.points.get_row_count();
  const auto point_count = static_cast<Eigen::Index>(training_set.points.get_column_count());
  PointValues squared_radii = PointValues::Zero(point_count);
  for (int r = 0; r < d; ++r)
    squared_radii += PointValues::Map(training_set.points[r], point_count).square().min(1e30F);
  PointValues partitioned_radii = squared_radii;
  std::nth_element(partitioned_radii.begin(), partitioned_radii.begin() + point_count / 2,
                   partitioned_radii.end());
  const double max_squared_radius = partitioned_radii[point_count / 2] * (1 + 4 * std::sqrt(2.0 / d));
  std::vector<std::size_t> column_indices;
  for (auto i = point_count - 1; i >= 0 && column_indices.size() < kPointsPerDimension * (d + 2); --i) {
    if (training_set.weights[i] > 0 && squared_radii[i] < max_squared_radius) column_indices.push_back(i);
  }
  column_indices.resize(column_indices.size() / kTileColumnCount * kTileColumnCount);
  return column_indices;
}

// Returns the centered log ratio of the target density to the standard normal density.
PointValues compute_log_density_ratio(const WeightedPoints& training_set,
                                      std::span<const std::size_t> column_indices,
                                      const WhitenedSample& sample) {
  PointValues values = PointValues::Zero(sample.get_points().cols());
  for (const auto row : sample.get_points().rowwise()) values += 0.5F * row.square();
  for (Eigen::Index i = 0; i < values.size(); ++i)
    values[i] +=
        std::log(training_set.weights[column_indices[i]]) - training_set.log_volumes[column_indices[i]];
  values -= values.mean();
  values =
      values.max(0) - kLogDensityCompressionScale * (values.min(0) / -kLogDensityCompressionScale).log1p();
  return values - values.mean();
}

PointValues compute_column_dot_products(const PointArray& a, const PointArray& b) {
  PointValues sums = PointValues::Zero(a.cols());
  for (Eigen::Index j = 0; j < a.rows(); ++j) sums += a.row(j) * b.row(j);
  return sums;
}

// Fits a quadratic by conjugate gradients, subtracts it from `residuals`, and returns its curvature matrix.
AxisMatrix subtract_quadratic_fit(const WhitenedSample& sample, PointValues& residuals) {
  const PointArray& x = sample.get_points();
  AxisMatrix quadratic_form = AxisMatrix::Zero(x.rows(), x.rows() + 1), direction = quadratic_form;
  float previous_squared_norm = 1;
  for (int step = 0; step < kConjugateGradientStepCount; ++step) {
    const AxisMatrix gradient = sample.compute_cross_moments(x.rowwise() * residuals);
    const float squared_norm = gradient.squaredNorm();
    direction = gradient + squared_norm / previous_squared_norm * direction;
    previous_squared_norm = squared_norm;
    PointValues prediction_change = compute_column_dot_products(x, sample.project_points(direction));
    prediction_change -= prediction_change.mean();
    const float step_length = squared_norm / prediction_change.square().mean();
    quadratic_form += step_length * direction;
    residuals -= step_length * prediction_change;
  }
  return -2 * quadratic_form.leftCols(x.rows());
}

// Subtracts from each row of `cross_moments` its projection on the corresponding row of `axes`.
AxisMatrix remove_axis_components(const AxisMatrix& cross_moments, const AxisMatrix& axes) {
  const AxisMatrix rows = cross_moments.leftCols(axes.cols());
  return rows - rows.cwiseProduct(axes).rowwise().sum().asDiagonal() * axes;
}

// Fits the skew, tail and coupling terms for fixed axes.
class RidgeFunctionFit {
 public:
  RidgeFunctionFit(const WhitenedSample& sample, const AxisMatrix& axes, const PointValues& target)
      : sample_(sample),
        axes_(axes),
        y_(sample.project_points(axes)),
        derivatives_(y_.rows(), y_.cols()),
        residuals_(target),
        explained_variances_(y_.rows()) {
    for (Eigen::Index j = 0; j < y_.rows(); ++j) fit_skew_and_tail_terms(j, target);
    fit_coupling_terms();
  }

  /// Takes one Gauss-Newton step for each axis, and orthonormalizes in decreasing order of explained
  /// variance.
  AxisMatrix compute_updated_axes() const {
    const float limit = 2 * std::sqrt(residuals_.square().mean());
    const PointValues clipped_residuals = residuals_.max(-limit).min(limit);
    const Eigen::VectorXf hessian_diagonal = derivatives_.square().rowwise().mean() + kGaussNewtonDamping;
    const AxisMatrix gradient = remove_axis_components(
        sample_.compute_cross_moments(derivatives_.rowwise() * clipped_residuals), axes_);
    return orthonormalize_axes(gradient + hessian_diagonal.asDiagonal() * axes_, explained_variances_);
  }

 private:
  // The basis functions are odd = y r and even = r, with r = sqrt(1 + y^2), minus their least-squares
  // quadratics for a standard normal y.
  void fit_skew_and_tail_terms(Eigen::Index j, const PointValues& target) {
    constexpr float kOddLinearCoefficient = 1.9194F, kEvenConstant = 1.0721F,
                    kEvenQuadraticCoefficient = 0.2824F;
    const auto y = y_.row(j);
    const PointValues root = (1 + y.square()).sqrt();
    const PointValues odd_basis = y * (root - kOddLinearCoefficient),
                      even_basis = root - kEvenConstant - kEvenQuadraticCoefficient * y.square();
    const float odd_projection = (odd_basis * target).mean(), even_projection = (even_basis * target).mean();
    const float skew = odd_projection / odd_basis.square().mean(),
                tail = even_projection / even_basis.square().mean();
    residuals_ -= skew * odd_basis + tail * even_basis;
    derivatives_.row(j) = skew * (root - kOddLinearCoefficient) +
                          y * ((skew * y + tail) / root - 2 * kEvenQuadraticCoefficient * tail);
    explained_variances_[j] = skew * odd_projection + tail * even_projection;
  }

  // Shrinks each coupling vector by twice its expected squared norm under noise alone, so most are zero.
  void fit_coupling_terms() {
    const PointArray centered_squares = y_.square() - 1,
                     weighted_residuals = centered_squares.rowwise() * residuals_;
    const Eigen::ArrayXf noise_variances =
        weighted_residuals.square().rowwise().mean() * y_.rows() / y_.cols();
    AxisMatrix couplings = remove_axis_components(sample_.compute_cross_moments(weighted_residuals), axes_);
    const Eigen::ArrayXf shrinkage_factors =
        (1 - 2 * noise_variances / couplings.rowwise().squaredNorm().array()).max(0);
    couplings =
        (shrinkage_factors / centered_squares.square().rowwise().mean()).matrix().asDiagonal() * couplings;
    const PointArray coupling_projections = sample_.project_points(couplings);
    residuals_ -= compute_column_dot_products(coupling_projections, centered_squares);
    derivatives_ += 2 * y_ * coupling_projections;
    explained_variances_ += 2 * couplings.rowwise().squaredNorm();
  }

  const WhitenedSample& sample_;
  const AxisMatrix& axes_;
  PointArray y_,
      derivatives_;  // derivatives_ holds the derivative of each axis's terms with respect to its y.
  PointValues residuals_;
  Eigen::VectorXf explained_variances_;
};

}  // namespace

AxisMatrix run_projection_pursuit(const WeightedPoints& training_set) {
  const int d = training_set.points.get_row_count();
  const std::vector<std::size_t> column_indices = select_inlier_columns(training_set);
  if (column_indices.empty()) return AxisMatrix::Constant(d, d, NAN);
  const WhitenedSample sample(training_set.points, column_indices);
  PointValues target = compute_log_density_ratio(training_set, column_indices, sample);
  const AxisMatrix curvature = subtract_quadratic_fit(sample, target);
  AxisMatrix axes = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf>(curvature).eigenvectors().transpose();
  for (int iteration = 0; iteration < kPursuitIterationCount; ++iteration)
    axes = RidgeFunctionFit(sample, axes, target).compute_updated_axes();
  // A coupling adds twice as much curvature along its conditioning axis as along its dependent axis.
  const Eigen::VectorXf axis_curvatures = (axes * curvature).cwiseProduct(axes).rowwise().sum();
  return orthonormalize_axes(axes, axis_curvatures) * sample.get_whitening_map().leftCols(d);
}

}  // namespace jaunt::network
