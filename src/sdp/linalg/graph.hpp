#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace jaunt {

inline constexpr std::size_t kMaxVertexCount = 100'000'000;
inline constexpr std::size_t kMaxEdgeCount = 1'000'000'000;
inline constexpr double kMaxAbsWeight = 1e100;

/// A weighted edge between 0-based vertex indices.
struct Edge {
  std::int32_t from, to;
  double weight;
};

/// An undirected graph without self-loops, or the off-diagonal part of a symmetric matrix, in CSR format. The
/// entries [row_offsets[v], row_offsets[v + 1]) are the edges incident to v, sorted by neighbor.
struct Graph {
  std::vector<std::uint32_t> row_offsets{0};
  std::vector<std::int32_t> neighbors;
  std::vector<double> weights;

  // Statistics of the edge list that was passed to make_graph.
  std::size_t self_loop_count = 0;       ///< Self-loops are dropped.
  std::size_t duplicate_edge_count = 0;  ///< Edges merged into another edge with the same endpoints.
  bool is_symmetric_input = false;       ///< Every edge was listed in both directions, and is counted once.

  std::size_t get_vertex_count() const { return row_offsets.size() - 1; }
  std::size_t get_edge_count() const { return neighbors.size() / 2; }
  std::span<const std::int32_t> get_neighbors(std::size_t vertex) const {
    return {neighbors.data() + row_offsets[vertex], neighbors.data() + row_offsets[vertex + 1]};
  }
};

/// Drops self-loops and edges of weight 0, and sums the weights of duplicate edges. If `edges` lists every
/// edge in both directions with the same weight, as a symmetric matrix does, each edge is counted once.
/// Throws InputError if a count, vertex index or weight is out of range.
Graph make_graph(std::size_t vertex_count, std::vector<Edge> edges);

/// Divides the weights by the power of two that scales the maximum |weight| into [1, 2), and returns that
/// divisor. The division is exact, and keeps the squared weights within single-precision range.
double rescale_weights(Graph& graph);

}  // namespace jaunt
