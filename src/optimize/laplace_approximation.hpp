#pragma once

#include <optional>

#include "core/numbers.hpp"
#include "optimize/task.hpp"
#include "proposal/gaussian/gaussian.hpp"

namespace jaunt {

/// A Gaussian approximation of a density near one point.
struct LaplaceApproximation {
  Gaussian gaussian;
  double log_density = 0;  ///< Of the target, at the mean of `gaussian`.
  /// The Hessian was negative definite, and no boundary or nonlinearity reduced the widths.
  bool is_regular = false;

  double compute_log_mass() const;
};

/// The derivatives of a log density at one point.
struct QuadraticModel {
  Eigen::VectorXd gradient;
  Eigen::MatrixXd curvature;  ///< Minus the Hessian.
};

struct DifferenceOptions {
  bool has_gradient = false;
  double noise = 0;  ///< The standard deviation of the numerical noise in the log density.
};

/// Computes finite differences at the mean of `local.gaussian`, in its whitened coordinates.
Task fit_quadratic_model(const LaplaceApproximation& local, DifferenceOptions options, QuadraticModel& model);

struct AxisWidths {
  /// In units of each axis, the distance at which the quadratic term of the log density is about 1/2.
  Eigen::VectorXd widths;
  /// At a discontinuity only the interior side is used. This is its sign, and 0 for the other axes.
  Eigen::VectorXd interior_directions;
};

/// Measures the widths of the density along the axes of `local.gaussian`, from its mean. An axis is not
/// measured further once it is known to be longer than `max_width`.
Task estimate_axis_widths(const LaplaceApproximation& local, double max_width, AxisWidths& result);

struct LaplaceStart {
  Gaussian gaussian;  ///< Its mean is near a maximum. A good guess of the covariance saves evaluations.
  bool has_gradient = false;
  /// Keep `gaussian`, at a cost linear in the dimension, if a few second differences agree with it.
  bool may_be_final = false;
  double max_width = kInfinity;  ///< Limits the axes along which the density is constant.

  void serialize(Archive& archive) {
    archive("gaussian", gaussian);
    archive("has_gradient", has_gradient);
    archive("may_be_final", may_be_final);
    archive("max_width", max_width);
  }
};

/// Fits by finite differences, and refines the maximum by Newton steps. Where the Hessian is singular or a
/// support boundary is near, the widths are measured from the density directly.
Task fit_laplace_approximation(LaplaceStart start, LaplaceApproximation& result);

/// Like fit_laplace_approximation(), at the mean of `enclosing.gaussian`, which need not be a maximum. In no
/// direction is the result wider than half of that Gaussian.
Task fit_local_gaussian(LaplaceApproximation enclosing, std::optional<LaplaceApproximation>& result);

/// Returns `gaussian` moved to `mean`.
Gaussian move_gaussian(const Gaussian& gaussian, const Eigen::VectorXd& mean);

/// Returns the Gaussian with `mean` and the covariance `factor` `factor`', for any square `factor`.
Gaussian make_factored_gaussian(const Eigen::VectorXd& mean, const Eigen::MatrixXd& factor);

/// Returns the points that have the coordinates `whitened_points` with respect to `gaussian`.
Eigen::MatrixXd unwhiten_points(const Gaussian& gaussian, const Eigen::MatrixXd& whitened_points);

}  // namespace jaunt
