// SIMD kernels of DefinitenessCertificate. Each processes one RowRange.
#pragma once

#include <array>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt::kernels {

inline constexpr std::size_t kCertificateColumnCount = 4;

/// Operands of the two triangular solves in a conjugate gradient step on D + L + L', where L holds the
/// entries whose columns have a lower color index.
struct ConjugateGradientState {
  const double *diagonal, *inverse_diagonal;
  RowMajorMatrix<double>&residual, &direction, &solution;
};
/// p = D r + beta p and u = (D + L')^-1 p, in a backward pass. Returns the sums of u . p,
/// u . D u and p . D^-1 p.
std::array<double, 3> solve_upper_triangle(const CsrMatrix& a, RowRange range,
                                           const ConjugateGradientState& state, double beta);
/// Variant of solve_upper_triangle for rows of the first color, where p = r = 0. Stores y = -u directly.
std::array<double, 3> solve_first_color(const CsrMatrix& a, RowRange range,
                                        const ConjugateGradientState& state);
/// r -= alpha (u + y), where y = (D + L)^-1 (p - D u) replaces u. Returns the sum of r . D r.
std::array<double, 1> solve_lower_triangle(const CsrMatrix& a, RowRange range,
                                           const ConjugateGradientState& state, double alpha);

}  // namespace jaunt::kernels
