#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "sdp/linalg/graph.hpp"

namespace jaunt {

/// A row permutation that depends only on the graph. Adjacent vertices get nearby rows, and consecutive rows
/// form tiles, each of which is assigned to one rank. Within a tile, rows are sorted by color and then by
/// entry count. Checkpoints store rows in this order, so the coloring is part of the checkpoint format.
struct RowOrdering {
  struct RowLengths {
    std::uint32_t entry_count,
        upper_entry_count;  ///< Counts of the included neighbors: all, and those with a higher color index.
  };
  std::vector<std::int32_t> vertices;   ///< Maps a row index to its vertex.
  std::vector<std::int32_t> colors;     ///< Indexed by vertex; negative for an excluded vertex.
  std::vector<RowLengths> row_lengths;  ///< Indexed by vertex.
  std::int32_t color_count = 1;
  std::size_t tile_size = 1;
  std::size_t component_count = 0;
  double mean_bfs_queue_length = 0;  ///< Mean queue length of the breadth-first search; small for a mesh.
};

/// Breadth-first order, which cuts a mesh into slabs. A checkpoint that stores no order has this one.
struct BreadthFirstOrder {};
/// Recursive bisection for a large mesh, so that a rank's boundary shrinks with its share of the rows. Other
/// graphs are ordered breadth first: small ones gain nothing from ranks, and expanders have no compact parts.
struct CompactOrder {};
/// The result of an earlier call of order_rows() for the same graph.
struct StoredOrder {
  std::vector<std::int32_t> vertices;
  std::size_t tile_size = 1;
};
using RowOrderSource = std::variant<BreadthFirstOrder, CompactOrder, StoredOrder>;

/// Orders the vertices for which `is_included` is true. With `should_use_coloring`, adjacent vertices get
/// different colors; otherwise all get color 0.
RowOrdering order_rows(const Graph& graph, const std::vector<bool>& is_included, bool should_use_coloring,
                       RowOrderSource source = BreadthFirstOrder());

}  // namespace jaunt
