#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

#include "sdp/general/semidefinite_program.hpp"

namespace jaunt {

/// A program whose matrices, and whose vector b of right-hand sides, have unit norm or are zero. Rows that no
/// matrix uses are removed, and dense matrices of rank one are replaced by rank-one terms.
///
/// A vector of "values" holds Tr(F_k Y) at index k, from k = 0. A vector of "coefficients" holds the weight
/// of each F_k in a linear combination, so that (-1, y) gives the dual slack matrix S.
class ScaledProgram {
 public:
  /// `program` must be canonical. If `has_trace_limit` is true, its last constraint is the trace limit.
  ScaledProgram(SemidefiniteProgram program, bool has_trace_limit);

  const SemidefiniteProgram& get_data() const { return data_; }
  Eigen::Index get_constraint_count() const { return right_hand_sides_.size(); }
  const Eigen::VectorXd& get_right_hand_sides() const { return right_hand_sides_; }
  bool has_objective() const { return has_objective_; }
  /// The objective of the original program divided by that of this one.
  double get_objective_scale() const { return matrix_norms_[0] * right_hand_side_norm_; }

  /// Returns A(Y) - b.
  Eigen::VectorXd compute_residual(const Eigen::VectorXd& values) const {
    return values.tail(get_constraint_count()) - right_hand_sides_;
  }
  /// Returns the larger of |A(Y) - b| / |b| in this program, and measure_original_residual. The first is
  /// invariant to units. The second detects a violation that a few large entries hide from it. A trace limit
  /// is excluded from both, and its residual is relative to the limit.
  double measure_residual(const Eigen::VectorXd& residual) const;
  /// Returns the denominator of the relative gap.
  double compute_gap_scale(double objective) const;
  /// Returns b . y plus a bound on the rounding errors of the scaling, of the sum and of printing it.
  double compute_upper_bound(const Eigen::VectorXd& y) const;
  /// Converts a solution of this program to one of the original program.
  ProgramSolution unscale_solution(ProgramSolution solution) const;

 private:
  SemidefiniteProgram data_;
  std::size_t original_row_count_;
  std::vector<std::int32_t> original_rows_;
  Eigen::VectorXd right_hand_sides_, matrix_norms_;
  Eigen::VectorXd original_right_hand_sides_;  // Without the trace limit.
  double right_hand_side_norm_ = 1;
  bool has_objective_ = false;
};

/// Returns, for each constraint Tr(F_k Y) = 0 whose F_k is a sum of rank-one terms of one sign, that sign,
/// and otherwise 0. No feasible Y is then definite, and the dual optimum is approached only as sign * y_k
/// grows.
Eigen::VectorXd find_semidefinite_constraints(const SemidefiniteProgram& program);

/// Returns the coefficients (cost_coefficient, y).
Eigen::VectorXd make_coefficients(double cost_coefficient, const Eigen::VectorXd& y);

}  // namespace jaunt
