#include "sdp/linalg/distributed_sparse_matrix.hpp"

#include <gtest/gtest.h>

#include "sdp/fixtures.hpp"
#include "sdp/maxcut/peeling.hpp"

namespace jaunt {
namespace {

// The graph is large enough for the bisection to be refined, and for each color to take several stages.
TEST(DistributedSparseMatrixMpi, ProductMatchesSerialGraphProduct) {
  const Graph graph = make_random_graph(130'000, 200'000, 1);
  std::vector<double> expected(graph.get_vertex_count());
  for (std::size_t v = 0; v < expected.size(); ++v) {
    for (auto e = graph.row_offsets[v]; e < graph.row_offsets[v + 1]; ++e)
      expected[v] += graph.weights[e] * graph.neighbors[e];
  }
  const DistributedSparseMatrix a(graph,
                                  order_rows(graph, std::vector<bool>(graph.get_vertex_count(), true), true),
                                  Communicator::get_world());
  const CsrMatrix& local_matrix = a.get_local_matrix();
  RowMajorMatrix<double> x = a.make_dense_matrix<double>(1);
  for (std::size_t i = 0; i < a.get_local_row_count(); ++i)
    *x[i] = a.get_row_vertices()[a.get_first_row() + i];
  for (const auto direction :
       {DistributedSparseMatrix::Direction::forward, DistributedSparseMatrix::Direction::backward}) {
    std::vector<double> product(a.get_local_row_count());
    const auto multiply_range = [&](jaunt::RowRange range) {
      for (std::size_t i = range.begin; i < range.end; ++i) {
        for (auto e = local_matrix.row_offsets[i]; e < local_matrix.row_offsets[i + 1]; ++e)
          product[i] += local_matrix.weights[e] * *x[local_matrix.column_indices[e]];
      }
    };
    a.for_each_range(x, multiply_range, direction);
    EXPECT_TRUE(a.gather_by_vertex(product) == expected);
  }
}

// Checkpoints store rows in this order. The stored checkpoint fixtures are too small to detect a change.
TEST(RowOrdering, MatchesCheckpointFormatVersionOne) {
  const auto compute_ordering_hash = [](const Graph& graph, bool should_use_coloring) {
    std::uint32_t hash = 0;
    for (const std::int32_t vertex :
         order_rows(graph, peel_graph(graph).is_in_core, should_use_coloring).vertices)
      hash = 31 * hash + vertex;
    return hash;
  };
  EXPECT_EQ(compute_ordering_hash(make_random_graph(5000, 9000, 1), true), 1186297367U);
  EXPECT_EQ(compute_ordering_hash(make_random_graph(5000, 9000, 1), false), 3134494109U);
  EXPECT_EQ(compute_ordering_hash(make_random_graph(700, 150'000, 2), true), 2110405098U);
  EXPECT_EQ(compute_ordering_hash(make_random_graph(130'000, 260'000, 3), true), 422844647U);
}

}  // namespace
}  // namespace jaunt
