// SIMD kernels for Gaussians and mixtures. Each column is a point. Columns are processed independently,
// except in accumulate_second_moments().
#pragma once

#include <span>
#include <vector>

#include "core/matrix_view.hpp"

namespace jaunt {

/// These kernels process matrices in strips of four rows.
constexpr int round_up_to_four(int row_count) { return (row_count + 3) / 4 * 4; }

/// A lower triangular matrix T, packed for multiply_columns() in column-major strips of four rows.
class PackedLowerTriangular {
 public:
  PackedLowerTriangular() = default;
  /// `matrix` is `dimension` x `dimension`, column-major.
  PackedLowerTriangular(int dimension, const double* matrix);

  /// Computes output = T (input - input_shift) + output_shift and squared_norms = |T (input -
  /// input_shift)|^2. Any pointer may be null, and `output` may alias `input`.
  void multiply_columns(MatrixView<const double> input, const double* input_shift, const double* output_shift,
                        const MatrixView<double>* output, float* squared_norms) const;

 private:
  std::vector<double> strips_;
};

/// Adds sum_i u_ai u_bi to sums[a * u.row_count + b] for b <= a. u.row_count must be a multiple of 4, and
/// u.column_count a multiple of kLanes.
void accumulate_second_moments(MatrixView<const double> u, double* sums);

/// Computes output = log sum_r exp(terms[r] + offsets[r]), including the padding columns.
void compute_log_sum_exp(MatrixView<const float> terms, std::span<const float> offsets, float* output);

/// Computes values = factor * values + offset, or with `should_use_log1p`, factor * log(1 + values) + offset.
void rescale_values(float* values, std::size_t value_count, float factor, float offset,
                    bool should_use_log1p = false);

}  // namespace jaunt
