#pragma once

#include <Eigen/Core>
#include <algorithm>

namespace jaunt {

/// Returns the larger of |r| / (1 + |c|) and the maximum of |r_k| / (1 + |c_k|), for the residual r and the
/// right-hand sides c in the units of the input. The second term is independent of the other constraints.
inline double measure_original_residual(const Eigen::VectorXd& residual,
                                        const Eigen::VectorXd& right_hand_sides) {
  if (residual.size() == 0) return 0;
  return std::max(residual.norm() / (1 + right_hand_sides.norm()),
                  (residual.array().abs() / (1 + right_hand_sides.array().abs())).maxCoeff());
}

}  // namespace jaunt
