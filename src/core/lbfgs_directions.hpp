#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <ranges>
#include <vector>

namespace jaunt {

/// The search directions of L-BFGS minimization (Nocedal 1980). The caller owns the loop and the line search.
class LbfgsDirections {
 public:
  explicit LbfgsDirections(std::size_t max_pair_count) : max_pair_count_(max_pair_count) {}

  struct Search {
    Eigen::VectorXd direction;
    double initial_step;  ///< 1, except that the first search takes a step of unit length.
  };

  /// Records the next iterate, and returns the line search to run from it.
  Search compute_search(const Eigen::VectorXd& point, const Eigen::VectorXd& gradient) {
    if (last_point_.size() > 0) record_pair(point, gradient);
    last_point_ = point;
    last_gradient_ = gradient;
    Eigen::VectorXd direction = -gradient;
    if (pairs_.empty()) return {direction, 1 / direction.norm()};

    for (CurvaturePair& pair : pairs_ | std::views::reverse) {
      pair.coefficient = pair.displacement.dot(direction) / pair.curvature;
      direction -= pair.coefficient * pair.gradient_change;
    }
    direction /= pairs_.back().gradient_change.squaredNorm() / pairs_.back().curvature;
    for (const CurvaturePair& pair : pairs_)
      direction +=
          (pair.coefficient - pair.gradient_change.dot(direction) / pair.curvature) * pair.displacement;
    return {std::move(direction), 1};
  }

 private:
  struct CurvaturePair {
    Eigen::VectorXd displacement, gradient_change;
    double curvature = 0;    ///< displacement . gradient_change
    double coefficient = 0;  ///< Passed from the first loop of the two-loop recursion to the second.
  };

  void record_pair(const Eigen::VectorXd& point, const Eigen::VectorXd& gradient) {
    if (pairs_.size() == max_pair_count_) pairs_.erase(pairs_.begin());
    CurvaturePair& pair = pairs_.emplace_back(point - last_point_, gradient - last_gradient_);
    pair.curvature = pair.displacement.dot(pair.gradient_change);
  }

  std::size_t max_pair_count_;
  std::vector<CurvaturePair> pairs_;  ///< Oldest first.
  Eigen::VectorXd last_point_, last_gradient_;
};

}  // namespace jaunt
