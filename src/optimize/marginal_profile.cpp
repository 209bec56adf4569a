#include "optimize/marginal_profile.hpp"

#include <cmath>
#include <ranges>
#include <utility>

#include "core/numbers.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"

namespace jaunt {
namespace {

constexpr int kMaxNewtonIterationCount = 16;
constexpr double kMaxNewtonDecrement = 0.05;
// Finite differences are accurate if no whitened curvature differs from 1 by more than this factor.
constexpr double kMaxCurvatureRatio = 250;
constexpr double kMinRelativeWidth = 1e-11;

}  // namespace

MarginalProfile::MarginalProfile(const Target& target, int coordinate, const std::vector<double>& start)
    : target_(target), coordinate_(coordinate), value_(start[coordinate]), initial_mean_(start) {
  initial_mean_[coordinate] = 0;
  previous_mean_ = initial_mean_;
  gaussian_ = Gaussian::make_diagonal(initial_mean_, std::vector(start.size(), 1.0));
  move_to_best_point({initial_mean_});
  AxisWidths axes;
  run_task(estimate_axis_widths({gaussian_, log_density_}, kInfinity, axes),
           [&](PointRequest& request) { evaluate_request(request); });
  initial_widths_.assign(axes.widths.begin(), axes.widths.end());
  gaussian_ = Gaussian::make_diagonal(initial_mean_, initial_widths_);
}

void MarginalProfile::evaluate_request(PointRequest& request) const {
  const Eigen::ArrayXd auxiliary_values = request.points.row(coordinate_);
  request.points.row(coordinate_).setConstant(value_);
  make_posterior_evaluator(target_.context, target_.parameterization)(request);
  request.values.array() -= auxiliary_values.square() / 2;
}

void MarginalProfile::move_to_best_point(const Points& candidates) {
  PointRequest request{Eigen::MatrixXd(gaussian_.get_dimension(), std::ssize(candidates))};
  for (const auto [i, candidate] : std::views::enumerate(candidates))
    request.points.col(i) = Eigen::VectorXd::Map(candidate.data(), request.points.rows());
  evaluate_request(request);
  const auto best = std::max_element(request.values.begin(), request.values.end());
  log_density_ = *best;
  gaussian_ = Gaussian(candidates[best - request.values.begin()], gaussian_.get_cholesky_factor());
}

// Returns, in whitened coordinates, the precision of a Gaussian window that is 10 times wider than each
// coordinate's displacement. It keeps the integral finite where the conditional density is itself improper.
Eigen::MatrixXd MarginalProfile::compute_damping_matrix() const {
  Eigen::MatrixXd scaled_factor = map_cholesky_factor(gaussian_).triangularView<Eigen::Lower>();
  for (int r = 0; r < gaussian_.get_dimension(); ++r)
    scaled_factor.row(r) /= 10 * (std::abs(gaussian_.get_mean()[r] - initial_mean_[r]) + initial_widths_[r]);
  return scaled_factor.transpose().lazyProduct(scaled_factor);
}

std::optional<double> MarginalProfile::advance_to(double value) {
  value_ = value;
  const auto step_from_mean = [&](const Eigen::VectorXd& displacement) {
    const Eigen::VectorXd point = map_mean(gaussian_) + displacement;
    return std::vector(point.begin(), point.end());
  };
  // If the profiled coordinate is a logarithm, the others change by a constant or by a geometric progression.
  const Eigen::VectorXd previous_change =
      map_mean(gaussian_) - Eigen::VectorXd::Map(previous_mean_.data(), gaussian_.get_dimension());
  previous_mean_ = gaussian_.get_mean();
  Points candidates;
  for (const double factor : {0.0, 0.1, 1.0, 10.0})
    candidates.push_back(step_from_mean(factor * previous_change));
  move_to_best_point(candidates);
  if (log_density_ == -kInfinity) return log_density_;

  for (int iteration = 0; iteration < kMaxNewtonIterationCount; ++iteration) {
    QuadraticModel quadratic;
    run_task(fit_quadratic_model({gaussian_, log_density_}, {}, quadratic),
             [&](PointRequest& request) { evaluate_request(request); });
    if (!quadratic.curvature.allFinite()) break;
    const SymmetricEigendecomposition spectrum(quadratic.curvature + compute_damping_matrix());
    const Eigen::MatrixXd covariance =
        spectrum.reconstruct_matrix(spectrum.eigenvalues.cwiseAbs().cwiseMax(1e-4).cwiseInverse());
    const Eigen::VectorXd newton_step = covariance.lazyProduct(quadratic.gradient);
    const auto updated_gaussian = make_gaussian_from_whitened_moments(gaussian_, newton_step, covariance);
    if (!updated_gaussian) break;
    candidates = {gaussian_.get_mean()};
    for (const double factor : {4.0, 2.0, 1.0, 0.5, 0.2, 0.05, 1e-2, 1e-3})
      candidates.push_back(step_from_mean(factor * (map_mean(*updated_gaussian) - map_mean(gaussian_))));
    gaussian_ = *updated_gaussian;
    move_to_best_point(candidates);
    if (newton_step.dot(quadratic.gradient) < kMaxNewtonDecrement &&
        spectrum.eigenvalues.minCoeff() > 1 / kMaxCurvatureRatio &&
        spectrum.eigenvalues.maxCoeff() < kMaxCurvatureRatio)
      return log_density_ + gaussian_.get_log_det_cholesky() +
             0.5 * (gaussian_.get_dimension() - 1) * kLogTwoPi;
  }
  return std::nullopt;
}

bool MarginalProfile::is_at_precision_limit() const {
  return (map_cholesky_factor(gaussian_).diagonal().array() <
          kMinRelativeWidth * map_mean(gaussian_).array().abs())
      .any();
}

}  // namespace jaunt
