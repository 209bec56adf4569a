#include "sdp/linalg/row_ordering.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "sdp/linalg/counting_sort.hpp"
#include "sdp/linalg/recursive_bisection.hpp"

namespace jaunt {
namespace {

// Sentinel values in `colors`: an excluded vertex, and an unvisited one. kUnvisited + 1 marks a queued
// vertex.
constexpr std::int32_t kExcluded = -3, kUnvisited = -2;
// Smaller graphs are solved in a fraction of a second.
constexpr std::size_t kRefinementRowThreshold = 100'000, kBisectionRowThreshold = 32'000;
// The row count over the mean queue length is about 7 in a sparse random graph, and at least 29 in a 3-D
// torus above kBisectionRowThreshold.
constexpr double kMinMeshLevelCount = 16;
// A mesh has a tile for each of this many ranks.
constexpr std::size_t kMinMeshTileCount = 64;

// Greedy coloring in breadth-first order: each unvisited vertex gets the lowest color that no neighbor has,
// so a bipartite graph gets two colors. If `should_use_coloring` is false, all vertices get color 0.
RowOrdering color_breadth_first(const Graph& graph, std::vector<std::int32_t>& colors,
                                bool should_use_coloring) {
  RowOrdering ordering;
  std::vector<std::int32_t> queue(graph.get_vertex_count() + 1);
  std::vector<std::int32_t> forbidden_storage(
      1 - kExcluded, -1);  // Element color - kExcluded is the last vertex adjacent to that color.
  std::size_t queue_head = 0, queue_tail = 0, queue_length_sum = 0;
  for (std::size_t root = 0; root < graph.get_vertex_count(); ++root) {
    if (colors[root] != kUnvisited) continue;
    ++ordering.component_count;
    for (queue[queue_tail++] = static_cast<std::int32_t>(root); queue_head < queue_tail;
         queue_length_sum += queue_tail - queue_head++) {
      const std::int32_t vertex = queue[queue_head];
      std::int32_t* forbidden_for_vertex = forbidden_storage.data() - kExcluded;
      // An unconditional store with a conditional increment avoids an unpredictable branch.
      for (const std::int32_t neighbor : graph.get_neighbors(vertex)) {
        const std::int32_t color = colors[neighbor], is_unvisited = static_cast<int>(color == kUnvisited);
        forbidden_for_vertex[color] = vertex;
        colors[neighbor] = color + is_unvisited;
        queue[queue_tail] = neighbor;
        queue_tail += is_unvisited;
      }
      std::int32_t free_color = 0;
      while (should_use_coloring && forbidden_for_vertex[free_color] == vertex) ++free_color;
      colors[vertex] = free_color;
      if (free_color + 1 - kExcluded == std::ssize(forbidden_storage)) forbidden_storage.push_back(-1);
    }
  }
  queue.resize(queue_tail);
  ordering.vertices = std::move(queue);
  ordering.color_count = std::max(1, static_cast<std::int32_t>(forbidden_storage.size()) + kExcluded - 1);
  ordering.mean_bfs_queue_length =
      static_cast<double>(queue_length_sum) / static_cast<double>(queue_tail + 1);
  return ordering;
}

// Splitting a breadth-first order at its midpoint is a good bisection of a mesh, but a poor one of a random
// graph. Label propagation with a penalty on imbalance halves the number of edges between the two parts.
void refine_bisection(const Graph& graph, std::vector<std::int32_t>& order) {
  constexpr int kPassCount = 12;
  std::vector<float> sides(graph.get_vertex_count()), inverse_degrees(graph.get_vertex_count());
  for (std::size_t i = 0; i < order.size(); ++i) sides[order[i]] = 2 * i < order.size() ? -0.1F : 0.1F;
  for (std::size_t v = 0; v < sides.size(); ++v) {
    float degree = 0;
    for (const std::int32_t neighbor : graph.get_neighbors(v)) degree += sides[neighbor] != 0 ? 1 : 0;
    inverse_degrees[v] = sides[v] != 0 ? 1 / degree : 0;
  }
  const double imbalance_penalty = 20 / static_cast<double>(order.size());
  double imbalance = 0;
  for (int pass = 0; pass < kPassCount; ++pass) {
    const float gain = 1.2F + 0.6F * static_cast<float>(pass) / kPassCount;
    for (std::size_t v = 0; v < sides.size(); ++v) {
      if (inverse_degrees[v] == 0) continue;
      float neighbor_sum = 0;
      for (const std::int32_t neighbor : graph.get_neighbors(v)) neighbor_sum += sides[neighbor];
      const float side = std::clamp(
          gain * inverse_degrees[v] * neighbor_sum - static_cast<float>(imbalance_penalty * imbalance), -1.0F,
          1.0F);
      imbalance += side - std::exchange(sides[v], side);
    }
  }
  std::stable_partition(order.begin(), order.end(), [&](std::int32_t vertex) { return sides[vertex] < 0; });
}

void count_row_lengths(const Graph& graph, const std::vector<std::int32_t>& colors, RowOrdering& ordering) {
  ordering.row_lengths.resize(graph.get_vertex_count());
  for (std::size_t v = 0; v < graph.get_vertex_count(); ++v) {
    const std::int32_t color = colors[v];
    if (color == kExcluded) continue;
    std::uint32_t entry_count = 0, upper_entry_count = 0;
    for (const std::int32_t neighbor : graph.get_neighbors(v)) {
      entry_count += static_cast<int>(colors[neighbor] != kExcluded);
      upper_entry_count += static_cast<int>(colors[neighbor] > color);
    }
    ordering.row_lengths[v] = {entry_count, upper_entry_count};
  }
}

// Sets the tile size, and permutes the breadth-first order so that consecutive rows form the tiles.
void assign_tiles(const Graph& graph, bool may_bisect_recursively, RowOrdering& ordering) {
  const std::size_t row_count = ordering.vertices.size();
  ordering.tile_size = std::clamp<std::size_t>(32768 * row_count / (graph.get_edge_count() + 1), 256, 2048);
  if (may_bisect_recursively && row_count > kBisectionRowThreshold &&
      static_cast<double>(row_count) > kMinMeshLevelCount * ordering.mean_bfs_queue_length) {
    const std::size_t tile_count = std::max(kMinMeshTileCount, std::bit_ceil(row_count / ordering.tile_size));
    ordering.tile_size = (row_count + tile_count - 1) / tile_count;
    bisect_recursively(graph, ordering.vertices, ordering.tile_size);
  } else if (row_count > kRefinementRowThreshold) {
    refine_bisection(graph, ordering.vertices);
  }
}

// Sorts the rows within each tile by color, RowLengths and vertex index. Rows with equal lengths become
// consecutive, so that the branch predictor predicts their loop exits.
void sort_tiles(const Graph& graph, const std::vector<std::int32_t>& colors, RowOrdering& ordering) {
  std::vector<std::int32_t>&order = ordering.vertices, scratch;
  std::vector<std::int32_t> tile_indices(graph.get_vertex_count());
  for (std::size_t first_row = 0, tile_index = 0; first_row < order.size();
       first_row += ordering.tile_size, ++tile_index) {
    for (std::size_t row = first_row; row < std::min(order.size(), first_row + ordering.tile_size); ++row)
      tile_indices[order[row]] = static_cast<std::int32_t>(tile_index);
  }
  for (std::size_t v = 0, row = 0; v < graph.get_vertex_count(); ++v) {
    if (colors[v] != kExcluded) order[row++] = static_cast<std::int32_t>(v);
  }
  sort_into_buckets(order, scratch, 256 * 16, [&](std::int32_t vertex) {
    return ordering.row_lengths[vertex].entry_count % 256 * 16 +
           ordering.row_lengths[vertex].upper_entry_count % 16;
  });
  sort_into_buckets(order, scratch, ordering.color_count, [&](std::int32_t v) { return colors[v]; });
  sort_into_buckets(order, scratch, order.size() / ordering.tile_size + 1,
                    [&](std::int32_t v) { return tile_indices[v]; });
}

}  // namespace

RowOrdering order_rows(const Graph& graph, const std::vector<bool>& is_included, bool should_use_coloring,
                       RowOrderSource source) {
  std::vector<std::int32_t> colors(graph.get_vertex_count());
  std::transform(is_included.begin(), is_included.end(), colors.begin(),
                 [](bool is_vertex_included) { return is_vertex_included ? kUnvisited : kExcluded; });
  RowOrdering ordering = color_breadth_first(graph, colors, should_use_coloring);
  count_row_lengths(graph, colors, ordering);
  if (auto* stored_order = std::get_if<StoredOrder>(&source)) {
    ordering.vertices = std::move(stored_order->vertices);
    ordering.tile_size = stored_order->tile_size;
  } else {
    assign_tiles(graph, std::holds_alternative<CompactOrder>(source), ordering);
    sort_tiles(graph, colors, ordering);
  }
  ordering.colors = std::move(colors);
  return ordering;
}

}  // namespace jaunt
