#pragma once

#include <optional>
#include <span>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt {

/// The component of the solution of B x = Z in the span of the eigenvectors of B with the smallest
/// eigenvalues, in the notation of DefinitenessCertificate. Those eigenvectors would otherwise account for
/// most of its steps.
///
/// If the columns of V approximately span the null space of S, those of W = M' V approximately span that of
/// B. The component is G Z, for G = W F F' W' with F F' approximately (V' S V)^-1. For any V, G is
/// semidefinite and does not depend on Z.
struct Deflation {
  RowMajorMatrix<double> direction;  ///< D^1/2 G Z.
  double error_bound;                ///< Upper bound on the norm of the rounding error in G Z.
};

/// `residual` is D^-1/2 Z, and `squared_norm` is |Z|^2. Returns nullopt if V' S V is not positive definite,
/// or if the error bound exceeds `tolerance`. Collective.
std::optional<Deflation> compute_deflation(const DistributedSparseMatrix& a, std::span<const double> diagonal,
                                           RowMajorMatrix<float>& v, const RowMajorMatrix<double>& residual,
                                           double squared_norm, double tolerance);

}  // namespace jaunt
