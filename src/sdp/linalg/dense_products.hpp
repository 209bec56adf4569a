// Row-local products of a RowMajorMatrix, which need no halo exchange.
#pragma once

#include "sdp/linalg/matrix_kernels.hpp"

namespace jaunt {

inline RowMajorMatrix<float> scale_matrix(const DistributedSparseMatrix& a, const RowMajorMatrix<float>& x,
                                          double factor) {
  return a.transform_elements(
      x, [float_factor = static_cast<float>(factor)](float value) { return float_factor * value; });
}

/// Returns the product x * matrix. The row count of `matrix` must equal the column count of `x`.
inline RowMajorMatrix<float> multiply_matrices(const DistributedSparseMatrix& a,
                                               const RowMajorMatrix<float>& x,
                                               const RowMajorMatrix<float>& matrix) {
  RowMajorMatrix<float> result = a.make_dense_matrix<float>(matrix.get_column_count());
  a.for_each_tile([&](RowRange tile) {
    for (std::size_t i = tile.begin; i < tile.end; ++i)
      kernels::multiply_row({x[i], x.get_column_count()}, matrix, result[i]);
  });
  return result;
}

}  // namespace jaunt
