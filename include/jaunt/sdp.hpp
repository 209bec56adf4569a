#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jaunt/execution.hpp"

namespace jaunt {

/// The sum of a sparse matrix and of rank-one terms. Indices are zero-based.
struct SymmetricMatrix {
  /// Adds `value` at (row, column) and, off the diagonal, at (column, row).
  struct Entry {
    std::int32_t row = 0, column = 0;
    double value = 0;
  };
  /// Adds weight * u u', where u has `values` at `rows`. If `rows` is empty, `values` is all of u.
  struct RankOneTerm {
    double weight = 1;
    std::vector<double> values{};
    std::vector<std::int32_t> rows{};
  };
  std::vector<Entry> entries{};
  std::vector<RankOneTerm> rank_one_terms{};
};

struct SdpSettings {
  enum class Method { automatic, low_rank, interior_point };

  double gap = 1e-3;  ///< The tolerance of the relative gap and of both residuals.
  Method method = Method::automatic;
  std::optional<std::int64_t> max_iterations{};
  std::uint64_t seed = 1;
};

struct SdpSolution {
  bool converged = false;
  std::string status;                 ///< "optimal", "not_converged", "infeasible" or "unbounded".
  double objective = 0;               ///< At a slightly infeasible point, so it is not a bound.
  std::optional<double> upper_bound;  ///< Set only if it is proved.
  std::size_t column_count = 0;
  /// Row-major, row_count x column_count, with Y = factor factor'. Like `multipliers`, it is empty if the run
  /// is not finished, or the problem is infeasible or unbounded.
  std::vector<double> factor;
  std::vector<double> multipliers;  ///< y, such that sum y[k] constraints[k] - objective is semidefinite.
  std::string json;                 ///< The output of `jaunt sdp --json`.
  int signal = 0;                   ///< The stop signal received, or 0.
};

/// Maximizes Tr(objective Y) over positive semidefinite Y with Tr(constraints[k] Y) = right_hand_side[k].
/// Collective.
SdpSolution solve_sdp(std::size_t row_count, const SymmetricMatrix& objective,
                      std::span<const SymmetricMatrix> constraints, std::span<const double> right_hand_side,
                      const SdpSettings& settings = {}, const Execution& execution = {});

}  // namespace jaunt
