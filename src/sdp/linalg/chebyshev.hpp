#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt {

/// Returns cos(pi (j + 1/2) / node_count) for j in [0, node_count).
std::vector<double> compute_chebyshev_nodes(std::size_t node_count);

/// Returns the coefficients c_k of f = sum c_k T_k on [-1, 1], by interpolation at `node_count` nodes. Drops
/// the trailing coefficients whose absolute values sum to less than `tail_tolerance`, but keeps at least two.
std::vector<double> compute_chebyshev_series(const std::function<double(double)>& f, std::size_t node_count,
                                             double tail_tolerance);

/// Generates the matrices T_k(M) Z for k = 0, 1, ..., where M = (A + diag(diagonal) - center) / radius must
/// have its spectrum in [-1, 1]. An empty `diagonal` means zeros. All operations are collective.
class ChebyshevRecurrence {
 public:
  ChebyshevRecurrence(const DistributedSparseMatrix& a, std::span<const double> diagonal, double center,
                      double radius, RowMajorMatrix<float> z);

  std::size_t get_degree() const { return degree_; }
  const RowMajorMatrix<float>& get_current_term() const { return current_term_; }
  const RowMajorMatrix<float>& get_previous_term() const { return previous_term_; }

  /// Computes the next term, and adds `coefficient` times that term to `series_sum`.
  void advance_degree(double coefficient, RowMajorMatrix<float>& series_sum);
  /// Computes the next term, and returns its inner products with the previous term and with itself.
  std::vector<double> advance_degree();

  void serialize(Archive& archive);

 private:
  std::array<double, 2> apply_recurrence(RowRange range, double coefficient,
                                         RowMajorMatrix<float>* series_sum);

  const DistributedSparseMatrix& a_;
  std::vector<float> diagonal_;
  double radius_;
  RowMajorMatrix<float> current_term_, previous_term_;
  std::size_t degree_ = 0;
};

/// Returns Y = exp(-beta S / 2) Z for S = A + diag(diagonal) and kLanes Gaussian columns Z, so that Y Y' /
/// kLanes estimates X = exp(-beta S). S must be shifted so that Tr X is at most about n at `previous_beta`,
/// which bounds its minimum eigenvalue. Collective.
RowMajorMatrix<float> compute_gibbs_sketch(const DistributedSparseMatrix& a, std::span<const double> diagonal,
                                           double beta, double previous_beta, const RandomKey& key);

}  // namespace jaunt
