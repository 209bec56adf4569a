// The dense Cholesky factorization A = U' U, in the upper triangle of a row-major matrix. Results do not
// depend on the thread count.
#pragma once

#include <span>

#include "core/matrix_view.hpp"

namespace jaunt {

/// Replaces the upper triangle of `a` by U, and leaves the rest unspecified. Returns false if a pivot is not
/// positive and finite.
bool factorize_cholesky(MatrixView<double> a);

/// b = U^-T b.
void solve_transposed_triangle(MatrixView<const double> u, MatrixView<double> b);

/// x = A^-1 x.
void solve_cholesky(MatrixView<const double> u, std::span<double> x);

}  // namespace jaunt
