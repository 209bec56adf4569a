#pragma once

#include <optional>
#include <vector>

#include "optimize/laplace_approximation.hpp"
#include "optimize/point_batch.hpp"

namespace jaunt {

/// Follows a ridge of the density along one coordinate. At each value of that coordinate, it maximizes over
/// the others by damped Newton steps and integrates them by Laplace's method. All functions except the
/// accessor are collective.
class MarginalProfile {
 public:
  /// `start` is a point in the support. `target` must outlive this object.
  MarginalProfile(const Target& target, int coordinate, const std::vector<double>& start);

  /// Moves the profiled coordinate to `value`, and returns the log marginal density there: -infinity outside
  /// the support, and nullopt if the maximization does not converge. It extrapolates from the previous two
  /// points, so successive values should be equally spaced.
  std::optional<double> advance_to(double value);

  /// Returns whether the ridge is nearly too thin for finite differences in double precision.
  bool is_at_precision_limit() const;

 private:
  void evaluate_request(PointRequest& request) const;
  void move_to_best_point(const Points& candidates);
  Eigen::MatrixXd compute_damping_matrix() const;

  const Target& target_;
  int coordinate_;
  double value_;
  /// The conditional maximum and covariance. The profiled coordinate is replaced by an independent standard
  /// normal, so that the full-dimensional routines apply.
  Gaussian gaussian_;
  double log_density_ = 0;
  std::vector<double> initial_mean_, initial_widths_, previous_mean_;
};

}  // namespace jaunt
