// Estimates Gaussians from weighted points.
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"
#include "proposal/gaussian/gaussian_mixture.hpp"
#include "stats/effective_sample_size.hpp"

namespace jaunt {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Returns the weighted mean of (u, 1)(u, 1)', where u is `z` whitened by `gaussian`. Skips points of
// negligible weight.
MatrixXd compute_whitened_moments(const Gaussian& gaussian, MatrixView<const double> z,
                                  std::span<const double> weights) {
  constexpr std::size_t kChunkSize = 192;
  const int d = z.row_count, padded_row_count = round_up_to_four(d + 1);
  const double total_weight = std::reduce(weights.begin(), weights.end());
  const double min_weight = 1e-6 * total_weight / static_cast<double>(z.column_count);
  thread_local PaddedMatrix<double> chunk;
  chunk.reshape(padded_row_count, kChunkSize);
  for (int r = d + 1; r < padded_row_count; ++r) std::fill_n(chunk[r], kChunkSize, 0.0);
  MatrixXd sums = MatrixXd::Zero(padded_row_count, padded_row_count);
  std::size_t selected_columns[kChunkSize];
  for (std::size_t i = 0; i < z.column_count;) {
    std::size_t selected_count = 0;
    for (; i < z.column_count && selected_count < kChunkSize; ++i) {
      selected_columns[selected_count] = i;
      selected_count += weights[i] > min_weight ? 1 : 0;
    }
    double* sqrt_weights = chunk[d];
    for (std::size_t k = 0; k < selected_count; ++k)
      sqrt_weights[k] = std::sqrt(weights[selected_columns[k]] / total_weight);
    const MatrixView<double> u = chunk.get_view().slice_rows(0, d).slice_columns(0, selected_count);
    for (int r = 0; r < d; ++r) {
      for (std::size_t k = 0; k < selected_count; ++k) u[r][k] = z[r][selected_columns[k]];
    }
    gaussian.whiten(u, u);
    for (int r = 0; r <= d; ++r) {
      if (r < d) std::transform(sqrt_weights, sqrt_weights + selected_count, u[r], u[r], std::multiplies());
      std::fill(chunk[r] + selected_count, chunk[r] + pad_to_lanes(selected_count), 0.0);
    }
    accumulate_second_moments(chunk.get_view().slice_columns(0, pad_to_lanes(selected_count)), sums.data());
  }
  return MatrixXd(sums.topLeftCorner(d + 1, d + 1).selfadjointView<Eigen::Upper>()) / sums(d, d);
}

// Applies James-Stein shrinkage to the log eigenvalues of the correlation matrix. Under sampling noise alone,
// their sum of squares is d (d - 1) / ess.
MatrixXd shrink_correlation_spectrum(const MatrixXd& covariance, double ess) {
  const auto d = static_cast<double>(covariance.rows());
  const VectorXd sd = covariance.diagonal().cwiseSqrt();
  const SymmetricEigendecomposition decomposition(covariance.cwiseQuotient(sd * sd.transpose()));
  const VectorXd log_eigenvalues = decomposition.eigenvalues.cwiseMax(1e-14).array().log();
  const double shrinkage_factor =
      std::max(0.0, 1 - d * (d - 1) / ess / (log_eigenvalues.squaredNorm() + 1e-300));
  const MatrixXd correlation =
      decomposition.reconstruct_matrix((shrinkage_factor * log_eigenvalues).array().exp());
  const VectorXd scale = sd.cwiseQuotient(correlation.diagonal().cwiseSqrt());
  return correlation.cwiseProduct(scale * scale.transpose());
}

}  // namespace

std::optional<Gaussian> refit_gaussian(const Gaussian& previous, MatrixView<const double> z,
                                       std::span<const double> weights, bool should_shrink_correlations) {
  const int d = z.row_count;
  const double ess = compute_kish_ess(weights);
  if (!(ess > 1.5 * d + 4)) return std::nullopt;
  const MatrixXd moments = compute_whitened_moments(previous, z, weights);
  const VectorXd mean = moments.col(d).head(d);
  MatrixXd covariance = moments.topLeftCorner(d, d) - mean * mean.transpose();
  covariance.diagonal() += 1e-13 * moments.diagonal().head(d);
  if (!covariance.allFinite() || covariance.diagonal().minCoeff() <= 0) return std::nullopt;
  if (should_shrink_correlations)
    return make_gaussian_from_whitened_moments(previous, mean,
                                               shrink_correlation_spectrum(covariance, ess) * (1 + 3 / ess));
  return make_gaussian_from_whitened_moments(previous, mean, covariance * ((ess + 1) / (ess - d - 2)));
}

std::optional<Gaussian> fit_gaussian(MatrixView<const double> z, std::span<const double> weights) {
  if (z.column_count == 0) return std::nullopt;
  const std::size_t max_weight_index = std::max_element(weights.begin(), weights.end()) - weights.begin();
  std::vector<double> initial_mean(z.row_count);
  for (int r = 0; r < z.row_count; ++r) initial_mean[r] = z[r][max_weight_index];
  const auto initial_fit =
      refit_gaussian(Gaussian::make_diagonal(initial_mean, std::vector(z.row_count, 1.0)), z, weights);
  return initial_fit ? refit_gaussian(*initial_fit, z, weights) : std::nullopt;
}

Gaussian match_moments(std::span<const GaussianComponent> components) {
  const Gaussian& reference = components.front().gaussian;
  const auto reference_factor = map_cholesky_factor(reference).triangularView<Eigen::Lower>();
  VectorXd mean = VectorXd::Zero(reference.get_dimension());
  MatrixXd moments = MatrixXd::Zero(mean.size(), mean.size());
  for (const auto& [weight, gaussian] : components) {
    MatrixXd columns(mean.size(), mean.size() + 1);
    columns << map_cholesky_factor(gaussian), map_mean(gaussian) - map_mean(reference);
    reference_factor.solveInPlace(columns);
    mean += weight * columns.col(mean.size());
    moments += weight * MatrixXd(columns * columns.transpose());
  }
  return make_gaussian_from_whitened_moments(reference, mean, moments - mean * mean.transpose())
      .value_or(reference);
}

}  // namespace jaunt
