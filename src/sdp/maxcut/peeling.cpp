#include "sdp/maxcut/peeling.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace jaunt {
namespace {

// If some cut contains exactly the positive edges, propagating sides along any spanning forest finds it.
// Returns nullopt at the first conflict, which occurs early for most graphs.
std::optional<Peeling> try_peel_whole_graph(const Graph& graph) {
  Peeling peeling{.leaves = {}, .is_in_core = std::vector<bool>(graph.get_vertex_count())};
  peeling.leaves.reserve(graph.get_vertex_count());
  std::vector<std::int8_t> sides(graph.get_vertex_count());
  long double cut_weight = 0;
  const auto propagate_side = [&](std::int32_t vertex) {
    double incident_cut_weight = 0;
    for (auto e = graph.row_offsets[vertex]; e < graph.row_offsets[vertex + 1]; ++e) {
      const std::int32_t neighbor = graph.neighbors[e];
      const bool is_cut = graph.weights[e] > 0;
      const auto side = static_cast<std::int8_t>(is_cut ? -sides[vertex] : sides[vertex]);
      if (sides[neighbor] == 0) peeling.leaves.push_back({neighbor, vertex, is_cut});
      if (std::exchange(sides[neighbor], side) == -side) return false;
      incident_cut_weight += is_cut ? graph.weights[e] : 0;
    }
    cut_weight += incident_cut_weight;
    return true;
  };
  for (std::size_t root = 0, queue_head = 0; root < graph.get_vertex_count(); ++root) {
    if (sides[root] != 0) continue;
    sides[root] = 1;
    propagate_side(
        static_cast<std::int32_t>(root));  // Cannot fail, because no neighbor of `root` has a side yet.
    while (queue_head < peeling.leaves.size()) {
      if (!propagate_side(peeling.leaves[queue_head++].vertex)) return std::nullopt;
    }
  }
  std::ranges::reverse(peeling.leaves);
  peeling.cut_weight = static_cast<double>(cut_weight / 2);
  return peeling;
}

}  // namespace

Peeling peel_graph(const Graph& graph) {
  if (auto complete_peeling = try_peel_whole_graph(graph)) return std::move(*complete_peeling);
  Peeling peeling{.leaves = {}, .is_in_core = std::vector<bool>(graph.get_vertex_count(), true)};
  std::vector<std::uint32_t> degrees(graph.get_vertex_count());
  for (std::size_t v = 0; v < degrees.size(); ++v)
    degrees[v] = graph.row_offsets[v + 1] - graph.row_offsets[v];
  long double cut_weight = 0;
  for (std::size_t start_vertex = 0; start_vertex < degrees.size(); ++start_vertex) {
    for (auto vertex = static_cast<std::int32_t>(start_vertex);
         peeling.is_in_core[vertex] && degrees[vertex] < 2;) {
      peeling.is_in_core[vertex] = false;
      if (degrees[vertex] == 0) break;
      auto entry_index = graph.row_offsets[vertex];
      while (!peeling.is_in_core[graph.neighbors[entry_index]]) ++entry_index;
      peeling.leaves.push_back({vertex, graph.neighbors[entry_index], graph.weights[entry_index] > 0});
      cut_weight += std::max(graph.weights[entry_index], 0.0);
      vertex = graph.neighbors[entry_index];
      --degrees[vertex];
    }
  }
  peeling.cut_weight = static_cast<double>(cut_weight);
  return peeling;
}

void Peeling::assign_leaf_sides(std::vector<std::uint8_t>& sides) const {
  for (auto leaf = leaves.rbegin(); leaf != leaves.rend(); ++leaf) {
    sides[leaf->vertex] = sides[leaf->parent] ^ static_cast<std::uint8_t>(leaf->is_cut);
  }
}

}  // namespace jaunt
