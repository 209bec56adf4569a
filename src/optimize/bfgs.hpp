#pragma once

#include "core/numbers.hpp"
#include "optimize/task.hpp"

namespace jaunt {

/// The initial point and the step limits of one optimizer run. The function should vary on a scale of at most
/// 1 in each coordinate, as a log posterior does in units of the prior's width.
struct OptimizerStart {
  Eigen::VectorXd point;
  /// A lower triangular F, such that F F' approximates the inverse curvature. The default is the identity.
  Eigen::MatrixXd factor{};
  bool has_gradient = false;  ///< If false, derivatives are finite differences.
  /// The largest change of a coordinate in one step. Short steps stay in the current basin.
  double max_step = 1;
  /// If finite, steps are too short to reach this value, so that they follow the path of steepest ascent.
  double expected_max_value = kInfinity;
  /// The magnitude beyond which the function barely depends on each coordinate, if any. No curvature leads
  /// back from there, so every iteration also tries a direct step.
  Eigen::VectorXd saturation_limits{};

  void serialize(Archive& archive) {
    archive("point", point);
    archive("factor", factor);
    archive("has_gradient", has_gradient);
    archive("max_step", max_step);
    archive("expected_max_value", expected_max_value);
    archive("saturation_limits", saturation_limits);
  }
};

/// The optimizer's latest point at which it knows the gradient.
struct OptimizerState {
  Eigen::VectorXd point, gradient;
  Eigen::MatrixXd factor;  ///< F F' is the estimate of the inverse curvature.
  double value = -kInfinity;
  double noise = 0;  ///< The standard deviation of the function's numerical noise.
  int iteration_count = 0;
  bool has_converged = false;
};

/// Maximizes a function by BFGS, and keeps `state` current. An iteration makes two requests: several steps
/// along the search direction, and a whole gradient. `state.value` stays -infinity if the function is
/// -infinity at the start.
Task maximize_function(OptimizerStart start, OptimizerState& state);

}  // namespace jaunt
