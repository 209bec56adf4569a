#include "sdp/linalg/row_ordering.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "sdp/fixtures.hpp"
#include "sdp/linalg/row_order_record.hpp"

namespace jaunt {
namespace {

Graph make_cubic_torus(int side_length) {
  const int vertex_count = side_length * side_length * side_length;
  std::vector<Edge> edges;
  for (int v = 0; v < vertex_count; ++v) {
    for (const int stride : {1, side_length, side_length * side_length}) {
      const int coordinate = v / stride % side_length;
      edges.push_back({v, v + stride * ((coordinate + 1) % side_length - coordinate), 1});
    }
  }
  return make_graph(vertex_count, edges);
}

RowOrdering order_all_rows(const Graph& graph, RowOrderSource source) {
  return order_rows(graph, std::vector<bool>(graph.get_vertex_count(), true), true, std::move(source));
}

// Returns the maximum over the ranks of the rows sent in a product, with tiles assigned as by Partition.
std::size_t count_sent_rows(const Graph& graph, const RowOrdering& ordering, std::size_t rank_count) {
  const std::size_t tile_count = (ordering.vertices.size() + ordering.tile_size - 1) / ordering.tile_size;
  std::vector<std::size_t> owners(graph.get_vertex_count()), sent_counts(rank_count);
  for (std::size_t row = 0; row < ordering.vertices.size(); ++row)
    owners[ordering.vertices[row]] = ((row / ordering.tile_size + 1) * rank_count - 1) / tile_count;
  for (std::size_t v = 0; v < owners.size(); ++v) {
    std::set<std::size_t> readers{owners[v]};
    for (const std::int32_t neighbor : graph.get_neighbors(v)) readers.insert(owners[neighbor]);
    sent_counts[owners[v]] += readers.size() - 1;
  }
  return std::ranges::max(sent_counts);
}

TEST(RowOrdering, TorusTrafficFallsFourfoldFromFourToSixtyFourRanks) {
  const Graph graph = make_cubic_torus(40);
  const RowOrdering ordering = order_all_rows(graph, CompactOrder());
  EXPECT_LE(4 * count_sent_rows(graph, ordering, 64), count_sent_rows(graph, ordering, 4));
  EXPECT_LT(count_sent_rows(graph, ordering, 4),
            count_sent_rows(graph, order_all_rows(graph, BreadthFirstOrder()), 4));
}

TEST(RowOrdering, BisectionPermutesDisconnectedVertices) {
  std::vector<Edge> edges;
  for (int v = 0; v < 50'000; ++v) {
    if (v % 1013 > 2) edges.push_back({v - 1, v, 1});
  }
  std::vector<std::int32_t> vertices = order_all_rows(make_graph(50'000, edges), CompactOrder()).vertices;
  std::ranges::sort(vertices);
  EXPECT_TRUE(std::ranges::equal(vertices, std::views::iota(0, 50'000)));
}

TEST(RowOrderingMpi, OnlyTheRootNeedsTheGraphAndItsStoredOrder) {
  const Communicator world = Communicator::get_world();
  const Graph whole_graph = make_cubic_torus(33), graph = world.is_root() ? whole_graph : Graph();
  const DistributedSparseMatrix a(graph, order_all_rows(graph, CompactOrder()), world);
  std::string bytes;
  ByteArchive output_archive(&bytes);
  save_row_order(output_archive, a);
  ByteArchive input_archive{std::string_view(bytes)};
  const DistributedSparseMatrix loaded(graph, order_all_rows(graph, load_row_order(input_archive, world)),
                                       world);

  const DistributedSparseMatrix expected(whole_graph, order_all_rows(whole_graph, CompactOrder()),
                                         Communicator::get_self());
  const CsrMatrix rows = loaded.gather_rows(true);
  EXPECT_TRUE(rows.row_offsets == expected.get_local_matrix().row_offsets);
  EXPECT_TRUE(rows.upper_offsets == expected.get_local_matrix().upper_offsets);
  EXPECT_TRUE(rows.column_indices == expected.get_local_matrix().column_indices);
  EXPECT_EQ(loaded.get_row_vertices().empty(), !world.is_root());
}

}  // namespace
}  // namespace jaunt
