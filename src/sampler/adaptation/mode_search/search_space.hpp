#pragma once

#include <numbers>

#include "core/random.hpp"
#include "optimize/point_batch.hpp"

namespace jaunt {

/// The unconstrained coordinates y of the mode search, in which the prior has unit width.
///
/// Likelihoods are most nearly quadratic in a model's own parameters. So y is linear in a parameter with a
/// uniform prior, and in the logarithm of one with a log-uniform prior, except that it approaches each bound
/// exponentially. A periodic y wraps around. Any other y is the normal score of the prior.
///
/// The objective is the log posterior density plus a logarithmic barrier at each bound. Its maximum and
/// curvature then match the mean and variance even of a mode that is flat or cut off by a bound.
class SearchSpace {
 public:
  static constexpr double kHalfWidth = std::numbers::sqrt3;  ///< Of a uniform prior, in y.

  /// The coordinates of one scalar or ordered vector with a uniform, log-uniform or periodic prior.
  struct Interval {
    int first_coordinate, coordinate_count;
    double lower, upper;  ///< In z.
    bool is_periodic;
  };

  /// `space` must outlive this object.
  explicit SearchSpace(const ParameterSpace& space);

  const ParameterSpace& get_parameter_space() const { return *space_; }
  Eigen::Index get_dimension() const { return space_->get_dimension(); }
  /// Returns the parameterization whose z is linear in y, away from the bounds.
  const Parameterization& get_parameterization() const { return parameterization_; }
  const std::vector<Interval>& get_intervals() const { return intervals_; }

  /// Returns the batch that evaluates `request`, whose points are y.
  PointBatch make_batch(const PointRequest& request) const;
  /// Writes the objective and its gradients, from the evaluated result of make_batch(), to `request`.
  void read_batch(const PointBatch& batch, PointRequest& request) const;

  /// Returns the points at `y`, with x and the log prior.
  ReplicatedPoints make_points(const Eigen::MatrixXd& y) const;
  /// Also recovers the log likelihoods and log densities from the objective's `values`.
  ReplicatedPoints make_points(const Eigen::MatrixXd& y, const Eigen::VectorXd& values) const;
  /// Returns the y of `points`, of which only x is read. A point outside the prior's support gets NaN.
  Eigen::MatrixXd to_search_space(const ReplicatedPoints& points) const;
  /// Like make_points() and to_search_space(), for x alone. A periodic x may be outside its range.
  Eigen::MatrixXd compute_model_points(const Eigen::MatrixXd& y) const;
  Eigen::MatrixXd to_search_space(const Eigen::MatrixXd& x) const;

  /// Returns the log posterior density with respect to y, minus the objective.
  double compute_log_density_offset(const Eigen::VectorXd& y) const;

  /// Reduces each periodic coordinate of a point or a displacement to the range of the prior.
  void wrap_periodic(Eigen::Ref<Eigen::VectorXd> y) const;
  bool is_periodic(Eigen::Index coordinate) const {
    return interval_indices_[coordinate] >= 0 && intervals_[interval_indices_[coordinate]].is_periodic;
  }
  /// Moves each bounded coordinate into the range in which y is linear, and sorts ordered vectors.
  void move_into_bounds(Eigen::Ref<Eigen::VectorXd> y) const;
  /// Returns for each coordinate the magnitude up to which it is linear or a normal score.
  Eigen::VectorXd get_linear_limits() const;
  /// Returns a draw of one coordinate from its prior, regardless of any ordering.
  double draw_coordinate(Eigen::Index coordinate, RandomStream& random) const;
  Eigen::VectorXd draw_prior_point(RandomStream& random) const;

 private:
  void write_sampler_points(const Eigen::MatrixXd& y, MatrixView<double> z) const;

  const ParameterSpace* space_;
  Parameterization parameterization_;
  std::vector<Interval> intervals_;
  std::vector<int> interval_indices_;  ///< For each coordinate. Negative for a normal score.
  std::vector<int> periodic_coordinates_;
};

}  // namespace jaunt
