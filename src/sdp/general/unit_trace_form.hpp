#pragma once

#include <Eigen/SparseCore>
#include <optional>
#include <vector>

#include "sdp/general/semidefinite_program.hpp"

namespace jaunt {

/// A program rescaled so that Tr X = 1 and each matrix has unit Frobenius norm. With b = right_hand_sides and
/// any multipliers y, its optimum is at most b . y + the maximum eigenvalue of H = cost - sum y_k F_k.
///
/// A symmetric matrix is stored in svec form: see SvecPattern.
struct UnitTraceForm {
  /// `program` must be canonical. If its constraints do not fix the trace, `trace_limit` is imposed through
  /// an additional slack row. Throws InputError if the trace is unknown or not positive.
  UnitTraceForm(const SemidefiniteProgram& program, std::optional<double> trace_limit);

  /// The objective and constraint violation of a matrix X of unit trace.
  struct PrimalMetrics {
    double objective = 0;
    double infeasibility = 1;  ///< See measure_residual.
    double infeasibility_correction =
        0;  ///< y . (A(X) - b): the first-order contribution of the constraint violation to the objective.
  };
  PrimalMetrics compute_metrics(const Eigen::VectorXd& x, const Eigen::VectorXd& y) const;

  Eigen::VectorXd compute_hamiltonian(const Eigen::VectorXd& y) const { return cost - constraints * y; }
  Eigen::VectorXd compute_residual(const Eigen::VectorXd& x) const {
    return constraints.transpose() * x - right_hand_sides;
  }

  /// Returns the larger of |A(X) - b| / |b| and measure_original_residual.
  double measure_residual(const Eigen::VectorXd& residual) const;

  /// Bounds the effect of rounding errors, in the data and in a dense eigenvalue, on the upper bound at `y`.
  double compute_roundoff_bound(const Eigen::VectorXd& y) const;
  /// Returns the denominator of the relative gap.
  double compute_gap_scale(double objective) const;

  Eigen::Index row_count = 0;
  std::vector<std::pair<std::int32_t, std::int32_t>> off_diagonal_indices;
  Eigen::VectorXd cost, right_hand_sides;
  Eigen::SparseMatrix<double> constraints;  ///< One svec column per constraint.
  Eigen::VectorXd original_right_hand_sides, original_constraint_norms;
  double trace = 0;
  double trace_error = 0;        ///< Relative error of an inferred trace.
  bool has_trace_limit = false;  ///< If true, the last row is the slack variable of the trace limit.
  double objective_scale = 1;    ///< The objective of the original program divided by that of this form.
};

}  // namespace jaunt
