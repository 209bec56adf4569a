#include "sdp/general/interior_point/schur_complement.hpp"

#include <algorithm>
#include <span>

#include "parallel/threads.hpp"
#include "sdp/linalg/cholesky.hpp"
#include "sdp/linalg/dense_kernels.hpp"

namespace jaunt {
namespace {

using SparseBlock = BlockProgram::SparseBlock;

// X F Z^-1 = left' right, where both factors have one row for each nonzero row of F.
class FactoredSchurProduct {
 public:
  FactoredSchurProduct(const SparseBlock& f, MatrixView<const double> x, MatrixView<const double> z_inverse)
      : size_(x.column_count) {
    std::vector<int> factor_rows(size_, -1);
    const auto add_entry = [&](int row, int column, double value) {
      if (factor_rows[row] < 0) {
        factor_rows[row] = rank_++;
        left_.insert(left_.end(), x[row], x[row] + size_);
        right_.resize(left_.size());
      }
      double* target = &right_[factor_rows[row] * size_];
      for (std::size_t j = 0; j < size_; ++j) target[j] += value * z_inverse[column][j];
    };
    for (const auto& [row, column, value] : f.entries) {
      add_entry(row, column, value);
      if (row != column) add_entry(column, row, value);
    }
  }

  std::vector<double> expand_product() const {
    std::vector<double> product(size_ * size_);
    add_dense_product(1, {left_.data(), rank_, size_, size_}, Transposition::transposed,
                      {right_.data(), rank_, size_, size_},
                      {product.data(), static_cast<int>(size_), size_, size_});
    return product;
  }

  double compute_inner_product(const SparseBlock& f) const {
    double sum = 0;
    for (const auto& [row, column, value] : f.entries) {
      double element = 0;
      for (std::size_t offset = 0; offset < left_.size(); offset += size_)
        element +=
            left_[offset + row] * right_[offset + column] + left_[offset + column] * right_[offset + row];
      sum += (row == column ? value / 2 : value) * element;
    }
    return sum;
  }

  bool is_expansion_cheaper(double entry_count) const {
    return (rank_ + kSparseOperationCost) * static_cast<double>(size_ * size_) <
           kSparseOperationCost * (rank_ - 1) * entry_count;
  }

 private:
  std::size_t size_;
  int rank_ = 0;
  std::vector<double> left_, right_;
};

// Adds the term of each pair of matrices to only one of its two elements of `schur`: in the row of the matrix
// with more entries, whose product is formed (Fujisawa, Kojima and Nakata).
void add_schur_terms(const BlockProgram::Block& block, const BlockMatrix& x, const BlockMatrix& z_inverse,
                     MatrixView<double> schur) {
  constexpr std::size_t kMinParallelMatrixCount = 64;
  std::vector<const SparseBlock*> constraints;
  for (const SparseBlock& matrix : block.matrices) {
    if (matrix.matrix_index > 0) constraints.push_back(&matrix);
  }
  std::vector<double> remaining_entry_counts(constraints.size() + 1);
  for (std::size_t i = constraints.size(); i-- > 0;)
    remaining_entry_counts[i] =
        remaining_entry_counts[i + 1] + static_cast<double>(constraints[i]->entries.size());
  const auto add_row = [&](std::size_t i) {
    const FactoredSchurProduct product(*constraints[i], block.get_view(x), block.get_view(z_inverse));
    const std::vector<double> expansion = product.is_expansion_cheaper(remaining_entry_counts[i])
                                              ? product.expand_product()
                                              : std::vector<double>();
    double* row = schur[constraints[i]->matrix_index - 1];
    for (const SparseBlock* other : std::span(constraints).subspan(i)) {
      row[other->matrix_index - 1] += expansion.empty()
                                          ? product.compute_inner_product(*other)
                                          : other->compute_inner_product(block.make_view(expansion.data()));
    }
  };
  parallel_for(constraints.size(), add_row,
               constraints.size() < kMinParallelMatrixCount ? 1 : get_thread_count());
}

}  // namespace

bool SchurComplement::factorize_matrix(const BlockProgram& program, const BlockMatrix& x,
                                       const BlockMatrix& z_inverse, double regularization) {
  const auto size = static_cast<std::size_t>(program.get_constraint_count());
  elements_.assign(size * size, 0);
  matrix_ = {elements_.data(), static_cast<int>(size), size, size};
  for (const auto& block : program.get_blocks()) add_schur_terms(block, x, z_inverse, matrix_);
  for (int i = 0; i < matrix_.row_count; ++i) {
    for (int j = i + 1; j < matrix_.row_count; ++j) matrix_[i][j] += matrix_[j][i];
    // A zero diagonal element belongs to a constraint without entries.
    matrix_[i][i] = matrix_[i][i] == 0 ? 1e-16 : matrix_[i][i] * (1 + regularization);
  }
  return factorize_cholesky(matrix_);
}

Eigen::VectorXd SchurComplement::solve_system(Eigen::VectorXd right_hand_side) const {
  solve_cholesky(matrix_, {right_hand_side.data(), matrix_.column_count});
  return right_hand_side;
}

}  // namespace jaunt
