#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jaunt/execution.hpp"

namespace jaunt {

/// Vertex indices are zero-based. The weights of duplicate edges are summed, unless every edge is listed once
/// in each direction.
struct WeightedEdge {
  std::int32_t from = 0, to = 0;
  double weight = 1;
};

struct CutSettings {
  std::optional<double> gap{};  ///< Relative gap tolerance. Default: 1e-3, or 1e-2 if `entropic`.
  bool entropic = false;
  std::uint64_t seed = 1;
  /// Effort spent on a better solution; set at most one. A sweep count gives a reproducible result.
  std::optional<double> search_seconds{};
  std::optional<std::int64_t> search_sweeps{};
};

/// cut <= relaxation <= the SDP's optimum <= upper_bound.
struct Cut {
  bool converged = false;
  double cut = 0, relaxation = 0, upper_bound = 0;
  std::vector<std::uint8_t> sides;  ///< 0 or 1 for each vertex.
  std::string json;                 ///< The output of `jaunt maxcut --json`.
  int signal = 0;                   ///< The stop signal received, or 0.
};

/// Adds value * x[row] * x[column] to the objective. Indices are zero-based.
struct QuboEntry {
  std::int32_t row = 0, column = 0;
  double value = 0;
};

/// lower_bound <= the minimum <= objective.
struct QuboSolution {
  bool converged = false;
  double objective = 0, lower_bound = 0;
  std::vector<std::uint8_t> x;  ///< 0 or 1 for each variable.
  std::string json;             ///< The output of `jaunt qubo --json`.
  int signal = 0;               ///< The stop signal received, or 0.
};

struct Clusters {
  bool converged = false;
  std::vector<std::int32_t> labels;  ///< The cluster index of each vertex.
  std::size_t dimension = 0;
  std::vector<float> coordinates;  ///< Row-major, vertex_count x dimension.
  std::string json;                ///< The output of `jaunt embed --json`.
  int signal = 0;                  ///< The stop signal received, or 0.
};

/// Computes an approximate maximum cut and an upper bound on the maximum cut weight. Collective.
Cut maxcut(std::size_t vertex_count, std::span<const WeightedEdge> edges, const CutSettings& settings = {},
           const Execution& execution = {});

/// Approximately minimizes x'Qx over x in {0, 1}, and computes a lower bound on the minimum. Collective.
QuboSolution solve_qubo(std::size_t variable_count, std::span<const QuboEntry> entries,
                        const CutSettings& settings = {}, const Execution& execution = {});

/// Computes a spectral embedding and partitions the vertices into `cluster_count` clusters. Collective.
Clusters embed(std::size_t vertex_count, std::span<const WeightedEdge> edges, std::size_t cluster_count,
               std::uint64_t seed = 1, const Execution& execution = {});

}  // namespace jaunt
