#include "sdp/general/interior_point/block_program.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/numbers.hpp"
#include "sdp/linalg/cholesky.hpp"

namespace jaunt {

std::vector<std::vector<std::int32_t>> find_diagonal_blocks(const SemidefiniteProgram& program) {
  std::vector<std::int32_t> parents(program.row_count);
  std::iota(parents.begin(), parents.end(), 0);
  const auto find_root = [&](std::int32_t row) {
    while (parents[row] != row) row = parents[row] = parents[parents[row]];
    return row;
  };
  const auto merge_rows = [&](std::int32_t a, std::int32_t b) {
    const auto [low_root, high_root] = std::minmax({find_root(a), find_root(b)});
    parents[high_root] = low_root;
  };
  for (const auto& entry : program.entries) merge_rows(entry.row, entry.column);
  for (const auto& term : program.rank_one_terms) {
    for (const std::int32_t row : term.rows) merge_rows(term.rows[0], row);
  }
  std::vector<std::vector<std::int32_t>> blocks(program.row_count);
  for (std::int32_t row = 0; row < std::ssize(parents); ++row) blocks[find_root(row)].push_back(row);
  std::erase_if(blocks, [](const auto& rows) { return rows.empty(); });
  return blocks;
}

double BlockProgram::SparseBlock::compute_inner_product(MatrixView<const double> x) const {
  double sum = 0;
  for (const auto& [row, column, value] : entries)
    sum += value * (row == column ? x[row][row] : x[row][column] + x[column][row]);
  return sum;
}

BlockProgram::BlockProgram(const SemidefiniteProgram& program)
    : row_count_(static_cast<Eigen::Index>(program.row_count)),
      constraint_count_(std::ssize(program.right_hand_sides)) {
  std::vector<std::size_t> block_indices(program.row_count);
  std::vector<std::int32_t> local_rows(program.row_count);
  for (auto& rows : find_diagonal_blocks(program)) {
    for (std::int32_t i = 0; i < std::ssize(rows); ++i) {
      block_indices[rows[i]] = blocks_.size();
      local_rows[rows[i]] = i;
    }
    const auto offset = std::exchange(element_count_, element_count_ + std::ssize(rows) * std::ssize(rows));
    blocks_.push_back({std::move(rows), static_cast<std::size_t>(offset), {}});
  }
  std::vector<SemidefiniteProgram::Entry> entries = program.entries;
  for (const auto& term : program.rank_one_terms) term.append_entries(entries);
  std::ranges::stable_sort(entries, {}, &SemidefiniteProgram::Entry::matrix_index);
  for (const auto& [matrix_index, row, column, value] : entries) {
    std::vector<SparseBlock>& matrices = blocks_[block_indices[row]].matrices;
    if (matrices.empty() || matrices.back().matrix_index != matrix_index)
      matrices.push_back({matrix_index, {}});
    matrices.back().entries.push_back({local_rows[row], local_rows[column], value});
  }
  for (Block& block : blocks_) {
    std::ranges::stable_sort(block.matrices, std::greater(),
                             [](const SparseBlock& matrix) { return matrix.entries.size(); });
  }
}

BlockMatrix BlockProgram::make_diagonal_matrix(const Eigen::VectorXd& diagonal) const {
  BlockMatrix matrix = make_zero_matrix();
  for (const Block& block : blocks_) {
    for (int i = 0; i < block.get_size(); ++i) block.get_view(matrix)[i][i] = diagonal[block.rows[i]];
  }
  return matrix;
}

Eigen::VectorXd BlockProgram::compute_values(const BlockMatrix& x) const {
  Eigen::VectorXd values = Eigen::VectorXd::Zero(constraint_count_ + 1);
  for (const Block& block : blocks_) {
    for (const SparseBlock& matrix : block.matrices)
      values[matrix.matrix_index] += matrix.compute_inner_product(block.get_view(x));
  }
  return values;
}

BlockMatrix BlockProgram::combine_matrices(const Eigen::VectorXd& coefficients) const {
  BlockMatrix sum = make_zero_matrix();
  for (const Block& block : blocks_) {
    const MatrixView<double> view = block.get_view(sum);
    for (const SparseBlock& matrix : block.matrices) {
      for (const auto& [row, column, value] : matrix.entries)
        view[column][row] = view[row][column] += coefficients[matrix.matrix_index] * value;
    }
  }
  return sum;
}

// Scaled to a unit diagonal, a block of size n whose floating-point Cholesky factorization succeeds is within
// about n (n + 1) u of a definite matrix (Demmel). The diagonal is decreased by twice that, and by twice the
// row sums of a running error bound of the linear combination.
bool BlockProgram::prove_definite(const Eigen::VectorXd& coefficients) const {
  constexpr double kUnitRoundoff = 0x1p-53;
  constexpr double kTermRoundingCount = 16;  // Includes the scaling and the expansion of a rank-one term.
  BlockMatrix sum = make_zero_matrix(), error_bounds = sum;
  std::vector<double> roots;
  for (const Block& block : blocks_) {
    const MatrixView<double> s = block.get_view(sum), errors = block.get_view(error_bounds);
    for (const SparseBlock& matrix : block.matrices) {
      for (const auto& [row, column, value] : matrix.entries) {
        const double term = coefficients[matrix.matrix_index] * value;
        s[row][column] += term;
        errors[column][row] = errors[row][column] +=
            std::abs(s[row][column]) + kTermRoundingCount * std::abs(term);
      }
    }
    roots.resize(block.get_size());
    for (int i = 0; i < block.get_size(); ++i) {
      if (!(s[i][i] > 1e-200)) return false;  // Excludes underflow.
      roots[i] = std::sqrt(s[i][i]);
    }
    for (int i = 0; i < block.get_size(); ++i) {
      double relative_error = square(block.get_size() + 2);
      for (int j = 0; j < block.get_size(); ++j) relative_error += errors[i][j] / (roots[i] * roots[j]);
      s[i][i] *= 1 - 2 * kUnitRoundoff * relative_error;
    }
    if (!factorize_cholesky(s)) return false;
  }
  return true;
}

}  // namespace jaunt
