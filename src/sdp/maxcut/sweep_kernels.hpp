// SIMD kernels of the sweep of the low-rank method. Each processes one RowRange.
#pragma once

#include <array>
#include <cstdint>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt::kernels {

/// With g = sum_j a_ij v_j, sets the unit row v_i to (1 - w) v_i - w g / |g|, normalized. Returns the sums of
/// |g| and of g . v_i before the update.
std::array<double, 2> relax_range(const CsrMatrix& a, RowRange range, RowMajorMatrix<float>& v, float w);

/// A Q15 fixed-point number in [-1, 1), in units of 1 / kFixedPointOne.
using FixedPoint = std::int16_t;
inline constexpr float kFixedPointOne = 32768;

/// The weights of each row divided by its absolute sum, so that their product with unit rows cannot overflow.
struct FixedPointWeights {
  /// One per entry, or one per row if the matrix is unweighted.
  HugePageVector<FixedPoint> normalized_weights;
  HugePageVector<float> abs_row_sums;  ///< One per row, padded with kLanes zeros.
};

/// Fixed-point overload, which halves both the memory traffic and the arithmetic.
std::array<double, 2> relax_range(const CsrMatrix& a, const FixedPointWeights& weights, RowRange range,
                                  RowMajorMatrix<FixedPoint>& v, float w);

}  // namespace jaunt::kernels
