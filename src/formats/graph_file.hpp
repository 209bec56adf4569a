#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "sdp/linalg/graph.hpp"

namespace jaunt {

/// Size limit of a graph or SDPA file.
inline constexpr std::size_t kMaxProblemFileBytes = std::size_t{16} << 30;

enum class GraphFormat { automatic, gset, edges, matrix_market, metis, dimacs };

/// Vertex names as in the input file: `labels` if not empty, else `ids` if not empty, else first_id, first_id
/// + 1, ...
struct VertexNames {
  std::int32_t first_id = 1;
  std::vector<std::int32_t> ids{};
  std::vector<std::string> labels{};

  std::string operator[](std::size_t vertex) const;
};

struct GraphFile {
  Graph graph;
  VertexNames names{};
  /// Report skipped lines, merged edges and assumptions about the format.
  std::vector<std::string> messages{};
};

/// Reads the graph file at `path`. Throws InputError with the file name, the line number and the cause.
GraphFile read_graph(const std::filesystem::path& path, GraphFormat format = GraphFormat::automatic);

}  // namespace jaunt
