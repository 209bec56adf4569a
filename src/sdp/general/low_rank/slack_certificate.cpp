#include "sdp/general/low_rank/slack_certificate.hpp"

#include <cmath>
#include <functional>
#include <span>
#include <utility>

#include "sdp/common/bound_search.hpp"

namespace jaunt {

void SlackCertificate::start_test(Eigen::VectorXd coefficients, double shift, std::int64_t max_step_count) {
  const DistributedSparseMatrix& pattern = constraints_.get_pattern();
  status_ = Status::running;
  coefficients_ = std::move(coefficients);
  shift_ = shift;
  max_step_count_ = max_step_count;
  ++attempt_count_;
  step_count_ = 0;
  beta_ = direction_threshold_ = accumulated_error_ = 0;
  prepare_matrix();
  direction_ = pattern.make_dense_matrix<double>(kFactorLaneCount);
  residual_ = pattern.draw_normal_matrix<double>(kFactorLaneCount, key_[attempt_count_]);
  for (std::size_t i = 0; i < row_scales_.size(); ++i) {
    for (double& value : std::span(residual_[i], kFactorLaneCount)) value /= std::sqrt(row_scales_[i]);
  }
  residual_squared_norm_ = constraints_.add_scaled_matrix(residual_, 0, direction_, row_scales_);
}

// The preconditioner dominates the absolute row sums of the sparse terms, so after preconditioning they have
// a norm of at most 1. The norm of the rank-one terms is at most their trace.
void SlackCertificate::prepare_matrix() {
  constexpr double kMaxProjectionRoundingCount = 2100;  // The rows of a tile, and the sum over the tiles.
  const DistributedSparseMatrix& pattern = constraints_.get_pattern();
  matrix_ = constraints_.combine_matrices(coefficients_, std::identity());
  const SlackMatrix magnitudes =
      constraints_.combine_matrices(coefficients_.cwiseAbs(), [](double value) { return std::abs(value); });
  row_scales_ = constraints_.compute_row_sums(magnitudes);
  std::vector<double> rank_one_diagonal = constraints_.compute_rank_one_diagonal(magnitudes.rank_one_weights);
  for (std::size_t i = 0; i < row_scales_.size(); ++i) {
    matrix_.elements[constraints_.get_diagonal_index(i)] += shift_;
    row_scales_[i] = 1 / (row_scales_[i] + rank_one_diagonal[i] + shift_ + 1e-100);
    rank_one_diagonal[i] *= row_scales_[i];
  }
  const double rank_one_norm = sum_reproducibly(pattern.get_communicator(), rank_one_diagonal);
  const auto rounding_count =
      static_cast<double>(pattern.get_max_row_length() + constraints_.get_max_overlap_count() +
                          constraints_.get_rank_one_count() + 32);
  product_roundoff_ =
      0x1p-52 * (rounding_count * (1 + rank_one_norm) + kMaxProjectionRoundingCount * rank_one_norm);
  component_threshold_ = std::sqrt(2 * std::pow(24 * compute_error_probability(attempt_count_), 0.25));
  product_ = pattern.make_dense_matrix<double>(kFactorLaneCount);
}

void SlackCertificate::step() {
  ++step_count_;
  const double direction_norm = std::sqrt(constraints_.update_direction(
      direction_, beta_, residual_, row_scales_,
      ReplicatedMatrix::Zero(constraints_.get_rank_one_count(), kFactorLaneCount)));
  accumulated_error_ += 0x1p-49 * (direction_norm + std::sqrt(residual_squared_norm_));
  direction_threshold_ = component_threshold_ + beta_ * direction_threshold_;
  if (direction_norm < direction_threshold_ * (1 - accumulated_error_ / component_threshold_)) {
    status_ = Status::definite;
    return;
  }
  const double curvature = constraints_.multiply_matrix(
      matrix_, direction_, constraints_.project_matrix(direction_), row_scales_, product_)[0];
  if (!(curvature > 0 && accumulated_error_ < component_threshold_ && step_count_ < max_step_count_)) {
    status_ = curvature <= 0 ? Status::indefinite : Status::inconclusive;
    return;
  }
  const double previous_squared_norm = residual_squared_norm_, alpha = previous_squared_norm / curvature;
  residual_squared_norm_ = constraints_.add_scaled_matrix(residual_, alpha, product_, row_scales_);
  accumulated_error_ += product_roundoff_ * alpha * direction_norm;
  beta_ = residual_squared_norm_ / previous_squared_norm;
}

void SlackCertificate::serialize(Archive& archive) {
  archive("attempt_count", attempt_count_);
  archive("status", status_);
  if (status_ != Status::running) return;
  archive("coefficients", coefficients_);
  archive("shift", shift_);
  archive("step_count", step_count_);
  archive("max_step_count", max_step_count_);
  constraints_.get_pattern().serialize_matrix(archive, "residual", residual_);
  constraints_.get_pattern().serialize_matrix(archive, "direction", direction_);
  archive("residual_squared_norm", residual_squared_norm_);
  archive("beta", beta_);
  archive("direction_threshold", direction_threshold_);
  archive("accumulated_error", accumulated_error_);
  if (archive.is_loading()) prepare_matrix();
}

}  // namespace jaunt
