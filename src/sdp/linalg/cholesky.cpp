#include "sdp/linalg/cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "parallel/threads.hpp"
#include "sdp/linalg/dense_kernels.hpp"

namespace jaunt {
namespace {

constexpr int kMaxUnblockedSize = 12;
constexpr int kCholeskyPanelSize = 120;

// Removes the contribution of row `pivot` of `b` from the later rows, from `first_column` on.
void eliminate_pivot_row(MatrixView<const double> u, MatrixView<double> b, int pivot,
                         std::size_t first_column) {
  const double reciprocal = 1 / u[pivot][pivot];
  for (std::size_t j = first_column; j < b.column_count; ++j) b[pivot][j] *= reciprocal;
  for (int i = pivot + 1; i < b.row_count; ++i) {
    const double multiplier = u[pivot][i];
    for (std::size_t j = first_column; j < b.column_count; ++j) b[i][j] -= multiplier * b[pivot][j];
  }
}

template <class T>
MatrixView<T> slice_square(MatrixView<T> a, int first_index, int size) {
  return a.slice_rows(first_index, size).slice_columns(first_index, size);
}

}  // namespace

void solve_transposed_triangle(MatrixView<const double> u, MatrixView<double> b) {
  const int size = u.row_count, head_size = size / 2, tail_size = size - head_size;
  if (size <= kMaxUnblockedSize) {
    for (int pivot = 0; pivot < size; ++pivot) eliminate_pivot_row(u, b, pivot, 0);
    return;
  }
  solve_transposed_triangle(slice_square(u, 0, head_size), b.slice_rows(0, head_size));
  add_dense_product(-1, u.slice_rows(0, head_size).slice_columns(head_size, tail_size),
                    Transposition::transposed, b.slice_rows(0, head_size),
                    b.slice_rows(head_size, tail_size));
  solve_transposed_triangle(slice_square(u, head_size, tail_size), b.slice_rows(head_size, tail_size));
}

bool factorize_cholesky(MatrixView<double> a) {
  if (a.row_count <= kMaxUnblockedSize) {
    for (int pivot = 0; pivot < a.row_count; ++pivot) {
      if (!(a[pivot][pivot] > 0 && std::isfinite(a[pivot][pivot]))) return false;
      a[pivot][pivot] = std::sqrt(a[pivot][pivot]);
      eliminate_pivot_row(a, a, pivot, pivot + 1);
    }
    return true;
  }
  const int panel_size = a.row_count > kCholeskyPanelSize ? kCholeskyPanelSize : (a.row_count + 1) / 2;
  for (int first_row = 0; first_row < a.row_count; first_row += panel_size) {
    const int size = std::min(panel_size, a.row_count - first_row),
              tail_size = a.row_count - first_row - size;
    const MatrixView<double> head = slice_square(a, first_row, size);
    if (!factorize_cholesky(head)) return false;
    if (tail_size == 0) break;
    const MatrixView<double> panel = a.slice_rows(first_row, size).slice_columns(first_row + size, tail_size),
                             tail = slice_square(a, first_row + size, tail_size);
    parallel_for_chunks(tail_size, 2 * std::size_t{kCholeskyPanelSize},
                        [&](std::size_t first, std::size_t count) {
                          solve_transposed_triangle(head, panel.slice_columns(first, count));
                        });
    parallel_for_chunks(tail_size, kCholeskyPanelSize, [&](std::size_t first, std::size_t count) {
      add_dense_product(-1, panel.slice_columns(first, count), Transposition::transposed,
                        panel.slice_columns(first, tail_size - first),
                        tail.slice_rows(static_cast<int>(first), static_cast<int>(count))
                            .slice_columns(first, tail_size - first));
    });
  }
  return true;
}

void solve_cholesky(MatrixView<const double> u, std::span<double> x) {
  for (int i = 0; i < u.row_count; ++i) {
    const double value = x[i] /= u[i][i];
    for (int j = i + 1; j < u.row_count; ++j) x[j] -= value * u[i][j];
  }
  for (int i = u.row_count - 1; i >= 0; --i)
    x[i] = (x[i] - std::transform_reduce(x.begin() + i + 1, x.end(), u[i] + i + 1, 0.0)) / u[i][i];
}

}  // namespace jaunt
