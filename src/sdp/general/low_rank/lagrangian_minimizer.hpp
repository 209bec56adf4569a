#pragma once

#include <vector>

#include "sdp/general/low_rank/constraint_operator.hpp"
#include "sdp/general/scaled_program.hpp"

namespace jaunt {

/// Minimizes -Tr(F_0 Y) + y . r + penalty |r|^2 / 2 over V, for Y = V V' and r = A(Y) - b, by preconditioned
/// nonlinear conjugate gradients (Polak-Ribiere). The function is quartic along a line, so the line search is
/// exact. All functions except the accessors are collective.
class LagrangianMinimizer {
 public:
  LagrangianMinimizer(const ScaledProgram& program, const ConstraintOperator& constraints)
      : program_(program), constraints_(constraints) {}

  const FactorMatrix& get_factor() const { return factor_; }
  /// start_subproblem() must follow.
  void set_factor(FactorMatrix factor);
  void start_subproblem(Eigen::VectorXd y, double penalty);
  void run_iteration();
  /// Moves V to the minimum along `direction`. start_subproblem() must follow.
  void move_along(FactorMatrix direction);
  /// Recomputes get_values() from V, which removes the rounding errors of the updates.
  void refresh_values();

  /// Returns Tr(F_k Y) for each k.
  const Eigen::VectorXd& get_values() const { return values_; }
  /// Returns y + penalty r.
  Eigen::VectorXd estimate_multipliers() const { return y_ + penalty_ * program_.compute_residual(values_); }
  /// Returns the squared norm of S V in the metric of the preconditioner.
  double get_squared_gradient_norm() const { return squared_gradient_norm_; }
  double compute_trace();
  void serialize(Archive& archive);

 private:
  void update_preconditioner();
  void update_woodbury_matrix(const Eigen::VectorXd& weights);
  void update_gradient();
  void minimize_on_line();

  const ScaledProgram& program_;
  const ConstraintOperator& constraints_;
  FactorMatrix factor_, gradient_, direction_;
  ReplicatedMatrix factor_projection_;
  Eigen::VectorXd values_, y_;
  double penalty_ = 0;
  // The inverse preconditioner is R - R U woodbury_matrix_ U' R, for R = diag(row_scales_).
  std::vector<double> row_scales_;
  ReplicatedMatrix woodbury_matrix_;                            // Empty if it is not used.
  ReplicatedMatrix gradient_projection_, gradient_correction_;  // U' R G, and -woodbury_matrix_ times that.
  double squared_gradient_norm_ = 0, beta_ = 0;
};

}  // namespace jaunt
