#include "sampler/tempering/tempered_targets.hpp"

#include "core/numbers.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"

namespace jaunt {
namespace {

enum ModeAssignmentRow {
  kAssignedModeRow,
  kTemperedScoreRow,
  kUntemperedScoreRow,
  kMaxUntemperedScoreRow,
  kAssignmentRowCount
};

}  // namespace

void PowerTarget::update_log_densities(WalkerView points) const {
  const double *log_prior = points.get_log_prior(), *log_likelihood = points.get_log_likelihood();
  double* log_density = points.get_log_density();
  for (std::size_t i = 0; i < points.get_point_count(); ++i)
    log_density[i] = log_prior[i] + (beta_ > 0 ? beta_ * log_likelihood[i] : 0);
}

void PowerTarget::evaluate_with_gradients(WalkerView points, MatrixView<double> gradients,
                                          ErrorPolicy error_policy) const {
  const std::span<double> model_space_gradients = differentiate_likelihood(points, error_policy);
  for (double& derivative : model_space_gradients) derivative = beta_ > 0 ? beta_ * derivative : 0;
  pull_back_gradients(points, model_space_gradients.data(), gradients);
}

MatrixView<const double> HatTarget::assign_modes(MatrixView<const double> z) const {
  thread_local PaddedMatrix<float> squared_distances;
  thread_local PaddedMatrix<double> assignment;
  squared_distances.reshape(1, z.column_count);
  assignment.reshape(kAssignmentRowCount, z.column_count);
  const float* squared_distance = squared_distances[0];
  double *assigned_mode = assignment[kAssignedModeRow], *tempered_score = assignment[kTemperedScoreRow];
  double *untempered_score = assignment[kUntemperedScoreRow],
         *max_untempered_score = assignment[kMaxUntemperedScoreRow];
  std::fill_n(tempered_score, z.column_count, -kInfinity);
  std::fill_n(max_untempered_score, z.column_count, -kInfinity);
  for (std::size_t j = 0; j < modes_.size(); ++j) {
    modes_[j].gaussian.compute_squared_mahalanobis(z, squared_distances[0]);
    const double mode_log_density = modes_[j].log_density, mode_index = static_cast<double>(j), beta = beta_;
    for (std::size_t i = 0; i < z.column_count; ++i) {
      const double half_squared_distance = 0.5 * squared_distance[i],
                   score = mode_log_density - beta * half_squared_distance;
      const bool is_closer = score > tempered_score[i];
      assigned_mode[i] = is_closer ? mode_index : assigned_mode[i];
      untempered_score[i] = is_closer ? mode_log_density - half_squared_distance : untempered_score[i];
      tempered_score[i] = is_closer ? score : tempered_score[i];
      max_untempered_score[i] = std::max(max_untempered_score[i], mode_log_density - half_squared_distance);
    }
  }
  return assignment;
}

double HatTarget::compute_residual_weight(MatrixView<const double> assignment, std::size_t i,
                                          double log_posterior) const {
  if (log_posterior == -kInfinity) return beta_ < 1 ? 0 : beta_;
  if (assignment[kUntemperedScoreRow][i] < assignment[kMaxUntemperedScoreRow][i]) return 0;
  return beta_ < 1 || modes_[static_cast<std::size_t>(assignment[kAssignedModeRow][i])].is_regular
             ? beta_
             : 1 / beta_;
}

void HatTarget::update_log_densities(WalkerView points) const {
  // A heavy tail can have infinite mass at beta < 1, so the density is truncated far from all mode centers.
  const double max_log_density_deficit = 500 + 50 * points.dimension;
  const MatrixView<const double> assignment = assign_modes(points.get_z());
  for (std::size_t i = 0; i < points.get_point_count(); ++i) {
    const double log_posterior = points.get_log_prior()[i] + points.get_log_likelihood()[i];
    const double gaussian_log_density = assignment[kTemperedScoreRow][i],
                 residual_weight = compute_residual_weight(assignment, i, log_posterior);
    const bool is_truncated =
        modes_[static_cast<std::size_t>(assignment[kAssignedModeRow][i])].log_density - gaussian_log_density >
        max_log_density_deficit;
    points.get_log_density()[i] =
        is_truncated ? -kInfinity
                     : gaussian_log_density +
                           (residual_weight > 0
                                ? residual_weight * (log_posterior - assignment[kUntemperedScoreRow][i])
                                : 0);
  }
}

void HatTarget::evaluate_with_gradients(WalkerView points, MatrixView<double> gradients,
                                        ErrorPolicy error_policy) const {
  Target::evaluate_with_gradients(points, gradients, error_policy);
  const MatrixView<const double> assignment = assign_modes(points.get_z());
  Eigen::VectorXd quadratic_gradient(points.dimension);
  for (std::size_t i = 0; i < points.get_point_count(); ++i) {
    const double residual_weight =
        compute_residual_weight(assignment, i, points.get_log_prior()[i] + points.get_log_likelihood()[i]);
    quadratic_gradient.setZero();
    if (residual_weight != beta_) {
      // The gradient of m / 2 is L'^-1 L^-1 (z - mu).
      const Gaussian& gaussian = modes_[static_cast<std::size_t>(assignment[kAssignedModeRow][i])].gaussian;
      for (int r = 0; r < points.dimension; ++r)
        quadratic_gradient[r] = points.get_z()[r][i] - gaussian.get_mean()[r];
      map_cholesky_factor(gaussian).triangularView<Eigen::Lower>().solveInPlace(quadratic_gradient);
      map_cholesky_factor(gaussian).transpose().triangularView<Eigen::Upper>().solveInPlace(
          quadratic_gradient);
    }
    for (int r = 0; r < points.dimension; ++r)
      gradients[r][i] = (residual_weight > 0 ? residual_weight * gradients[r][i] : 0) +
                        (residual_weight - beta_) * quadratic_gradient[r];
  }
}

}  // namespace jaunt
