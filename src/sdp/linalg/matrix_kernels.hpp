// SIMD kernels of the solvers. Each processes one RowRange, vectorized across the columns of a
// RowMajorMatrix. The column count of a float matrix must be a multiple of kLanes, and at most
// kMaxColumnCount.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "sdp/linalg/distributed_sparse_matrix.hpp"
#include "sdp/linalg/random_pool.hpp"

namespace jaunt::kernels {

/// Sets inner_products[i] = sum_j a_ij v_i . v_j and squared_norms[i] = v_i . v_i, in double precision.
void compute_inner_products(const CsrMatrix& a, RowRange range, const RowMajorMatrix<float>& v,
                            double* inner_products, double* squared_norms);

/// Adds y_i . y_j to entry_sums[e] for each entry e = (i, j), and y_i . y_i to row_sums[i].
void add_products(const CsrMatrix& a, RowRange range, const RowMajorMatrix<float>& y, double* entry_sums,
                  double* row_sums);

/// Operands of one step of the Chebyshev recurrence: previous = scale (A + diag(diagonal)) x - previous, and
/// then series_sum += coefficient previous. apply_recurrence returns the sums of x . previous and previous .
/// previous.
struct ChebyshevStep {
  const float* diagonal;
  float scale, coefficient;
  const RowMajorMatrix<float>& x;
  RowMajorMatrix<float>& previous;
  RowMajorMatrix<float>* series_sum;  ///< May be null. The inner products are computed only if it is.
};
std::array<double, 2> apply_recurrence(const CsrMatrix& a, RowRange range, const ChebyshevStep& step);

/// Returns the cut weight of each of the kLanes columns of `spins`, over the lower-triangle entries of
/// `range`.
std::array<double, kLanes> compute_cut_weights(const CsrMatrix& a, RowRange range,
                                               const RowMajorMatrix<float>& spins);

/// out = x' m, where `m` has at most kMaxColumnCount rows of any number of SIMD vectors. `out` must be a row
/// of a RowMajorMatrix.
void multiply_row(std::span<const float> x, const RowMajorMatrix<float>& m, float* out);

/// Scales each row to unit norm. A zero row stays zero.
void normalize_rows(RowRange range, RowMajorMatrix<float>& x);

}  // namespace jaunt::kernels
