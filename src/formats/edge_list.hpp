#pragma once

#include "formats/graph_file.hpp"
#include "formats/line_tokenizer.hpp"

namespace jaunt {

/// The edges of a graph as read from a file, before duplicates are merged and self-loops are dropped.
struct EdgeList {
  std::size_t vertex_count = 0;
  std::vector<Edge> edges{};
  VertexNames names{};
  std::vector<std::string> messages{};
};

/// Parses a vertex number from 1 to `vertex_count`, and returns its index from 0.
std::int32_t parse_vertex_index(const LineTokenizer& tokenizer, std::size_t field_index,
                                std::size_t vertex_count);

/// Parses and range-checks the vertex count and the edge count at the given field indices of the current
/// line.
std::pair<std::int32_t, std::size_t> read_header_counts(const LineTokenizer& tokenizer,
                                                        std::size_t vertex_count_field,
                                                        std::size_t edge_count_field);

/// Throws InputError at the current line of `tokenizer` if `actual_edge_count` differs from
/// `expected_edge_count`.
void check_edge_count(const LineTokenizer& tokenizer, std::size_t actual_edge_count,
                      std::size_t expected_edge_count);

/// Reads a file with one edge per line. `format` is gset, edges, or automatic to detect which of the two
/// applies.
EdgeList read_edge_list(const TextFile& file, GraphFormat format);

}  // namespace jaunt
