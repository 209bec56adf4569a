#include "bindings/cpp/sdp_conversion.hpp"

#include <cmath>
#include <ranges>
#include <utility>

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {

SemidefiniteProgram convert_to_program(std::size_t row_count, const SymmetricMatrix& objective,
                                       std::span<const SymmetricMatrix> constraints,
                                       std::span<const double> right_hand_side) {
  if (constraints.size() != right_hand_side.size()) {
    throw InputError(
        format_text("right_hand_side must have one number for each of the {} constraints, got {}",
                    constraints.size(), right_hand_side.size()));
  }
  SemidefiniteProgram program{row_count, {right_hand_side.begin(), right_hand_side.end()}, {}};
  for (std::int32_t k = 0; k <= std::ssize(constraints); ++k) {
    const SymmetricMatrix& matrix = k == 0 ? objective : constraints[k - 1];
    for (const auto& [row, column, value] : matrix.entries)
      program.entries.push_back({k, row, column, value});
    for (auto [weight, values, rows] : matrix.rank_one_terms) {
      if (rows.empty()) rows.assign_range(std::views::iota(0, static_cast<std::int32_t>(row_count)));
      program.rank_one_terms.push_back({k, weight, std::move(rows), std::move(values)});
    }
  }
  return program;
}

ProgramOptions convert_to_options(const SdpSettings& settings) {
  ProgramOptions options;
  if (settings.method == SdpSettings::Method::low_rank) options.method = SdpMethod::low_rank;
  if (settings.method == SdpSettings::Method::interior_point) options.method = SdpMethod::interior_point;
  options.gap = settings.gap;
  options.max_iterations = settings.max_iterations;
  options.seed = settings.seed;
  options.requires_solution = true;
  return options;
}

SdpSolution convert_to_solution(SdpRun<ProgramResult> run) {
  ProgramResult& result = run.result;
  ProgramSolution solution = std::move(result.solution).value_or(ProgramSolution());
  return {.converged = result.is_converged,
          .status = get_status_name(result),
          .objective = result.objective,
          .upper_bound = std::isfinite(result.upper_bound) ? std::optional(result.upper_bound) : std::nullopt,
          .column_count = solution.column_count,
          .factor = std::move(solution.factor),
          .multipliers = std::move(solution.multipliers),
          .json = std::move(run.record.json)};
}

}  // namespace jaunt
