#pragma once

#include <cstdint>
#include <vector>

#include "sdp/general/low_rank/constraint_operator.hpp"

namespace jaunt {

/// A randomized proof that sum_k coefficients[k] F_k + shift I is positive definite. The argument is that of
/// DefinitenessCertificate, whose Gauss-Seidel preconditioner cannot represent rank-one terms. This one has a
/// diagonal preconditioner and 8 Gaussian columns. A chi-square variate with 8 degrees of freedom is below x
/// with probability at most (x / 2)^4 / 24. All functions except the accessors are collective.
class SlackCertificate {
 public:
  enum class Status { running, definite, indefinite, inconclusive };

  SlackCertificate(const ConstraintOperator& constraints, const RandomKey& key)
      : constraints_(constraints), key_(key) {}

  void start_test(Eigen::VectorXd coefficients, double shift, std::int64_t max_step_count);
  void step();
  Status get_status() const { return status_; }
  const Eigen::VectorXd& get_coefficients() const { return coefficients_; }
  double get_shift() const { return shift_; }
  std::int64_t get_step_count() const { return step_count_; }
  /// If the status is `indefinite`, the direction of negative curvature that shows it.
  const FactorMatrix& get_direction() const { return direction_; }
  void serialize(Archive& archive);

 private:
  void prepare_matrix();

  const ConstraintOperator& constraints_;
  RandomKey key_;
  Status status_ = Status::inconclusive;
  Eigen::VectorXd coefficients_;
  double shift_ = 0;
  std::int64_t attempt_count_ = 0, step_count_ = 0, max_step_count_ = 0;
  FactorMatrix residual_, direction_;
  double residual_squared_norm_ = 0, beta_ = 0, direction_threshold_ = 0, accumulated_error_ = 0;

  // Set by prepare_matrix().
  SlackMatrix matrix_;
  std::vector<double> row_scales_;  // The inverse of the preconditioner.
  FactorMatrix product_;
  double product_roundoff_ = 0;  // Bounds the error of a product with a unit vector, after preconditioning.
  double component_threshold_ = 0;
};

}  // namespace jaunt
