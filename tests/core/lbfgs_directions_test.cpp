#include "core/lbfgs_directions.hpp"

#include <gtest/gtest.h>

namespace jaunt {
namespace {

// With exact line searches on a quadratic, L-BFGS generates conjugate directions for any number of pairs.
TEST(LbfgsDirections, MinimizesQuadraticInDimensionManySteps) {
  const Eigen::VectorXd curvatures{{1, 3, 10, 30, 100}};
  for (const std::size_t max_pair_count : {2, 10}) {
    LbfgsDirections directions(max_pair_count);
    Eigen::VectorXd point = Eigen::VectorXd::Ones(curvatures.size());
    for (Eigen::Index i = 0; i < curvatures.size(); ++i) {
      EXPECT_GT(point.norm(), 1e-3);
      const Eigen::VectorXd gradient = curvatures.cwiseProduct(point);
      const Eigen::VectorXd direction = directions.compute_search(point, gradient).direction;
      point -= gradient.dot(direction) / direction.dot(curvatures.cwiseProduct(direction)) * direction;
    }
    EXPECT_LT(point.norm(), 1e-8);
  }
}

}  // namespace
}  // namespace jaunt
