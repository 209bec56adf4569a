#pragma once

#include "sdp/linalg/distributed_sparse_matrix.hpp"
#include "sdp/maxcut/sweep_kernels.hpp"

namespace jaunt {

/// The factor V in X = V V', with rows of unit norm. It is stored in single precision, or in fixed point from
/// a call of run_fixed_point_sweep() until the next call of get_float_rows(). Every fixed-point number is
/// exactly representable as a float, so serialization does not change V.
class LowRankFactor {
 public:
  struct SweepResult {
    double inner_product;  ///< An approximation of <A, X>.
    double
        potential_decrease;  ///< The decrease in <A, X> that is attainable by optimizing each row separately.
    double quantization_noise;  ///< The part of `potential_decrease` that is caused by fixed-point rounding.
  };

  struct Evaluation {
    double inner_product;          ///< <A, X> at a feasible X, in double precision.
    std::vector<double> diagonal;  ///< -v_i . g_i, where g_i is the weighted sum of the neighbors of row i.
  };

  explicit LowRankFactor(const DistributedSparseMatrix& a) : a_(a) {}

  std::size_t get_column_count() const {
    return std::max(float_rows_.get_column_count(), fixed_point_rows_.get_column_count());
  }
  /// Appends random columns, up to a total of `column_count`.
  void increase_rank(std::size_t column_count, const RandomKey& key);

  /// One sweep of successive over-relaxation: moves each row by `w` times its coordinate descent step.
  /// Collective.
  SweepResult run_sweep(double w);
  SweepResult run_fixed_point_sweep(double w);

  Evaluation evaluate_objective();  ///< Collective.

  RowMajorMatrix<float>& get_float_rows();
  /// Returns the product of V and kLanes Gaussian columns.
  RowMajorMatrix<float> draw_projections(const RandomKey& key) const;
  void serialize(Archive& archive, const std::string& name);

 private:
  void quantize_rows();

  const DistributedSparseMatrix& a_;
  RowMajorMatrix<float> float_rows_;
  RowMajorMatrix<kernels::FixedPoint> fixed_point_rows_;
  kernels::FixedPointWeights fixed_point_weights_;
  // (sum_i s_i) (sum_i s_i (n_i + 1)), where row i has the absolute sum s_i and n_i entries.
  double quantization_error_scale_ = 0;
};

}  // namespace jaunt
