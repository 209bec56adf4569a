#include "sdp/general/low_rank/lagrangian_minimizer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/numbers.hpp"
#include "sdp/linalg/cholesky.hpp"

namespace jaunt {
namespace {

// With more rank-one terms, they are not a few outliers of the spectrum, and the preconditioner omits them.
constexpr Eigen::Index kMaxWoodburyTermCount = 32;

// Returns the nearest local minimum, downhill from 0, of the quartic with the coefficients c[0] of t to c[3]
// of t^4. The preconditioner makes a typical step about 1.
double minimize_quartic(const std::array<double, 4>& c) {
  const double sign = c[0] > 0 ? -1 : 1;
  const auto is_descending = [&](double distance) {
    const double t = sign * distance;
    return sign * (c[0] + t * (2 * c[1] + t * (3 * c[2] + t * 4 * c[3]))) < 0;
  };
  double lower = 0, upper = 0x1p-60;
  while (upper < 0x1p30 && is_descending(upper)) lower = std::exchange(upper, 2 * upper);
  for (int bisection = 0; bisection < 30; ++bisection) {
    const double midpoint = (lower + upper) / 2;
    (is_descending(midpoint) ? lower : upper) = midpoint;
  }
  return sign * lower;
}

}  // namespace

void LagrangianMinimizer::set_factor(FactorMatrix factor) {
  factor_ = std::move(factor);
  gradient_ = constraints_.get_pattern().make_dense_matrix<double>(factor_.get_column_count());
  direction_ = gradient_;
  refresh_values();
}

void LagrangianMinimizer::refresh_values() {
  factor_projection_ = constraints_.project_matrix(factor_);
  values_ = constraints_.compute_values(factor_, factor_projection_, factor_, factor_projection_)[0];
}

double LagrangianMinimizer::compute_trace() {
  return constraints_.add_scaled_matrix(factor_, 0, factor_, std::vector<double>(row_scales_.size(), 1.0));
}

void LagrangianMinimizer::start_subproblem(Eigen::VectorXd y, double penalty) {
  y_ = std::move(y);
  penalty_ = penalty;
  update_preconditioner();
  update_gradient();
  beta_ = 0;
}

// The Hessian of row i of V is about S_ii I + 2 penalty sum_k (F_k V)_i' (F_k V)_i. The preconditioner is the
// norm of row i of S plus a multiple of the trace of that sum, without its cross terms.
void LagrangianMinimizer::update_preconditioner() {
  const DistributedSparseMatrix& pattern = constraints_.get_pattern();
  const std::size_t row_count = pattern.get_local_row_count(), column_count = factor_.get_column_count();
  SlackMatrix slack = constraints_.combine_matrices(make_coefficients(-1, y_), std::identity());
  for (double& element : slack.elements) element *= element;
  row_scales_ = constraints_.compute_row_sums(slack);

  SlackMatrix squares =
      constraints_.combine_matrices(make_coefficients(0, Eigen::VectorXd::Ones(y_.size())), square);
  const Eigen::VectorXd rank_one_curvatures =
      penalty_ / 2 * squares.rank_one_weights.cwiseProduct(factor_projection_.rowwise().squaredNorm());
  const bool uses_woodbury = constraints_.get_rank_one_count() <= kMaxWoodburyTermCount;
  Eigen::VectorXd diagonal_weights = slack.rank_one_weights.cwiseAbs();
  if (uses_woodbury) {
    diagonal_weights = diagonal_weights.cwiseMin(1);
  } else {
    diagonal_weights += rank_one_curvatures;
  }
  const std::vector<double> rank_one_diagonal = constraints_.compute_rank_one_diagonal(diagonal_weights);
  FactorMatrix squared_norms = pattern.make_dense_matrix<double>(kFactorLaneCount), traces = squared_norms;
  for (std::size_t i = 0; i < row_count; ++i)
    squared_norms[i][0] = std::inner_product(factor_[i], factor_[i] + column_count, factor_[i], 0.0);
  constraints_.multiply_matrix(squares, squared_norms,
                               ReplicatedMatrix::Zero(constraints_.get_rank_one_count(), kFactorLaneCount),
                               row_scales_, traces);
  for (std::size_t i = 0; i < row_count; ++i)
    row_scales_[i] = std::sqrt(row_scales_[i]) + rank_one_diagonal[i] + penalty_ / 2 * traces[i][0];
  const double mean = sum_reproducibly(pattern.get_communicator(), row_scales_) /
                      static_cast<double>(pattern.get_global_row_count());
  for (double& scale : row_scales_) scale = 1 / (scale + 1e-3 * mean + 1e-100);

  update_woodbury_matrix(
      (slack.rank_one_weights + rank_one_curvatures).head(uses_woodbury ? rank_one_curvatures.size() : 0));
}

// The weight of a term such as 1 1' in minimum bisection grows far above the rest of the spectrum of S. Terms
// of negative weight are omitted.
void LagrangianMinimizer::update_woodbury_matrix(const Eigen::VectorXd& weights) {
  const Eigen::Index term_count = weights.size();
  woodbury_matrix_.setIdentity(term_count, term_count);
  if (term_count == 0) return;
  const std::size_t column_count = pad_column_count(term_count);
  FactorMatrix scaled_u = constraints_.get_pattern().make_dense_matrix<double>(column_count);
  constraints_.update_direction(
      scaled_u, 0, scaled_u, row_scales_,
      -ReplicatedMatrix::Identity(term_count, static_cast<Eigen::Index>(column_count)));
  ReplicatedMatrix capacitance = constraints_.project_matrix(scaled_u).leftCols(term_count);
  capacitance.diagonal() *= 1 + 1e-10;
  capacitance.diagonal() += weights.cwiseMax(1e-100).cwiseInverse();
  const auto size = static_cast<std::size_t>(term_count);
  const MatrixView<double> view{capacitance.data(), static_cast<int>(size), size, size};
  factorize_cholesky(view);
  for (auto row : woodbury_matrix_.rowwise()) solve_cholesky(view, {row.data(), size});
}

void LagrangianMinimizer::update_gradient() {
  const SlackMatrix slack =
      constraints_.combine_matrices(make_coefficients(-1, estimate_multipliers()), std::identity());
  const std::vector<double> sums =
      constraints_.multiply_matrix(slack, factor_, factor_projection_, row_scales_, gradient_);
  double squared_norm = sums[1], overlap = sums[2];
  gradient_correction_.setZero(factor_projection_.rows(), factor_projection_.cols());
  if (woodbury_matrix_.size() > 0) {
    const ReplicatedMatrix projection = constraints_.project_matrix(gradient_, row_scales_.data());
    gradient_correction_ = -woodbury_matrix_.lazyProduct(projection);
    squared_norm += gradient_correction_.cwiseProduct(projection).sum();
    if (gradient_projection_.size() == projection.size())
      overlap += gradient_correction_.cwiseProduct(gradient_projection_).sum();
    gradient_projection_ = projection;
  }
  beta_ = squared_gradient_norm_ > 0 ? std::max(0.0, (squared_norm - overlap) / squared_gradient_norm_) : 0;
  squared_gradient_norm_ = squared_norm;
}

void LagrangianMinimizer::minimize_on_line() {
  const ReplicatedMatrix direction_projection = constraints_.project_matrix(direction_);
  const auto [cross, quadratic] =
      constraints_.compute_values(factor_, factor_projection_, direction_, direction_projection);
  // Y changes by t (V D' + D V') + t^2 D D'.
  std::array<double, 4> coefficients{-2 * cross[0], -quadratic[0], 0, 0};
  const Eigen::VectorXd& b = program_.get_right_hand_sides();
  for (Eigen::Index k = 1; k < values_.size(); ++k) {
    const double multiplier = y_[k - 1] + penalty_ * (values_[k] - b[k - 1]);
    coefficients[0] += 2 * multiplier * cross[k];
    coefficients[1] += multiplier * quadratic[k] + 2 * penalty_ * square(cross[k]);
    coefficients[2] += 2 * penalty_ * cross[k] * quadratic[k];
    coefficients[3] += penalty_ / 2 * square(quadratic[k]);
  }
  const double step = minimize_quartic(coefficients);
  constraints_.add_scaled_matrix(factor_, step, direction_, row_scales_);
  factor_projection_ += step * direction_projection;
  values_ += 2 * step * cross + square(step) * quadratic;
}

void LagrangianMinimizer::run_iteration() {
  constraints_.update_direction(direction_, beta_, gradient_, row_scales_, gradient_correction_);
  minimize_on_line();
  update_gradient();
}

void LagrangianMinimizer::move_along(FactorMatrix direction) {
  direction_ = std::move(direction);
  minimize_on_line();
}

void LagrangianMinimizer::serialize(Archive& archive) {
  const DistributedSparseMatrix& pattern = constraints_.get_pattern();
  pattern.serialize_matrix(archive, "factor", factor_);
  pattern.serialize_matrix(archive, "gradient", gradient_);
  pattern.serialize_matrix(archive, "direction", direction_);
  pattern.serialize_row_values(archive, "row_scales", row_scales_);
  archive("factor_projection", factor_projection_);
  archive("values", values_);
  archive("y", y_);
  archive("penalty", penalty_);
  archive("woodbury_matrix", woodbury_matrix_);
  archive("gradient_projection", gradient_projection_);
  archive("gradient_correction", gradient_correction_);
  archive("squared_gradient_norm", squared_gradient_norm_);
  archive("beta", beta_);
}

}  // namespace jaunt
