#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sdp/linalg/graph.hpp"

namespace jaunt {

/// Maximize Tr(F_0 Y) over positive semidefinite Y subject to Tr(F_k Y) = right_hand_sides[k - 1]. The block
/// structure is not stored, because the entries of Y outside the sparsity pattern of the data do not affect
/// the problem.
struct SemidefiniteProgram {
  /// F_k, for k = matrix_index, has `value` at (row, column) and at (column, row). Indices are 0-based.
  /// Duplicate entries are summed.
  struct Entry {
    std::int32_t matrix_index, row, column;
    double value;
  };
  /// F_k, for k = matrix_index, also has the term weight * u u', where u has `values` at `rows`.
  struct RankOneTerm {
    std::int32_t matrix_index;
    double weight;
    std::vector<std::int32_t> rows;
    std::vector<double> values;

    /// Appends the upper triangle of the term to `output`.
    void append_entries(std::vector<Entry>& output) const;
  };
  std::size_t row_count = 0;
  std::vector<double> right_hand_sides;
  std::vector<Entry> entries;
  std::vector<RankOneTerm> rank_one_terms{};

  /// Sorts the entries and merges them into one nonzero entry per (matrix_index, row, column), with row <=
  /// column. Expands the rank-one terms of fewer than kMinRankOneRowCount rows into entries. Throws
  /// InputError if a count, index or value is out of range.
  void canonicalize_entries();
};

/// A rank-one matrix with fewer nonzero rows is stored as entries.
inline constexpr std::size_t kMinRankOneRowCount = 16;

/// Why a program has no optimum. `unbounded` means that the dual is infeasible, so that the objective has no
/// upper bound if there is a feasible point.
enum class ProgramDefect { none, infeasible, unbounded };

/// Y = factor * factor', and the multipliers y of the dual slack matrix sum y_k F_k - F_0.
struct ProgramSolution {
  std::size_t column_count = 0;
  std::vector<double> factor;  ///< Row-major, with `column_count` columns.
  std::vector<double> multipliers;
};

/// A program whose objective is `offset` plus that of the Max-Cut relaxation of `graph`.
struct MaxCutForm {
  Graph graph;
  double offset = 0;
  double trace = 0;  ///< Tr Y of the points that this form represents.
};

/// Converts a canonical program whose constraints fix the diagonal, or bound it through slack variables that
/// are zero at the optimum. Returns nullopt for any other program. Throws InputError if such a constraint is
/// infeasible.
std::optional<MaxCutForm> convert_to_max_cut(const SemidefiniteProgram& program);

}  // namespace jaunt
