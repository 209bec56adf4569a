#pragma once

#include "sampler/adaptation/mode_search/optimum_catalog.hpp"

namespace jaunt {

/// Points on concentric spheres around known modes, in coordinates that are scaled by `scales`.
struct SpherePoints {
  Eigen::VectorXd center, scales;
  Eigen::MatrixXd offsets;  ///< One per column, in units of `scales`.
  int parent = kNoOptimum;  ///< The mode that alone determines the center, if any.

  Eigen::VectorXd get_point(Eigen::Index index) const {
    return center + scales.cwiseProduct(offsets.col(index));
  }
  /// Moves a point on its sphere, against `gradient` and as far in a random direction.
  void descend_point(Eigen::Index index, const Eigen::VectorXd& gradient, RandomStream& random);

  void serialize(Archive& archive);
};

/// Returns the number of gradients that a ValleyDescent takes. It reaches a valley in about 10 steps, and
/// then explores it.
inline Eigen::Index count_descent_steps(Eigen::Index dimension) {
  constexpr Eigen::Index kMaxStepCount = 30, kStepsPerDimension = 2;
  return std::min(kMaxStepCount, kStepsPerDimension * dimension);
}

Eigen::VectorXd draw_normal_vector(Eigen::Index size, RandomStream& random);

}  // namespace jaunt
