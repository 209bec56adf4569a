#pragma once

#include <Eigen/SparseCore>
#include <cstdint>
#include <utility>
#include <vector>

#include "sdp/general/semidefinite_program.hpp"

namespace jaunt {

/// The union of the sparsity patterns of a program's entries. A symmetric matrix in svec form is its
/// diagonal, followed by sqrt(2) times its entry at each of `off_diagonal_indices`.
struct SvecPattern {
  /// `program` must be canonical.
  explicit SvecPattern(const SemidefiniteProgram& program);

  /// Returns the svec form of the entries of F_k as column k. `padding_row_count` zero rows and columns are
  /// appended to each F_k.
  Eigen::SparseMatrix<double> assemble_matrices(const SemidefiniteProgram& program,
                                                Eigen::Index padding_row_count = 0) const;

  std::vector<std::pair<std::int32_t, std::int32_t>> off_diagonal_indices;
  std::vector<std::int32_t> svec_indices;  ///< One for each entry of the program.
};

/// Returns the graph of `off_diagonal_indices`, in which the weight of each edge is its svec index.
Graph make_pattern_graph(std::size_t row_count,
                         const std::vector<std::pair<std::int32_t, std::int32_t>>& off_diagonal_indices);

}  // namespace jaunt
