#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix_view.hpp"
#include "sdp/general/semidefinite_program.hpp"

namespace jaunt {

/// Returns the rows of each connected component of the sparsity pattern of `program`.
std::vector<std::vector<std::int32_t>> find_diagonal_blocks(const SemidefiniteProgram& program);

/// A block-diagonal matrix: its dense row-major blocks, concatenated.
using BlockMatrix = Eigen::VectorXd;

/// The matrices of a program, split into diagonal blocks. See ScaledProgram for "values" and "coefficients".
class BlockProgram {
 public:
  /// An upper-triangle entry, with indices within its block.
  struct Entry {
    std::int32_t row, column;
    double value;
  };
  /// The part of F_k in one block.
  struct SparseBlock {
    std::int32_t matrix_index;
    std::vector<Entry> entries;

    /// Returns Tr(F_k x). `x` need not be symmetric.
    double compute_inner_product(MatrixView<const double> x) const;
  };
  struct Block {
    std::vector<std::int32_t> rows;
    std::size_t offset;
    std::vector<SparseBlock> matrices;  ///< By decreasing entry count.

    int get_size() const { return static_cast<int>(rows.size()); }
    template <class T>
    MatrixView<T> make_view(T* block_values) const {
      return {block_values, get_size(), rows.size(), rows.size()};
    }
    auto get_view(auto& matrix) const { return make_view(matrix.data() + offset); }
  };

  explicit BlockProgram(const SemidefiniteProgram& program);

  std::span<const Block> get_blocks() const { return blocks_; }
  Eigen::Index get_row_count() const { return row_count_; }
  Eigen::Index get_constraint_count() const { return constraint_count_; }
  BlockMatrix make_zero_matrix() const { return BlockMatrix::Zero(element_count_); }
  BlockMatrix make_diagonal_matrix(const Eigen::VectorXd& diagonal) const;
  Eigen::VectorXd compute_values(const BlockMatrix& x) const;
  BlockMatrix combine_matrices(const Eigen::VectorXd& coefficients) const;

  /// Returns true only if the exact linear combination is positive definite, despite all rounding errors.
  bool prove_definite(const Eigen::VectorXd& coefficients) const;

 private:
  std::vector<Block> blocks_;
  Eigen::Index row_count_, constraint_count_, element_count_ = 0;
};

}  // namespace jaunt
