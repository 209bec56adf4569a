// With r the reference vertex and c(u, v) = 1 if a cut separates u from v, x_i = c(i, r) and 2 x_i x_j =
// c(i, r) + c(j, r) - c(i, j).
#include "sdp/maxcut/qubo.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "parallel/root_transfer.hpp"

namespace jaunt {
namespace {

void validate_qubo_entries(std::size_t variable_count, const std::vector<Edge>& entries) {
  if (variable_count >= kMaxVertexCount)
    throw InputError(
        format_text("the variable count must be below {}, got {}", kMaxVertexCount, variable_count));
  for (const auto& [row, column, value] : entries) {
    if (std::min(row, column) < 0 || std::cmp_greater_equal(std::max(row, column), variable_count))
      throw InputError(format_text("entry ({}, {}) has an index out of range for {} variables", row, column,
                                   variable_count));
    if (!(std::abs(value) <= kMaxAbsWeight))
      throw InputError(format_text("entry ({}, {}) is {}; it must be finite and at most {} in magnitude", row,
                                   column, value, kMaxAbsWeight));
  }
}

}  // namespace

QuboGraph convert_qubo_to_graph(std::size_t variable_count, std::vector<Edge> entries) {
  validate_qubo_entries(variable_count, entries);
  // Sorting makes the sums independent of the order of the entries, and of the triangle that they are in.
  for (Edge& entry : entries) {
    if (entry.from > entry.to) std::swap(entry.from, entry.to);
  }
  std::ranges::sort(entries, {},
                    [](const Edge& entry) { return std::tuple(entry.from, entry.to, entry.weight); });

  double error_bound = 0;
  const auto add_term = [&](double& sum, double term) {  // Knuth's TwoSum gives the rounding error exactly.
    const double previous_sum = std::exchange(sum, sum + term), rounded_term = sum - previous_sum;
    error_bound += std::abs((previous_sum - (sum - rounded_term)) + (term - rounded_term));
  };
  std::vector<double> reference_weights(variable_count);
  std::size_t edge_count = 0;
  for (std::size_t index = 0; index < entries.size();) {
    const std::int32_t row = entries[index].from, column = entries[index].to;
    double value = 0;
    for (; index < entries.size() && entries[index].from == row && entries[index].to == column; ++index)
      add_term(value, entries[index].weight);
    add_term(reference_weights[row], -value / 2);
    add_term(reference_weights[column], -value / 2);
    if (row != column) entries[edge_count++] = {row, column, value / 2};
  }
  entries.resize(edge_count);
  const auto reference_vertex = static_cast<std::int32_t>(variable_count);
  for (std::int32_t i = 0; i < reference_vertex; ++i)
    entries.push_back({i, reference_vertex, reference_weights[i]});
  std::erase_if(entries, [](const Edge& edge) { return edge.weight == 0; });
  return {make_graph(variable_count + 1, std::move(entries)), 2 * error_bound};
}

QuboSolver::QuboSolver(QuboGraph problem, const MaxCutOptions& options, const Communicator& communicator)
    : solver_(std::move(problem.graph), options, communicator, 0, options.search),
      error_bound_(broadcast_value(communicator, problem.error_bound)) {}

QuboResult QuboSolver::get_result() const {
  MaxCutResult result = solver_.get_result();
  const std::uint8_t reference_side = result.sides.back();
  result.sides.pop_back();
  for (std::uint8_t& side : result.sides) side ^= reference_side;
  // Subtracting from 0 avoids the value -0.
  return {.is_converged = result.is_converged,
          .objective = 0 - result.cut_weight,
          .relaxation_value = 0 - result.relaxation_value,
          .lower_bound = 0 - result.upper_bound - error_bound_,
          .gap = result.gap,
          .iteration_count = result.iteration_count,
          .search_sweep_count = result.search_sweep_count,
          .x = std::move(result.sides)};
}

}  // namespace jaunt
