#include "proposal/gaussian/gaussian.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <cmath>

#include "core/numbers.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"

namespace jaunt {

using Eigen::MatrixXd;
using Eigen::VectorXd;

Gaussian::Gaussian(std::vector<double> mean, std::vector<double> cholesky_factor)
    : mean_(std::move(mean)),
      cholesky_factor_(std::move(cholesky_factor)),
      packed_factor_(get_dimension(), cholesky_factor_.data()) {
  MatrixXd inverse = MatrixXd::Identity(get_dimension(), get_dimension());
  map_cholesky_factor(*this).triangularView<Eigen::Lower>().solveInPlace(inverse);
  packed_inverse_factor_ = PackedLowerTriangular(get_dimension(), inverse.data());
  for (int i = 0; i < get_dimension(); ++i) log_det_cholesky_ += std::log(map_cholesky_factor(*this)(i, i));
}

Gaussian Gaussian::make_diagonal(std::vector<double> mean, std::span<const double> standard_deviations) {
  std::vector<double> cholesky_factor(standard_deviations.size() * standard_deviations.size());
  for (std::size_t i = 0; i < standard_deviations.size(); ++i)
    cholesky_factor[i * (standard_deviations.size() + 1)] = standard_deviations[i];
  return {std::move(mean), std::move(cholesky_factor)};
}

double Gaussian::get_max_log_density() const {
  return -log_det_cholesky_ - 0.5 * get_dimension() * kLogTwoPi;
}

double Gaussian::get_marginal_sd(int coordinate) const {
  return map_cholesky_factor(*this).row(coordinate).norm();
}

void Gaussian::compute_log_density(MatrixView<const double> z, float* output) const {
  compute_squared_mahalanobis(z, output);
  convert_to_log_density(output, z.column_count);
}

void Gaussian::compute_student_t_log_density(MatrixView<const double> z, float* output) const {
  compute_squared_mahalanobis(z, output);
  convert_to_student_t_log_density(output, z.column_count);
}

void Gaussian::convert_to_log_density(float* values, std::size_t value_count) const {
  rescale_values(values, value_count, -0.5F, static_cast<float>(get_max_log_density()));
}

void Gaussian::convert_to_student_t_log_density(float* values, std::size_t value_count) const {
  static_assert(kStudentDegreesOfFreedom == 4,
                "log_normalizer assumes 4 degrees of freedom: Gamma(2) = 1 and 4 pi = 2 (2 pi)");
  const double exponent = (kStudentDegreesOfFreedom + get_dimension()) / 2.0;
  int sign = 0;
  const double log_normalizer =
      lgamma_r(exponent, &sign) - 0.5 * get_dimension() * (kLogTwoPi + std::log(2.0)) - log_det_cholesky_;
  rescale_values(values, value_count, 1.0F / kStudentDegreesOfFreedom, 0);
  rescale_values(values, value_count, static_cast<float>(-exponent), static_cast<float>(log_normalizer),
                 true);
}

void Gaussian::serialize(Archive& archive) {
  archive("centre", mean_);
  archive("factor", cholesky_factor_);
  if (archive.is_loading()) *this = Gaussian(mean_, cholesky_factor_);
}

double compute_typical_set_squared_radius(int dimension) {
  return dimension + 2 * std::sqrt(2.0 * dimension);
}

std::optional<Gaussian> make_gaussian_from_whitened_moments(const Gaussian& reference, const VectorXd& mean,
                                                            const MatrixXd& covariance) {
  const Eigen::LLT<MatrixXd> cholesky(covariance);
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  const VectorXd composed_mean = map_mean(reference) + map_cholesky_factor(reference) * mean;
  const MatrixXd composed_factor = map_cholesky_factor(reference) * MatrixXd(cholesky.matrixL());
  if (!composed_mean.allFinite() || !composed_factor.allFinite() ||
      composed_factor.diagonal().minCoeff() < 1e-300)
    return std::nullopt;
  return Gaussian({composed_mean.begin(), composed_mean.end()},
                  {composed_factor.data(), composed_factor.data() + composed_factor.size()});
}

SymmetricEigendecomposition::SymmetricEigendecomposition(const MatrixXd& symmetric_matrix) {
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(symmetric_matrix);
  eigenvalues = solver.eigenvalues();
  eigenvectors = solver.eigenvectors();
}

MatrixXd SymmetricEigendecomposition::reconstruct_matrix(const VectorXd& new_eigenvalues) const {
  const MatrixXd scaled_eigenvectors = eigenvectors * new_eigenvalues.asDiagonal();
  return scaled_eigenvectors * eigenvectors.transpose();
}

double compute_separation(const Gaussian& a, const Gaussian& b, double threshold) {
  // Uses the whitened coordinates of `a`, in which `a` has unit variance in every direction.
  const auto factor_a = map_cholesky_factor(a).triangularView<Eigen::Lower>();
  const VectorXd mean_difference = factor_a.solve(VectorXd(map_mean(b) - map_mean(a)));
  const auto compute_separation_along = [&](const VectorXd& direction) {
    const VectorXd unwhitened_direction = factor_a.transpose().solve(direction);
    return direction.dot(mean_difference) /
           (direction.norm() + (map_cholesky_factor(b).transpose() * unwhitened_direction).norm() + 1e-300);
  };
  const double direct_separation = compute_separation_along(mean_difference);
  if (direct_separation > threshold) return direct_separation;
  MatrixXd relative_factor = map_cholesky_factor(b);
  factor_a.solveInPlace(relative_factor);
  MatrixXd covariance_sum = relative_factor * relative_factor.transpose();
  covariance_sum.diagonal().array() += 1;
  return std::max(direct_separation,
                  compute_separation_along(Eigen::LLT<MatrixXd>(covariance_sum).solve(mean_difference)));
}

}  // namespace jaunt
