#pragma once

#include <vector>

#include "core/archive.hpp"
#include "proposal/gaussian/gaussian.hpp"

namespace jaunt {

/// The covariance, or inverse mass matrix, A A' with A = D (I + U (sqrt(Lambda) - I) U'). D is diagonal, and
/// the columns of U are orthonormal. A product costs O(dimension x rank).
///
/// The products act on each column, and write the padding of `output`, which may alias `input`.
class LowRankMetric {
 public:
  LowRankMetric() = default;
  /// `basis` is U, column-major, with one column per eigenvalue.
  explicit LowRankMetric(std::vector<double> scales, std::vector<double> basis = {},
                         std::vector<double> eigenvalues = {});
  /// The covariance of `gaussian`, at full rank.
  explicit LowRankMetric(const Gaussian& gaussian);

  const std::vector<double>& get_scales() const { return scales_; }
  std::size_t get_rank() const { return eigenvalues_.size(); }
  double get_log_determinant() const { return log_determinant_; }  ///< log det A

  void multiply_covariance(MatrixView<const double> input, MatrixView<double> output) const;
  void multiply_precision(MatrixView<const double> input, MatrixView<double> output) const;
  /// Multiplies by the inverse of A.
  void whiten_displacements(MatrixView<const double> input, MatrixView<double> output) const;
  /// Multiplies by A.
  void unwhiten_displacements(MatrixView<const double> input, MatrixView<double> output) const;
  /// Multiplies by the inverse of A', which converts standard normal draws to momenta.
  void unwhiten_momenta(MatrixView<const double> input, MatrixView<double> output) const;

  void serialize(Archive& archive);

 private:
  void update_cached_values();
  void apply_power(const double* output_scales, double exponent, const double* input_scales,
                   MatrixView<const double> input, MatrixView<double> output) const;

  std::vector<double> scales_, basis_, eigenvalues_, inverse_scales_;
  double log_determinant_ = 0;
};

}  // namespace jaunt
