#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/archive.hpp"
#include "proposal/gaussian/gaussian_kernels.hpp"

namespace jaunt {

/// A Gaussian with covariance L L', where L is lower triangular, and the affine map z = mean + L u from
/// whitened coordinates u. The functions on matrix views use SIMD: they also write the padding columns, and
/// the output may alias the input.
class Gaussian {
 public:
  Gaussian() = default;
  /// `cholesky_factor` is L, column-major.
  Gaussian(std::vector<double> mean, std::vector<double> cholesky_factor);
  static Gaussian make_diagonal(std::vector<double> mean, std::span<const double> standard_deviations);

  int get_dimension() const { return static_cast<int>(mean_.size()); }
  const std::vector<double>& get_mean() const { return mean_; }
  const std::vector<double>& get_cholesky_factor() const { return cholesky_factor_; }
  double get_log_det_cholesky() const { return log_det_cholesky_; }  ///< log det L
  double get_max_log_density() const;                                ///< The log density at the mean.
  double get_marginal_sd(int coordinate) const;

  void whiten(MatrixView<const double> z, MatrixView<double> u) const {
    packed_inverse_factor_.multiply_columns(z, mean_.data(), nullptr, &u, nullptr);
  }
  void unwhiten(MatrixView<const double> u, MatrixView<double> z) const {
    packed_factor_.multiply_columns(u, nullptr, mean_.data(), &z, nullptr);
  }
  /// Like whiten() and unwhiten(), but for differences between points: the mean is not applied.
  void whiten_displacements(MatrixView<const double> z, MatrixView<double> u) const {
    packed_inverse_factor_.multiply_columns(z, nullptr, nullptr, &u, nullptr);
  }
  void unwhiten_displacements(MatrixView<const double> u, MatrixView<double> z) const {
    packed_factor_.multiply_columns(u, nullptr, nullptr, &z, nullptr);
  }
  /// Writes |u|^2 for each column of `z`.
  void compute_squared_mahalanobis(MatrixView<const double> z, float* output) const {
    packed_inverse_factor_.multiply_columns(z, mean_.data(), nullptr, nullptr, output);
  }

  void compute_log_density(MatrixView<const double> z, float* output) const;
  /// Writes the log density of the Student t with kStudentDegreesOfFreedom degrees of freedom and scale
  /// matrix L L'.
  void compute_student_t_log_density(MatrixView<const double> z, float* output) const;
  static constexpr int kStudentDegreesOfFreedom = 4;
  /// Convert the output of compute_squared_mahalanobis() in place to Gaussian or Student t log densities.
  void convert_to_log_density(float* values, std::size_t value_count) const;
  void convert_to_student_t_log_density(float* values, std::size_t value_count) const;

  void serialize(Archive& archive);

 private:
  std::vector<double> mean_, cholesky_factor_;
  PackedLowerTriangular packed_factor_, packed_inverse_factor_;
  double log_det_cholesky_ = 0;
};

/// Returns the squared Mahalanobis distance that encloses nearly all of a Gaussian's mass: the chi-square
/// mean plus two standard deviations.
double compute_typical_set_squared_radius(int dimension);

/// Returns the weighted mean and covariance of `z`, with the covariance inflated for its estimation error.
/// The moments are computed in the whitened coordinates of `previous`, so that an ill-conditioned covariance
/// loses no precision. With `should_shrink_correlations`, correlations are shrunk toward those of `previous`
/// according to their sampling noise. Returns nullopt if the effective sample size is too small.
std::optional<Gaussian> refit_gaussian(const Gaussian& previous, MatrixView<const double> z,
                                       std::span<const double> weights,
                                       bool should_shrink_correlations = false);

/// Like refit_gaussian(), without a previous estimate.
std::optional<Gaussian> fit_gaussian(MatrixView<const double> z, std::span<const double> weights);

/// Returns the distance between the means of `a` and `b` divided by the sum of their standard deviations,
/// along the most discriminating direction. Returns a lower bound early if that exceeds `threshold`.
double compute_separation(const Gaussian& a, const Gaussian& b, double threshold);

}  // namespace jaunt
