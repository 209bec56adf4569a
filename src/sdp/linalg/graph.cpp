#include "sdp/linalg/graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sdp/linalg/counting_sort.hpp"

namespace jaunt {
namespace {

// The two weights of an edge are equal if they differ by rounding to float or to six digits, or by
// cancellation.
constexpr double kRelativeSymmetryTolerance = 2e-5;
constexpr double kAbsoluteSymmetryTolerance = 1e-9;  // Times the maximum |weight|.

std::uint64_t make_edge_key(const Edge& edge) {
  return static_cast<std::uint64_t>(std::min(edge.from, edge.to)) << 32 | std::max(edge.from, edge.to);
}

void validate_edges(std::size_t vertex_count, const std::vector<Edge>& edges) {
  if (vertex_count > kMaxVertexCount || edges.size() > kMaxEdgeCount) {
    throw InputError(
        format_text("the graph exceeds the limit of {} vertices or {} edges: it has {} vertices and {} edges",
                    kMaxVertexCount, kMaxEdgeCount, vertex_count, edges.size()));
  }
  for (const Edge& edge : edges) {
    if (std::min(edge.from, edge.to) < 0 ||
        static_cast<std::size_t>(std::max(edge.from, edge.to)) >= vertex_count) {
      throw InputError(format_text("edge ({}, {}) has a vertex index out of range for a graph of {} vertices",
                                   edge.from, edge.to, vertex_count));
    }
    if (!(std::abs(edge.weight) <= kMaxAbsWeight)) {
      throw InputError(format_text("edge ({}, {}) has weight {}; the absolute weight must be at most {}",
                                   edge.from, edge.to, edge.weight, kMaxAbsWeight));
    }
  }
}

// Sorts by the lower endpoint in linear time, and then the few edges of each vertex. Ties are broken by
// weight, so that the floating-point sums do not depend on the input order.
void sort_edges(std::size_t vertex_count, std::vector<Edge>& edges) {
  const auto get_lower_endpoint = [](const Edge& edge) { return std::min(edge.from, edge.to); };
  if (std::vector<Edge> scratch; !std::ranges::is_sorted(edges, {}, get_lower_endpoint))
    sort_into_buckets(edges, scratch, vertex_count, get_lower_endpoint);
  for (auto begin = edges.begin(), end = begin; begin != edges.end(); begin = end) {
    while (end != edges.end() && get_lower_endpoint(*end) == get_lower_endpoint(*begin)) ++end;
    std::ranges::sort(begin, end, {},
                      [](const Edge& edge) { return std::pair(make_edge_key(edge), edge.weight); });
  }
}

// Sorts `edges`, merges those with the same endpoints, and sets is_symmetric_input and duplicate_edge_count
// in `graph`.
void merge_duplicate_edges(std::size_t vertex_count, std::vector<Edge>& edges, Graph& graph) {
  sort_edges(vertex_count, edges);
  std::size_t unique_count = 0;
  double max_abs_weight = 0, max_asymmetry = 0;
  for (std::size_t edge_index = 0; edge_index < edges.size();) {
    const Edge first_edge = edges[edge_index];
    double forward_weight = 0, backward_weight = 0;
    for (; edge_index < edges.size() && make_edge_key(edges[edge_index]) == make_edge_key(first_edge);
         ++edge_index) {
      (edges[edge_index].from < edges[edge_index].to ? forward_weight : backward_weight) +=
          edges[edge_index].weight;
    }
    max_abs_weight = std::max(max_abs_weight, std::abs(forward_weight));
    max_asymmetry = std::max(max_asymmetry, std::abs(forward_weight - backward_weight) -
                                                kRelativeSymmetryTolerance * std::abs(forward_weight));
    edges[unique_count++] = {first_edge.from, first_edge.to, forward_weight + backward_weight};
  }
  graph.is_symmetric_input = !edges.empty() && max_asymmetry <= kAbsoluteSymmetryTolerance * max_abs_weight;
  const std::size_t listed_edge_count = graph.is_symmetric_input ? edges.size() / 2 : edges.size();
  graph.duplicate_edge_count = listed_edge_count - std::min(listed_edge_count, unique_count);
  edges.resize(unique_count);
}

}  // namespace

Graph make_graph(std::size_t vertex_count, std::vector<Edge> edges) {
  validate_edges(vertex_count, edges);
  Graph graph;
  graph.self_loop_count = std::erase_if(edges, [](const Edge& edge) { return edge.from == edge.to; });
  merge_duplicate_edges(vertex_count, edges, graph);
  std::erase_if(edges, [](const Edge& edge) { return edge.weight == 0; });

  // During insertion, row_offsets[v + 1] is the index of the next free entry of vertex v.
  graph.row_offsets.assign(vertex_count + 2, 0);
  for (const Edge& edge : edges) {
    ++graph.row_offsets[edge.from + 2];
    ++graph.row_offsets[edge.to + 2];
  }
  std::partial_sum(graph.row_offsets.begin(), graph.row_offsets.end(), graph.row_offsets.begin());
  graph.neighbors.resize(2 * edges.size());
  graph.weights.resize(2 * edges.size());
  const auto add_entry = [&](std::int32_t vertex, std::int32_t neighbor, double weight) {
    const std::uint32_t entry_index = graph.row_offsets[vertex + 1]++;
    graph.neighbors[entry_index] = neighbor;
    graph.weights[entry_index] = graph.is_symmetric_input ? weight / 2 : weight;
  };
  for (const Edge& edge : edges) {
    add_entry(edge.from, edge.to, edge.weight);
    add_entry(edge.to, edge.from, edge.weight);
  }
  graph.row_offsets.pop_back();
  return graph;
}

double rescale_weights(Graph& graph) {
  const double max_abs_weight = std::transform_reduce(
      graph.weights.begin(), graph.weights.end(), 0.0, [](double a, double b) { return std::max(a, b); },
      [](double weight) { return std::abs(weight); });
  const double weight_scale = max_abs_weight > 0 ? std::ldexp(1.0, std::ilogb(max_abs_weight)) : 1;
  if (weight_scale != 1) {
    for (double& weight : graph.weights) weight /= weight_scale;
  }
  return weight_scale;
}

}  // namespace jaunt
