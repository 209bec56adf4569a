#include "sampler/moves/low_rank_metric.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "proposal/gaussian/gaussian_algebra.hpp"
#include "sampler/moves/hamiltonian_kernels.hpp"

namespace jaunt {

LowRankMetric::LowRankMetric(std::vector<double> scales, std::vector<double> basis,
                             std::vector<double> eigenvalues)
    : scales_(std::move(scales)), basis_(std::move(basis)), eigenvalues_(std::move(eigenvalues)) {
  update_cached_values();
}

LowRankMetric::LowRankMetric(const Gaussian& gaussian) {
  constexpr double kMinEigenvalue = 1e-15;  // The rounding error of a correlation matrix.
  Eigen::MatrixXd factor = map_cholesky_factor(gaussian);
  for (int r = 0; r < gaussian.get_dimension(); ++r)
    factor.row(r) /= scales_.emplace_back(gaussian.get_marginal_sd(r));
  const SymmetricEigendecomposition correlation(factor * factor.transpose());
  basis_.assign(correlation.eigenvectors.data(),
                correlation.eigenvectors.data() + correlation.eigenvectors.size());
  for (const double eigenvalue : correlation.eigenvalues)
    eigenvalues_.push_back(std::max(eigenvalue, kMinEigenvalue));
  update_cached_values();
}

void LowRankMetric::update_cached_values() {
  inverse_scales_.resize(scales_.size());
  std::ranges::transform(scales_, inverse_scales_.begin(), [](double scale) { return 1 / scale; });
  log_determinant_ = 0;
  for (const double scale : scales_) log_determinant_ += std::log(scale);
  for (const double eigenvalue : eigenvalues_) log_determinant_ += std::log(eigenvalue) / 2;
}

void LowRankMetric::apply_power(const double* output_scales, double exponent, const double* input_scales,
                                MatrixView<const double> input, MatrixView<double> output) const {
  thread_local std::vector<double> gains;
  gains.clear();
  for (const double eigenvalue : eigenvalues_) gains.push_back(std::pow(eigenvalue, exponent) - 1);
  apply_low_rank_operator({output_scales, basis_.data(), gains, input_scales}, input, output);
}

void LowRankMetric::multiply_covariance(MatrixView<const double> input, MatrixView<double> output) const {
  apply_power(scales_.data(), 1, scales_.data(), input, output);
}

void LowRankMetric::multiply_precision(MatrixView<const double> input, MatrixView<double> output) const {
  apply_power(inverse_scales_.data(), -1, inverse_scales_.data(), input, output);
}

void LowRankMetric::whiten_displacements(MatrixView<const double> input, MatrixView<double> output) const {
  apply_power(nullptr, -0.5, inverse_scales_.data(), input, output);
}

void LowRankMetric::unwhiten_displacements(MatrixView<const double> input, MatrixView<double> output) const {
  apply_power(scales_.data(), 0.5, nullptr, input, output);
}

void LowRankMetric::unwhiten_momenta(MatrixView<const double> input, MatrixView<double> output) const {
  apply_power(inverse_scales_.data(), -0.5, nullptr, input, output);
}

void LowRankMetric::serialize(Archive& archive) {
  archive("scales", scales_);
  archive("basis", basis_);
  archive("eigenvalues", eigenvalues_);
  if (archive.is_loading()) update_cached_values();
}

}  // namespace jaunt
