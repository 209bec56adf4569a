#pragma once

#include <vector>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt {

/// The result of one step of Chebyshev-filtered subspace iteration for the lowest eigenvectors of L = A + 1,
/// whose spectrum lies in [0, 2].
struct RitzStep {
  enum class Status {
    undecided,
    separated,     ///< The requested vectors have converged, and a spectral gap separates them from the next
                   ///< one.
    unrecoverable  ///< They have converged without a gap, or the block is numerically singular.
  };
  Status status = Status::unrecoverable;
  std::vector<double> ritz_values{};     ///< In ascending order, one per column.
  RowMajorMatrix<float> ritz_vectors{};  ///< Orthonormal.
};

/// Attenuates the components of `block` with eigenvalues above `cutoff`, and then applies the Rayleigh-Ritz
/// procedure to its span. `block` must have more than `eigenvector_count` columns. Collective.
RitzStep improve_subspace(const DistributedSparseMatrix& a, RowMajorMatrix<float> block, double cutoff,
                          std::size_t eigenvector_count);

}  // namespace jaunt
