#include "sdp/general/semidefinite_program.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

using Entry = SemidefiniteProgram::Entry;

// For a constraint sum a_i Y_ii = b whose a_i have the same sign, returns the entry whose row takes all of b
// at the optimum: the one with the maximum diagonal_costs[i] / |a_i|. Increasing a diagonal entry keeps Y
// semidefinite, but only an uncoupled row can be decreased freely, so the result is nullopt if another row is
// coupled.
std::optional<Entry> find_active_entry(std::span<const Entry> constraint,
                                       const std::vector<double>& diagonal_costs,
                                       const std::vector<bool>& is_coupled) {
  const auto compute_priority = [&](const Entry& entry) {
    return std::pair(diagonal_costs[entry.row] / std::abs(entry.value),
                     static_cast<bool>(is_coupled[entry.row]));
  };
  const Entry best_entry = *std::ranges::max_element(constraint, {}, compute_priority);
  for (const Entry& entry : constraint) {
    if ((entry.value > 0) != (best_entry.value > 0) || (is_coupled[entry.row] && entry.row != best_entry.row))
      return std::nullopt;
  }
  return best_entry;
}

void validate_magnitude(double value) {
  if (value == 0 || (std::abs(value) >= 1e-50 && std::abs(value) <= 1e50)) return;
  throw InputError(format_text(
      "the program contains the value {}; a nonzero value must have a magnitude between 1e-50 and 1e50",
      value));
}

// Validates `term`, sorts its rows and removes its zeros.
void canonicalize_term(SemidefiniteProgram::RankOneTerm& term, const SemidefiniteProgram& program) {
  if (static_cast<std::size_t>(term.matrix_index) > program.right_hand_sides.size() ||
      term.rows.size() != term.values.size()) {
    throw InputError(format_text(
        "a rank-one term must have a matrix index from 0 to {} and one value for each row, got "
        "index {}, {} rows and {} values",
        program.right_hand_sides.size(), term.matrix_index, term.rows.size(), term.values.size()));
  }
  validate_magnitude(term.weight);
  std::map<std::int32_t, double> row_values;
  for (std::size_t i = 0; i < term.rows.size(); ++i) {
    if (static_cast<std::size_t>(term.rows[i]) >= program.row_count) {
      throw InputError(format_text("row {} of a rank-one term of matrix {} is out of range for {} rows",
                                   term.rows[i], term.matrix_index, program.row_count));
    }
    validate_magnitude(term.values[i]);
    row_values[term.rows[i]] += term.values[i];
  }
  std::erase_if(row_values, [&](const auto& row_value) { return row_value.second == 0 || term.weight == 0; });
  term.rows.assign_range(std::views::keys(row_values));
  term.values.assign_range(std::views::values(row_values));
}

}  // namespace

void SemidefiniteProgram::RankOneTerm::append_entries(std::vector<Entry>& output) const {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = i; j < rows.size(); ++j)
      output.push_back({matrix_index, rows[i], rows[j], weight * values[i] * values[j]});
  }
}

void SemidefiniteProgram::canonicalize_entries() {
  if (row_count == 0 || row_count > kMaxVertexCount || entries.size() > kMaxEdgeCount) {
    throw InputError(
        format_text("the row count of a program must be from 1 to {}, and its entry count at most {}, got {} "
                    "rows and {} entries",
                    kMaxVertexCount, kMaxEdgeCount, row_count, entries.size()));
  }
  std::ranges::for_each(right_hand_sides, validate_magnitude);
  for (Entry& entry : entries) {
    if (entry.row > entry.column) std::swap(entry.row, entry.column);
    if (entry.row < 0 || static_cast<std::size_t>(entry.column) >= row_count ||
        static_cast<std::size_t>(entry.matrix_index) > right_hand_sides.size()) {
      throw InputError(
          format_text("entry ({}, {}) of matrix {} has an index out of range for a program with {} rows and "
                      "{} constraints",
                      entry.row, entry.column, entry.matrix_index, row_count, right_hand_sides.size()));
    }
    validate_magnitude(entry.value);
  }
  const auto is_small = [](const RankOneTerm& term) { return term.rows.size() < kMinRankOneRowCount; };
  for (RankOneTerm& term : rank_one_terms) {
    canonicalize_term(term, *this);
    if (is_small(term)) term.append_entries(entries);
  }
  std::erase_if(rank_one_terms, is_small);
  const auto make_sort_key = [](const Entry& entry) {
    return std::tuple(entry.matrix_index, entry.row, entry.column);
  };
  if (!std::ranges::is_sorted(entries, {}, make_sort_key))
    std::ranges::stable_sort(entries, {}, make_sort_key);
  for (std::size_t i = 1; i < entries.size(); ++i) {
    if (make_sort_key(entries[i]) == make_sort_key(entries[i - 1]))
      entries[i].value += std::exchange(entries[i - 1].value, 0);
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.value == 0; });
}

std::optional<MaxCutForm> convert_to_max_cut(const SemidefiniteProgram& program) {
  const auto get_matrix_entries = [&](std::size_t k) {
    return std::span(
        std::ranges::equal_range(program.entries, static_cast<std::int32_t>(k), {}, &Entry::matrix_index));
  };
  const auto cost_entries = get_matrix_entries(0);
  const auto constraints = std::span(program.entries).subspan(cost_entries.size());
  if (constraints.size() != program.row_count || !program.rank_one_terms.empty()) return std::nullopt;
  std::vector<bool> is_constrained(program.row_count), is_coupled(program.row_count);
  for (const Entry& entry : constraints) {
    if (entry.row != entry.column || is_constrained[entry.row]) return std::nullopt;
    is_constrained[entry.row] = true;
  }
  std::vector<double> diagonal_costs(program.row_count), diagonal(program.row_count);
  for (const Entry& entry : cost_entries) {
    if (entry.row == entry.column) {
      diagonal_costs[entry.row] = entry.value;
    } else {
      is_coupled[entry.row] = is_coupled[entry.column] = true;
    }
  }

  long double offset = 0;
  for (std::size_t k = 1; k <= program.right_hand_sides.size(); ++k) {
    const auto entry = get_matrix_entries(k).empty()
                           ? std::nullopt
                           : find_active_entry(get_matrix_entries(k), diagonal_costs, is_coupled);
    if (!entry) return std::nullopt;
    diagonal[entry->row] = program.right_hand_sides[k - 1] / entry->value;
    if (diagonal[entry->row] < 0) {
      throw InputError(
          format_text("the problem is infeasible: constraint {} requires a negative diagonal entry, {}", k,
                      diagonal[entry->row]));
    }
    offset += diagonal_costs[entry->row] * diagonal[entry->row];
  }
  // With Y_ij = X_ij sqrt(b_i b_j), the term 2 F_ij Y_ij is w (1 - X_ij) / 2 - w / 2.
  std::vector<Edge> edges;
  for (const Entry& entry : cost_entries) {
    if (entry.row == entry.column) continue;
    edges.push_back({entry.row, entry.column,
                     -4 * entry.value * std::sqrt(diagonal[entry.row] * diagonal[entry.column])});
    offset -= edges.back().weight / 2;
  }
  return MaxCutForm{make_graph(program.row_count, std::move(edges)), static_cast<double>(offset),
                    std::reduce(diagonal.begin(), diagonal.end())};
}

}  // namespace jaunt
