#include "sdp/general/svec_pattern.hpp"

#include <algorithm>
#include <numbers>

namespace jaunt {

SvecPattern::SvecPattern(const SemidefiniteProgram& program) : svec_indices(program.entries.size()) {
  std::vector<std::pair<std::int64_t, std::size_t>> keyed_entries;
  for (std::size_t e = 0; e < program.entries.size(); ++e) {
    const SemidefiniteProgram::Entry& entry = program.entries[e];
    svec_indices[e] = entry.row;
    if (entry.row != entry.column)
      keyed_entries.emplace_back(std::int64_t{entry.row} << 32 | entry.column, e);
  }
  std::ranges::sort(keyed_entries);
  for (const auto& [key, e] : keyed_entries) {
    const std::pair indices(program.entries[e].row, program.entries[e].column);
    if (off_diagonal_indices.empty() || off_diagonal_indices.back() != indices)
      off_diagonal_indices.push_back(indices);
    svec_indices[e] = static_cast<std::int32_t>(program.row_count + off_diagonal_indices.size() - 1);
  }
}

Eigen::SparseMatrix<double> SvecPattern::assemble_matrices(const SemidefiniteProgram& program,
                                                           Eigen::Index padding_row_count) const {
  Eigen::SparseMatrix<double> matrices(
      static_cast<Eigen::Index>(program.row_count) + padding_row_count + std::ssize(off_diagonal_indices),
      std::ssize(program.right_hand_sides) + 1);
  std::vector<Eigen::Triplet<double>> triplets;
  triplets.reserve(program.entries.size());
  for (std::size_t e = 0; e < program.entries.size(); ++e) {
    const auto& [matrix_index, row, column, value] = program.entries[e];
    triplets.emplace_back(row == column ? row : svec_indices[e] + padding_row_count, matrix_index,
                          row == column ? value : std::numbers::sqrt2 * value);
  }
  matrices.setFromTriplets(triplets.begin(), triplets.end());
  return matrices;
}

Graph make_pattern_graph(std::size_t row_count,
                         const std::vector<std::pair<std::int32_t, std::int32_t>>& off_diagonal_indices) {
  std::vector<Edge> edges;
  edges.reserve(off_diagonal_indices.size());
  for (const auto& [row, column] : off_diagonal_indices)
    edges.push_back({row, column, static_cast<double>(row_count + edges.size())});
  return make_graph(row_count, std::move(edges));
}

}  // namespace jaunt
