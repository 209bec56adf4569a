// SIMD kernels of the augmented Lagrangian method. Each processes one RowRange of matrices whose column count
// is a multiple of kFactorLaneCount.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt {

inline constexpr std::size_t kFactorLaneCount = 8;

/// Rounds up to a multiple of kFactorLaneCount.
constexpr std::size_t pad_column_count(std::size_t column_count) {
  return (column_count + kFactorLaneCount - 1) / kFactorLaneCount * kFactorLaneCount;
}

/// A dense matrix that is distributed like the rows of a DistributedSparseMatrix.
using FactorMatrix = RowMajorMatrix<double>;

/// A matrix in CSR format that is built row by row.
struct SparseRows {
  std::vector<std::size_t> offsets{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;

  void add_element(std::int32_t index, double value) {
    indices.push_back(index);
    values.push_back(value);
  }
  void finish_row() { offsets.push_back(indices.size()); }
};

namespace kernels {

/// The product U * coefficients of a sparse matrix and a row-major dense one.
struct RankOneProduct {
  const SparseRows& u;
  const double* coefficients;
};

/// output = (the matrix with `weights` on the entries of `a`, and `diagonal`) * x + rank_one_product.
struct SlackProduct {
  const double *weights, *diagonal;
  RankOneProduct rank_one_product;
  const FactorMatrix& x;
  const double* row_scales;
  FactorMatrix& output;
};
/// Returns output . x, and with the weights `row_scales`, output . output and output . the previous output.
std::array<double, 3> multiply_slack_rows(const CsrMatrix& a, RowRange range, const SlackProduct& product);

/// Stores the pair (v_i . d_j, d_i . d_j) for each entry (i, j) of `a`, and for each diagonal entry.
void compute_entry_products(const CsrMatrix& a, RowRange range, const FactorMatrix& v, const FactorMatrix& d,
                            double* entry_products, double* diagonal_products);

/// sums += U' diag(row_scales) x. `row_scales` may be null, for the identity.
void add_projections(const SparseRows& u, RowRange range, const FactorMatrix& x, const double* row_scales,
                     double* sums);

/// d = beta d - diag(row_scales) (g + correction). Returns d . d with the weights 1 / row_scales.
double update_search_direction(RowRange range, FactorMatrix& d, double beta, const FactorMatrix& g,
                               const double* row_scales, const RankOneProduct& correction);

/// x += step * d. Returns x . x with the weights `row_scales`.
double add_scaled_rows(RowRange range, FactorMatrix& x, double step, const FactorMatrix& d,
                       const double* row_scales);

}  // namespace kernels
}  // namespace jaunt
