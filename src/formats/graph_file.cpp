#include "formats/graph_file.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "formats/edge_list.hpp"
#include "formats/matrix_market.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

bool is_dimacs_problem_line(const LineTokenizer& tokenizer) {
  return tokenizer.size() == 4 && to_lower_case(tokenizer[0]) == "p" && !parse_number(tokenizer[1]) &&
         parse_number(tokenizer[2]);
}

EdgeList read_dimacs(const TextFile& file) {
  LineTokenizer row(file, {.comment_characters = "cC"});
  while (row.read_next_row() && !is_dimacs_problem_line(row)) continue;
  row.require_field_count(4, 4, "the line \"p edge VERTICES EDGES\"");
  const LineTokenizer header = row;
  const auto [vertex_count, expected_edge_count] = read_header_counts(header, 2, 3);
  EdgeList edge_list{.vertex_count = static_cast<std::size_t>(vertex_count)};
  while (row.read_next_row()) {
    const std::string line_type = to_lower_case(row[0]);
    if (line_type == "n") continue;  // Vertex weights are ignored.
    if (line_type != "e" && line_type != "a")
      row.throw_input_error(
          format_text("expected \"e VERTEX VERTEX\", but found {}", quote_text(row.get_line().text)));
    row.require_field_count(3, 4, "\"e VERTEX VERTEX\" and an optional weight");
    edge_list.edges.push_back({parse_vertex_index(row, 1, vertex_count),
                               parse_vertex_index(row, 2, vertex_count),
                               row.size() == 4 ? row.parse_number_field(3, "the weight") : 1});
  }
  // Published files may list each edge in both directions and count it once, or exclude self-loops from the
  // count.
  const std::size_t actual_edge_count = edge_list.edges.size();
  const auto self_loop_count =
      std::ranges::count_if(edge_list.edges, [](const Edge& edge) { return edge.from == edge.to; });
  if (actual_edge_count != 2 * expected_edge_count &&
      actual_edge_count - self_loop_count != expected_edge_count)
    check_edge_count(header, actual_edge_count, expected_edge_count);
  return edge_list;
}

EdgeList read_metis(const TextFile& file) {
  LineTokenizer row(file, {.comment_characters = "%", .should_keep_empty_lines = true});
  while (row.read_next_row() && (row.size() == 0 || !row.has_only_nonnegative_integers())) continue;
  row.require_field_count(2, 4, "the vertex and edge counts");
  const LineTokenizer header = row;
  const auto [vertex_count, expected_edge_count] = read_header_counts(header, 0, 1);
  // The three digits of format_code indicate the presence of vertex sizes, vertex weights and edge weights.
  const std::int64_t format_code =
      header.size() > 2 ? header.parse_integer_field(2, "the format code", 0, 111) : 0;
  if (format_code % 10 > 1 || format_code / 10 % 10 > 1)
    header.throw_input_error(
        format_text("the format code must be up to three digits, each 0 or 1, but is {}", format_code));
  const std::size_t vertex_field_count =
      format_code / 100 +
      format_code / 10 % 10 *
          (header.size() > 3 ? header.parse_integer_field(3, "the number of vertex weights", 1, 1000) : 1);
  const std::size_t stride = 1 + format_code % 10;

  EdgeList edge_list{.vertex_count = static_cast<std::size_t>(vertex_count)};
  std::int32_t vertex = 0;
  for (; row.read_next_row(); vertex = std::min(vertex + 1, vertex_count)) {
    if (vertex == vertex_count && row.size() == 0) continue;
    if (vertex == vertex_count)
      row.throw_input_error(
          format_text("there are more lines than the {} vertices; an empty line is a vertex without edges",
                      vertex_count));
    if (row.size() < vertex_field_count || (row.size() - vertex_field_count) % stride != 0)
      row.throw_input_error(format_text("the format code {} requires a weight that is missing from {}",
                                        format_code, quote_text(row.get_line().text)));
    for (std::size_t field_index = vertex_field_count; field_index < row.size(); field_index += stride) {
      edge_list.edges.push_back({vertex, parse_vertex_index(row, field_index, vertex_count),
                                 stride == 2 ? row.parse_number_field(field_index + 1, "the weight") : 1});
    }
  }
  if (edge_list.edges.size() != 2 * expected_edge_count) {
    header.throw_input_error(
        format_text("the header declares {} edges, each listed twice, but the file lists {} neighbors{}",
                    expected_edge_count, edge_list.edges.size(),
                    edge_list.edges.size() < 2 * expected_edge_count ? "; it seems to be truncated" : ""));
  }
  return edge_list;
}

// Requires one line per vertex, two adjacency entries per edge, symmetric adjacency lists and no self-loops.
bool is_metis_format(const TextFile& file) {
  LineTokenizer row(file, {.comment_characters = "%", .should_keep_empty_lines = true});
  if (!row.read_next_row() || row.size() < 2 || row.size() > 4 || !row.has_only_nonnegative_integers())
    return false;
  std::int64_t line_count = 0;
  const std::int64_t vertex_count = *parse_integer(row[0]);
  for (LineTokenizer remaining_rows = row; line_count <= vertex_count + 1 && remaining_rows.advance_line();)
    ++line_count;
  if (vertex_count < 2 || line_count < vertex_count || line_count > vertex_count + 1) return false;
  try {
    const EdgeList edge_list = read_metis(file);
    const Graph graph = make_graph(edge_list.vertex_count, edge_list.edges);
    return graph.is_symmetric_input && graph.self_loop_count == 0;
  } catch (const InputError&) {
    return false;
  }
}

GraphFormat detect_graph_format(const TextFile& file, const std::string& extension) {
  if (has_matrix_market_banner(file)) return GraphFormat::matrix_market;
  LineTokenizer row(file, {.comment_characters = "cC"});
  for (int line_count = 0; line_count < 10 && row.advance_line(); ++line_count) {
    const std::string text = to_lower_case(trim_whitespace(row.get_line().text.substr(0, 100)));
    std::string_view remaining_text = text;
    const std::string_view first_token = consume_token(remaining_text),
                           second_token = consume_token(remaining_text),
                           third_token = consume_token(remaining_text);
    if (first_token == "p" && !parse_number(second_token) && parse_number(third_token) &&
        parse_number(trim_whitespace(remaining_text)))
      return GraphFormat::dimacs;
  }
  if (extension == ".mtx") return GraphFormat::matrix_market;
  if (extension == ".col" || extension == ".clq") return GraphFormat::dimacs;
  const bool has_metis_extension = extension == ".graph" || extension == ".mgraph" || extension == ".metis";
  return has_metis_extension || (file.get_text().find('"') == std::string::npos && is_metis_format(file))
             ? GraphFormat::metis
             : GraphFormat::automatic;
}

EdgeList read_graph_edges(const std::filesystem::path& path, GraphFormat& format) {
  const TextFile file(path, kMaxProblemFileBytes);
  if (format == GraphFormat::automatic)
    format = detect_graph_format(file, to_lower_case(remove_gzip_extension(path).extension().string()));
  switch (format) {
    case GraphFormat::matrix_market:
      return read_matrix_market(file, "a graph").entries;
    case GraphFormat::dimacs:
      return read_dimacs(file);
    case GraphFormat::metis:
      return read_metis(file);
    default:
      return read_edge_list(file, format);
  }
}

}  // namespace

std::string VertexNames::operator[](std::size_t vertex) const {
  return !labels.empty() ? labels[vertex] : std::to_string(ids.empty() ? first_id + vertex : ids[vertex]);
}

GraphFile read_graph(const std::filesystem::path& path, GraphFormat format) {
  EdgeList edge_list = read_graph_edges(path, format);
  GraphFile result{make_graph(edge_list.vertex_count, std::move(edge_list.edges)), std::move(edge_list.names),
                   std::move(edge_list.messages)};
  const Graph& graph = result.graph;
  if (format == GraphFormat::metis && !graph.is_symmetric_input && graph.get_edge_count() > 0) {
    throw InputError(
        format_text("{}: the adjacency lists are not symmetric: a METIS file must list each edge at both "
                    "endpoints with the same weight",
                    path.string()));
  }
  if (graph.is_symmetric_input && format != GraphFormat::metis)
    result.messages.emplace_back("every edge is listed in both directions, and is counted once");
  if (graph.duplicate_edge_count > 0)
    result.messages.push_back(
        format_text("summed the weights of duplicate edges ({})", graph.duplicate_edge_count));
  if (graph.self_loop_count > 0)
    result.messages.push_back(format_text("dropped self-loops ({})", graph.self_loop_count));
  return result;
}

}  // namespace jaunt
