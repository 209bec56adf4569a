// SIMD kernels that project onto the columns of a RowMajorMatrix. Each processes one RowRange.
#pragma once

#include <array>

#include "sdp/common/certificate_kernels.hpp"

namespace jaunt::kernels {

/// Adds y' x to `sums`, in column-major order. Only the lower triangle is complete.
void add_gram_matrix(RowRange range, const RowMajorMatrix<float>& x, const RowMajorMatrix<float>& y,
                     double* sums);

/// Defines W = D^-1/2 (D + L') V in single precision, with zeros in the rows of the first color.
struct DeflationBasis {
  const double* diagonal;
  const RowMajorMatrix<float>& v;
};
/// Adds V' S V, of which only the lower triangle is complete, and then W' D^1/2 r to `sums`, in column-major
/// order. Returns the squared Frobenius norm of W.
std::array<double, 1> project_onto_basis(const CsrMatrix& a, RowRange range, const DeflationBasis& basis,
                                         const RowMajorMatrix<double>& r, double* sums);
/// p = D^1/2 W c, where `c` is in column-major order.
void expand_from_basis(const CsrMatrix& a, RowRange range, const DeflationBasis& basis, const double* c,
                       RowMajorMatrix<double>& p);

}  // namespace jaunt::kernels
