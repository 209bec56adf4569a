#include "sdp/general/primal_dual_method.hpp"

#include <cmath>

namespace jaunt {

SolutionErrors SolutionErrors::measure_point(const ScaledProgram& program, const Eigen::VectorXd& values,
                                             const Eigen::VectorXd& y, double dual_residual,
                                             double dual_effect) {
  const Eigen::VectorXd residual = program.compute_residual(values);
  if (!residual.allFinite() || !y.allFinite()) return {};
  // Without an objective, y = 0 is an exact dual solution.
  if (!program.has_objective()) return {0, program.measure_residual(residual), 0, 0};
  const double gap = std::abs(program.get_right_hand_sides().dot(y) - values[0]) + std::abs(y.dot(residual)) +
                     std::abs(dual_effect);
  return {values[0], program.measure_residual(residual), dual_residual,
          gap / program.compute_gap_scale(values[0])};
}

void SolutionErrors::serialize(Archive& archive) {
  archive("objective", objective);
  archive("primal_residual", primal_residual);
  archive("dual_residual", dual_residual);
  archive("gap", gap);
}

void MethodReport::serialize(Archive& archive) {
  archive("errors", errors);
  archive("upper_bound", upper_bound);
  archive("defect", defect);
  archive("iteration_count", iteration_count);
}

}  // namespace jaunt
