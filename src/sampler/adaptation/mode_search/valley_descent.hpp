#pragma once

#include "sampler/adaptation/mode_search/sphere_points.hpp"

namespace jaunt {

/// Looks for a point in the basin of a narrow mode among wide ones. Such a mode dominates the density only
/// where the tails of the wide ones are lowest. So this descends the density on a sphere, and keeps the point
/// whose gradient the confirmed modes explain worst. The density itself is uninformative there.
class ValleyDescent {
 public:
  ValleyDescent() = default;
  /// The steps are divided evenly among `starts`.
  ValleyDescent(const SearchSpace& space, SpherePoints starts, bool has_gradient);

  bool is_finished() const { return remaining_step_count_ == 0; }
  PointRequest& get_request() { return request_; }
  /// Scores the gradient in the evaluated request, and takes a step. `explained_directions` has a column for
  /// each unit gradient that once scored highest, yet led to a known mode.
  void resume(const SearchSpace& space, const OptimumCatalog& catalog,
              const Eigen::MatrixXd& explained_directions, RandomStream& random);

  int get_parent() const { return positions_.parent; }
  /// Returns an empty vector if the confirmed modes explain every gradient so far.
  const Eigen::VectorXd& get_best_point() const { return best_point_; }
  const Eigen::VectorXd& get_best_direction() const { return best_direction_; }  ///< Its unit gradient.

  void serialize(Archive& archive);

 private:
  Eigen::Index get_position_index() const;
  double get_difference_step() const;
  void update_request(const SearchSpace& space);

  SpherePoints positions_;
  Eigen::Index remaining_step_count_ = 0;
  PointRequest request_;
  Eigen::VectorXd best_point_, best_direction_;
  double best_score_ = 0;
};

}  // namespace jaunt
