#include "optimize/laplace_approximation.hpp"

#include <Eigen/QR>
#include <cmath>
#include <ranges>

#include "core/noise_estimate.hpp"
#include "core/random.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"

namespace jaunt {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// In standard deviations. The least step for second differences has a negligible truncation error even on a
// skewed mode.
constexpr double kMinHessianStep = 0.03, kMaxHessianStep = 1.5;
// The step is chosen so that noise changes the eigenvalues of the whitened Hessian by about this much.
// The margin allows for a noise estimate that is five times too low.
constexpr double kMaxHessianNoise = 0.02;
// In standard deviations. Values that are rounded to 0.01 differ at this spacing.
constexpr double kNoiseSpacing = 0.05;
// Each Newton iteration resolves a ridge that is up to 100 times narrower.
constexpr int kMaxLaplaceIterationCount = 4;
constexpr double kMinWhitenedCurvature = 1e-4;
// A larger predicted gain of the Newton step means that the curvature was measured away from the maximum.
constexpr double kMaxStationaryGain = 0.1;
// A fit is regular if the last iteration widened no axis, and the measured widths narrowed none, by more than
// these factors.
constexpr double kMaxRegularWidening = 7, kMaxRegularNarrowing = 5;
// For a vector v of signs, v' H v - d has the variance 2 |H - I|^2. If it is within the tolerance for each
// vector, the whitened Hessian H is the identity.
constexpr Index kHessianProbeCount = 3;
constexpr double kHessianProbeTolerance = 0.3;

Gaussian scale_gaussian_axes(const Gaussian& gaussian, const VectorXd& widths) {
  const MatrixXd factor = map_cholesky_factor(gaussian) * widths.asDiagonal();
  return {gaussian.get_mean(), {factor.data(), factor.data() + factor.size()}};
}

Task evaluate_point(VectorXd point, double& value) {
  PointRequest request{point};
  co_yield request;
  value = request.values[0];
}

// Measures the log density at the mean and the noise, and tests whether `result.gaussian` is already the
// Laplace approximation.
Task probe_initial_gaussian(LaplaceApproximation& result, double& noise, bool& is_final) {
  const Index d = result.gaussian.get_dimension();
  MatrixXd offsets = MatrixXd::Zero(d, 1 + 2 * kHessianProbeCount + kNoisePointCount);
  RandomStream random(RandomKey(0)["Hessian probes"]);
  for (double& offset : offsets.middleCols(1, kHessianProbeCount).reshaped())
    offset = random.draw_index(2) == 0 ? kMinHessianStep : -kMinHessianStep;
  offsets.middleCols(1 + kHessianProbeCount, kHessianProbeCount) = -offsets.middleCols(1, kHessianProbeCount);
  // The line begins one standard deviation out, where the density has a slope.
  for (int i = 0; i < kNoisePointCount; ++i)
    offsets.rightCols(kNoisePointCount)
        .col(i)
        .setConstant((1 + kNoiseSpacing * kNoisePositions[i]) / std::sqrt(d));
  PointRequest request{unwhiten_points(result.gaussian, offsets)};
  co_yield request;
  result.log_density = request.values[0];
  noise = estimate_noise(request.values.tail(kNoisePointCount).data());
  const Eigen::ArrayXd forward = request.values.segment(1, kHessianProbeCount).array() - result.log_density,
                       backward = request.values.segment(1 + kHessianProbeCount, kHessianProbeCount).array() -
                                  result.log_density;
  is_final = (((forward + backward) / square(kMinHessianStep) + static_cast<double>(d)).abs() <
              kHessianProbeTolerance)
                 .all() &&
             (((forward - backward) / (2 * kMinHessianStep)).abs() < kHessianProbeTolerance).all();
}

// Finite differences must not cross a discontinuity. If one is next to the mean, this moves the mean into the
// interior and sets `has_discontinuity`.
Task avoid_discontinuity(const VectorXd& interior_directions, LaplaceApproximation& result,
                         bool& has_discontinuity) {
  // No smooth maximum, however skewed, drops this much within this many standard deviations.
  constexpr double kProbeDistance = 0.04, kMaxSmoothDrop = 2;
  constexpr double kInteriorDistance = 0.3;  // In standard deviations.
  const Index d = interior_directions.size();
  MatrixXd offsets(d, 2 * d + 1);
  offsets << kProbeDistance * MatrixXd::Identity(d, d), -kProbeDistance * MatrixXd::Identity(d, d),
      kInteriorDistance * interior_directions;
  PointRequest request{unwhiten_points(result.gaussian, offsets)};
  co_yield request;
  has_discontinuity = request.values.head(2 * d).minCoeff() < result.log_density - kMaxSmoothDrop;
  if (has_discontinuity &&
      request.values[2 * d] > result.log_density - kMaxSmoothDrop - static_cast<double>(d))
    result = {move_gaussian(result.gaussian, request.points.col(2 * d)), request.values[2 * d]};
}

}  // namespace

Gaussian move_gaussian(const Gaussian& gaussian, const VectorXd& mean) {
  return {{mean.begin(), mean.end()}, gaussian.get_cholesky_factor()};
}

// The QR decomposition avoids the covariance, which would square the condition number.
Gaussian make_factored_gaussian(const VectorXd& mean, const MatrixXd& factor) {
  MatrixXd lower = Eigen::HouseholderQR<MatrixXd>(factor.transpose()).matrixQR().transpose();
  lower.triangularView<Eigen::StrictlyUpper>().setZero();
  for (Index j = 0; j < lower.cols(); ++j) lower.col(j) *= std::copysign(1.0, lower(j, j));
  return {{mean.begin(), mean.end()}, {lower.data(), lower.data() + lower.size()}};
}

MatrixXd unwhiten_points(const Gaussian& gaussian, const MatrixXd& whitened_points) {
  MatrixXd points = map_mean(gaussian).replicate(1, whitened_points.cols());
  const auto factor = map_cholesky_factor(gaussian);
  // The points of a difference stencil have one or two nonzero coordinates.
  for (Index i = 0; i < points.cols(); ++i) {
    for (Index j = 0; j < points.rows(); ++j) {
      if (whitened_points(j, i) != 0) points.col(i) += whitened_points(j, i) * factor.col(j);
    }
  }
  return points;
}

double LaplaceApproximation::compute_log_mass() const {
  return log_density + gaussian.get_log_det_cholesky() + 0.5 * gaussian.get_dimension() * kLogTwoPi;
}

Task fit_quadratic_model(const LaplaceApproximation& local, DifferenceOptions options,
                         QuadraticModel& model) {
  const Index d = local.gaussian.get_dimension();
  // Each entry has the error 2 noise / step^2, and the eigenvalues 2 sqrt(d) times that.
  const double step = std::clamp(std::sqrt(4 * std::sqrt(d) * options.noise / kMaxHessianNoise),
                                 kMinHessianStep, kMaxHessianStep);
  // The points +-step e_i and, without a gradient, step (e_i + e_j).
  MatrixXd offsets = MatrixXd::Zero(d, options.has_gradient ? 2 * d : d * (d + 3) / 2);
  for (Index i = 0, column = 2 * d; i < d; ++i) {
    offsets(i, i) = step;
    offsets(i, d + i) = -step;
    for (Index j = 0; j < i && !options.has_gradient; ++j, ++column)
      offsets(i, column) = offsets(j, column) = step;
  }
  PointRequest request{unwhiten_points(local.gaussian, offsets), options.has_gradient ? 2 * d : 0};
  co_yield request;
  const VectorXd gains = request.values.array() - local.log_density;
  model.gradient = (gains.head(d) - gains.segment(d, d)) / (2 * step);
  if (options.has_gradient && gains.allFinite()) {
    const MatrixXd differences =
        map_cholesky_factor(local.gaussian)
            .transpose()
            .lazyProduct(request.gradients.rightCols(d) - request.gradients.leftCols(d));
    model.curvature = (differences + differences.transpose()) / (4 * step);
    co_return;
  }
  model.curvature = (-(gains.head(d) + gains.segment(d, d)) / square(step)).asDiagonal();
  for (Index i = 0, column = 2 * d; column < gains.size(); ++i) {
    for (Index j = 0; j < i; ++j, ++column)
      model.curvature(i, j) = model.curvature(j, i) = (gains[i] + gains[j] - gains[column]) / square(step);
  }
}

Task estimate_axis_widths(const LaplaceApproximation& local, double max_width, AxisWidths& result) {
  constexpr int kMaxRoundCount = 12;
  // A width is final if the second difference is within this factor of 1, or if it is bracketed this closely.
  constexpr double kCurvatureTolerance = 5, kBracketRatio = 3;
  constexpr double kMinWidthRatio = 0.01, kMaxWidthRatio = 10;  // Per round.
  // One side is beyond a discontinuity if it drops this much more than the other.
  constexpr double kDiscontinuityDrop = 2.5, kDiscontinuityDropRatio = 20;
  const Index d = local.gaussian.get_dimension();
  result = {VectorXd::Ones(d), VectorXd::Zero(d)};
  VectorXd upper_bounds = VectorXd::Constant(d, kInfinity), lower_bounds = VectorXd::Zero(d);
  auto axes = std::ranges::to<std::vector>(std::views::iota(Index{0}, d));
  for (int round = 0; round < kMaxRoundCount && !axes.empty(); ++round) {
    MatrixXd offsets = MatrixXd::Zero(d, 2 * std::ssize(axes));
    for (Index k = 0; k < offsets.cols(); ++k)
      offsets(axes[k / 2], k) = (k % 2 == 0 ? 1 : -1) * result.widths[axes[k / 2]];
    PointRequest request{unwhiten_points(local.gaussian, offsets)};
    co_yield request;
    std::vector<Index> unresolved_axes;
    for (const auto [k, axis] : std::views::enumerate(axes)) {
      const double forward_drop = local.log_density - request.values[2 * k],
                   backward_drop = local.log_density - request.values[2 * k + 1];
      const auto [min_drop, max_drop] = std::minmax(forward_drop, backward_drop);
      const bool has_discontinuity =
          max_drop > kDiscontinuityDrop + kDiscontinuityDropRatio * std::abs(min_drop);
      const double curvature = std::abs(min_drop + (has_discontinuity ? min_drop : max_drop));
      if (has_discontinuity) result.interior_directions[axis] = forward_drop == min_drop ? 1 : -1;
      if ((curvature > 1 / kCurvatureTolerance && curvature < kCurvatureTolerance) ||
          upper_bounds[axis] < kBracketRatio * lower_bounds[axis])
        continue;
      double& width = result.widths[axis];
      (curvature < 1 ? lower_bounds : upper_bounds)[axis] = width;
      width *= std::clamp(1 / std::sqrt(curvature), kMinWidthRatio, kMaxWidthRatio);
      if (width <= lower_bounds[axis] || width >= upper_bounds[axis])
        width = std::sqrt(lower_bounds[axis] * upper_bounds[axis]);
      if (curvature > 1 || width * map_cholesky_factor(local.gaussian).col(axis).norm() < max_width)
        unresolved_axes.push_back(axis);
    }
    axes = std::move(unresolved_axes);
  }
}

Task fit_laplace_approximation(LaplaceStart start, LaplaceApproximation& result) {
  result = {std::move(start.gaussian)};
  DifferenceOptions options{start.has_gradient};
  bool is_final = false, has_discontinuity = false;
  co_yield std::ranges::elements_of(probe_initial_gaussian(result, options.noise, is_final));
  if (result.log_density == -kInfinity) co_return;

  AxisWidths axes;
  const auto apply_widths = [&](double max_ratio) {
    const VectorXd max_widths =
        start.max_width / map_cholesky_factor(result.gaussian).colwise().norm().transpose().array();
    result.gaussian =
        scale_gaussian_axes(result.gaussian, axes.widths.cwiseMin(max_ratio).cwiseMin(max_widths));
  };
  const auto is_narrowed = [&] { return axes.widths.minCoeff() < 1 / kMaxRegularNarrowing; };
  co_yield std::ranges::elements_of(estimate_axis_widths(result, start.max_width, axes));
  result.is_regular = start.may_be_final && is_final && !is_narrowed();
  apply_widths(kInfinity);
  if (!axes.interior_directions.isZero())
    co_yield std::ranges::elements_of(
        avoid_discontinuity(axes.interior_directions, result, has_discontinuity));

  for (int iteration = 0; iteration < kMaxLaplaceIterationCount && !result.is_regular; ++iteration) {
    QuadraticModel quadratic;
    co_yield std::ranges::elements_of(fit_quadratic_model(result, options, quadratic));
    if (!quadratic.curvature.allFinite()) break;
    const SymmetricEigendecomposition spectrum(quadratic.curvature);
    const MatrixXd covariance = spectrum.reconstruct_matrix(
        spectrum.eigenvalues.cwiseAbs().cwiseMax(kMinWhitenedCurvature).cwiseInverse());
    const VectorXd newton_step = covariance.lazyProduct(quadratic.gradient) * (has_discontinuity ? 0 : 1);
    const auto updated = make_gaussian_from_whitened_moments(result.gaussian, newton_step, covariance);
    if (!updated) break;
    double log_density = 0;
    co_yield std::ranges::elements_of(evaluate_point(map_mean(*updated), log_density));
    const bool is_stationary = newton_step.dot(quadratic.gradient) / 2 <
                               kMaxStationaryGain + static_cast<double>(newton_step.size()) * options.noise;
    result.gaussian =
        log_density > result.log_density ? *updated : move_gaussian(*updated, map_mean(result.gaussian));
    result.log_density = std::max(result.log_density, log_density);

    co_yield std::ranges::elements_of(estimate_axis_widths(result, start.max_width, axes));
    apply_widths(1);
    if (has_discontinuity || is_narrowed()) break;
    result.is_regular = is_stationary && spectrum.eigenvalues[0] > 1 / square(kMaxRegularWidening);
  }
}

Task fit_local_gaussian(LaplaceApproximation enclosing, std::optional<LaplaceApproximation>& result) {
  AxisWidths axes;
  co_yield std::ranges::elements_of(estimate_axis_widths(enclosing, 0, axes));
  const VectorXd widths = axes.widths.cwiseMin(1);
  enclosing.gaussian = scale_gaussian_axes(enclosing.gaussian, widths);
  QuadraticModel quadratic;
  co_yield std::ranges::elements_of(fit_quadratic_model(enclosing, {}, quadratic));
  if (!quadratic.curvature.allFinite()) co_return;
  const SymmetricEigendecomposition spectrum(quadratic.curvature);
  MatrixXd precision = spectrum.reconstruct_matrix(spectrum.eigenvalues.cwiseAbs());
  precision.diagonal() += (2 * widths).cwiseAbs2();
  const SymmetricEigendecomposition precision_spectrum(precision);
  const auto gaussian = make_gaussian_from_whitened_moments(
      enclosing.gaussian, VectorXd::Zero(widths.size()),
      precision_spectrum.reconstruct_matrix(precision_spectrum.eigenvalues.cwiseInverse()));
  if (gaussian) result = {*gaussian, enclosing.log_density};
}

}  // namespace jaunt
