#pragma once

#include <cstdint>
#include <vector>

#include "sdp/linalg/graph.hpp"

namespace jaunt {

/// The pendant trees of a graph. Each of their edges can be cut or uncut independently of the rest of the
/// graph. If some cut contains exactly the positive edges, the whole graph is peeled.
struct Peeling {
  struct Leaf {
    std::int32_t vertex, parent;
    bool is_cut;  ///< The edge has positive weight, so it is cut.
  };
  std::vector<Leaf> leaves;  ///< In the order of removal.
  /// True for the remaining vertices (the 2-core), each with at least two neighbors.
  std::vector<bool> is_in_core;
  double cut_weight = 0;  ///< The weight that the peeled edges add to any cut of the core.

  /// Extends `sides` from the core to the whole graph.
  void assign_leaf_sides(std::vector<std::uint8_t>& sides) const;
};

Peeling peel_graph(const Graph& graph);

}  // namespace jaunt
