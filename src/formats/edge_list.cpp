#include "formats/edge_list.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/format.hpp"
#include "formats/edge_attributes.hpp"
#include "formats/edge_layout.hpp"
#include "formats/number_format.hpp"

namespace jaunt {
namespace {

using VertexIndexByLabel = std::unordered_map<std::string, std::int32_t>;

// Advances to the next edge, past any repeated header.
bool read_next_edge(LineTokenizer& row, const EdgeTableLayout& layout) {
  while (row.read_next_row()) {
    if (row.get_line().text != layout.header_text) return true;
  }
  return false;
}

std::string_view get_weight_token(const LineTokenizer& row, const EdgeTableLayout& layout,
                                  std::size_t field_index) {
  if (!layout.weight_attribute) return row[field_index];
  for (const auto& [key, value] : parse_edge_attributes(row, field_index)) {
    if (key == *layout.weight_attribute) return value;
  }
  return "1";  // The default of NetworkX.
}

// Corrects weights such as 1.250 and 1,250, which were read as decimals, once `forms` describes the whole
// column.
void resolve_ambiguous_weights(const EdgeTableLayout& layout, std::size_t field_index, NumberForms forms,
                               std::vector<Edge>& edges) {
  const char separator = layout.rows.get_dialect().separator;
  if (separator == ';' && forms.has_ambiguous_comma && !forms.has_decimal_point &&
      !forms.has_grouped_point_form)
    forms.has_decimal_comma = true;
  const NumberFormat format(forms, forms, separator);
  if (!forms.has_ambiguous_comma && (!forms.has_ambiguous_point || format.is_point_decimal())) return;
  LineTokenizer row = layout.rows;
  for (Edge& edge : edges) {
    read_next_edge(row, layout);
    const std::string_view token = get_weight_token(row, layout, field_index);
    if (find_ambiguous_mark(token) == 0) continue;
    const auto weight = format.parse_token(token);
    if (!weight) row.throw_input_error(format_text("the weight {} {}", quote_text(token), weight.error()));
    edge.weight = *weight;
  }
}

// Reads the edges into `edge_list`. Returns false, with an incomplete list, once `parse_vertex` returns
// nullopt.
bool read_edges(const EdgeTableLayout& layout, EdgeList& edge_list, const auto& parse_vertex) {
  edge_list.edges.clear();
  edge_list.edges.reserve(layout.line_count);
  const std::size_t min_column_count =
      std::max({layout.source_column, layout.target_column, layout.weight_column.value_or(0)}) + 1;
  const bool has_unnamed_columns = layout.column_count > 3 && !layout.has_column_names;
  NumberForms weight_forms;
  std::size_t leading_comment_count = 0;
  LineTokenizer row = layout.rows;
  while (read_next_edge(row, layout)) {
    if (edge_list.edges.empty()) leading_comment_count = row.get_comment_count();
    if (has_unnamed_columns)
      row.throw_input_error(
          format_text("an edge has two vertices and an optional weight, but the rows have {} columns; add a "
                      "header that names source, target and weight",
                      layout.column_count));
    row.require_field_count(min_column_count, layout.column_count,
                            layout.weight_column ? "two vertices and a weight" : "two vertices");
    const std::optional<std::int32_t> source = parse_vertex(row, layout.source_column),
                                      target = parse_vertex(row, layout.target_column);
    if (!source || !target) return false;
    double weight = 1;
    if (layout.weight_column) {
      const std::string_view token = get_weight_token(row, layout, *layout.weight_column);
      weight = row.validate_magnitude(parse_any_number(token).value_or(NAN), token, "the weight");
      weight_forms.add_token(token);
    }
    edge_list.edges.push_back({*source, *target, weight});
  }
  if (layout.weight_column)
    resolve_ambiguous_weights(layout, *layout.weight_column, weight_forms, edge_list.edges);
  if (edge_list.edges.empty() && !layout.counts_line)
    layout.rows.throw_input_error(format_text(
        "no edge follows this line{}", row.get_comment_count() > layout.rows.get_comment_count()
                                           ? "; put vertex names that start with # or % in double quotes"
                                           : ""));
  if (!edge_list.edges.empty() && row.get_comment_count() > leading_comment_count)
    edge_list.messages.push_back(format_text("skipped lines among the edges that start with # or % ({})",
                                             row.get_comment_count() - leading_comment_count));
  return true;
}

// Throws InputError if a line that was skipped as a comment may be an edge whose first vertex starts with #
// or %.
void reject_edges_in_comments(const EdgeTableLayout& layout, const VertexIndexByLabel& index_by_label) {
  const std::string_view text = layout.rows.get_unread_text();
  if (!text.contains('#') && !text.contains('%')) return;
  LineTokenizer::Dialect dialect = layout.rows.get_dialect();
  const std::string_view comment_characters = std::exchange(dialect.comment_characters, "");
  const auto is_vertex = [&](std::string_view name) { return index_by_label.contains(std::string(name)); };
  for (LineTokenizer row(layout.rows.get_file(), dialect); row.advance_line();) {
    const TextLine line = row.get_line();
    if (line.number <= layout.rows.get_line().number || !comment_characters.contains(line.text.front()))
      continue;
    row.split_text(line.text);
    if (row.size() != layout.column_count) continue;
    const std::string_view name = row[0];
    const bool may_be_edge =
        name.size() > 1 && name[1] != ' ' && std::min(layout.source_column, layout.target_column) == 0 &&
        is_vertex(row[std::max(layout.source_column, layout.target_column)]) && !is_vertex(name.substr(1)) &&
        (!layout.weight_column || layout.weight_attribute || is_numeric_token(row[*layout.weight_column]));
    if (is_vertex(name) || is_spreadsheet_error(name) || may_be_edge)
      row.throw_input_error(format_text(
          "{} may be an edge or a comment; put its first field in double quotes, or a space after the {}",
          quote_text(line.text), name.front()));
  }
}

EdgeList read_gset(EdgeTableLayout layout) {
  const auto [vertex_count, expected_edge_count] = read_header_counts(*layout.counts_line, 0, 1);
  EdgeList edge_list{.vertex_count = static_cast<std::size_t>(vertex_count), .messages = layout.messages};
  layout.rows = *layout.counts_line;
  read_edges(layout, edge_list,
             [&, max_vertex_id = vertex_count](const LineTokenizer& row, std::size_t field_index) {
               const auto vertex = static_cast<std::int32_t>(
                   row.parse_integer_field(field_index, "a vertex", 0, max_vertex_id));
               edge_list.names.first_id = std::min(edge_list.names.first_id, vertex);
               return vertex;
             });
  check_edge_count(*layout.counts_line, edge_list.edges.size(), expected_edge_count);
  for (Edge& edge : edge_list.edges) {
    edge.from -= edge_list.names.first_id;
    edge.to -= edge_list.names.first_id;
    if (std::max(edge.from, edge.to) == vertex_count)
      layout.counts_line->throw_input_error(format_text(
          "the vertex count is {0}, but the edges use both vertex 0 and vertex {0}", vertex_count));
  }
  return edge_list;
}

// Integer IDs need no string table. "7.0" parses as 7, as written from float arrays, but "007" is a string
// label.
std::optional<std::int32_t> parse_vertex_id(std::string_view token) {
  const bool is_zero_padded = token.size() > 1 && token[0] == '0' && token[1] != '.';
  const auto value = token[0] < '0' || token[0] > '9' || is_zero_padded ||
                             std::ranges::any_of(token, [](char c) { return c == 'd' || c == 'D'; })
                         ? std::nullopt
                         : parse_integer(token);
  return value && std::in_range<std::int32_t>(*value) ? std::optional<std::int32_t>(*value) : std::nullopt;
}

// Labels are compared exactly, so report likely typos: a non-numeric label among numbers, or a difference in
// case.
void warn_about_suspicious_names(EdgeList& edge_list) {
  const std::vector<std::string>& labels = edge_list.names.labels;
  if (2 * std::ranges::count_if(labels, is_numeric_token) > std::ssize(labels)) {
    const auto non_numeric_label = std::ranges::find_if_not(labels, is_numeric_token);
    if (non_numeric_label != labels.end())
      edge_list.messages.push_back(
          format_text("most vertex names are numeric, but one is {}", quote_text(*non_numeric_label)));
  }
  std::unordered_map<std::string, std::string_view> labels_by_lower_case;
  for (const std::string& label : labels) {
    const auto [entry, is_inserted] = labels_by_lower_case.try_emplace(to_lower_case(label), label);
    if (!is_inserted)
      return edge_list.messages.push_back(
          format_text("{} and {} are different vertices", quote_text(entry->second), quote_text(label)));
  }
}

void compact_vertex_ids(EdgeList& edge_list) {
  std::vector<std::int32_t>& ids = edge_list.names.ids;
  ids.reserve(2 * edge_list.edges.size());
  for (const Edge& edge : edge_list.edges) ids.insert(ids.end(), {edge.from, edge.to});
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  ids.shrink_to_fit();
  const bool is_consecutive = !ids.empty() && ids.back() - ids.front() == std::ssize(ids) - 1;
  for (Edge& edge : edge_list.edges) {
    for (std::int32_t* endpoint : {&edge.from, &edge.to}) {
      *endpoint = is_consecutive
                      ? *endpoint - ids.front()
                      : static_cast<std::int32_t>(std::ranges::lower_bound(ids, *endpoint) - ids.begin());
    }
  }
  edge_list.vertex_count = ids.size();
}

EdgeList read_labeled_edges(const EdgeTableLayout& layout) {
  EdgeList edge_list{.messages = layout.messages};
  const auto get_vertex_name = [](const LineTokenizer& row, std::size_t field_index) {
    if (row[field_index].empty())
      row.throw_input_error(format_text("a vertex name is empty in {}", quote_text(row.get_line().text)));
    return row[field_index];
  };
  const bool has_only_numeric_ids =
      read_edges(layout, edge_list, [&](const LineTokenizer& row, std::size_t field_index) {
        return parse_vertex_id(get_vertex_name(row, field_index));
      });
  VertexIndexByLabel index_by_label;
  if (!has_only_numeric_ids) {
    read_edges(layout, edge_list, [&](const LineTokenizer& row, std::size_t field_index) {
      const auto [entry, is_inserted] =
          index_by_label.try_emplace(replace_line_breaks(get_vertex_name(row, field_index)),
                                     static_cast<std::int32_t>(index_by_label.size()));
      if (is_inserted) edge_list.names.labels.push_back(entry->first);
      return entry->second;
    });
  }
  reject_edges_in_comments(layout, index_by_label);
  if (has_only_numeric_ids) {
    compact_vertex_ids(edge_list);
    return edge_list;
  }
  edge_list.vertex_count = std::exchange(index_by_label, {}).size();
  warn_about_suspicious_names(edge_list);
  const auto is_incident_to_first_edge = [](const Edge& edge) { return std::min(edge.from, edge.to) < 2; };
  if (!layout.has_column_names && !layout.weight_column && edge_list.edges.size() > 1 &&
      std::ranges::count_if(edge_list.edges, is_incident_to_first_edge) == 1) {
    edge_list.messages.push_back(
        format_text("read {} and {} as an edge; if they are a header, start their line with #",
                    quote_text(edge_list.names[0]), quote_text(edge_list.names[1])));
  }
  return edge_list;
}

// Without weights, a first line "n m" is ambiguous with an edge. It is a header if the other lines are
// consistent with it.
bool has_counts_header(EdgeTableLayout& layout) {
  if (!layout.counts_line || layout.has_column_names) return false;
  if (layout.column_count > 2) return true;
  LineTokenizer row = *layout.counts_line;
  const std::int64_t vertex_count = *parse_integer(row[0]), expected_edge_count = *parse_integer(row[1]);
  std::int64_t actual_edge_count = 0;
  for (; row.read_next_row(); ++actual_edge_count) {
    if (row.size() != 2) return row.size() == 3;
    if (!row.has_only_nonnegative_integers() ||
        std::max(*parse_integer(row[0]), *parse_integer(row[1])) > vertex_count)
      return false;
  }
  const bool is_truncated =
      actual_edge_count < expected_edge_count && expected_edge_count > vertex_count + 1 &&
      expected_edge_count / std::max<std::int64_t>(vertex_count, 1) <= vertex_count / 2 - 1;
  if (actual_edge_count == expected_edge_count && actual_edge_count > 0) {
    layout.messages.push_back(
        format_text("read line {} as the vertex and edge counts; if it is an edge, use --format edges",
                    layout.counts_line->get_line().number));
  }
  return actual_edge_count == expected_edge_count || is_truncated;
}

}  // namespace

std::int32_t parse_vertex_index(const LineTokenizer& tokenizer, std::size_t field_index,
                                std::size_t vertex_count) {
  return static_cast<std::int32_t>(
      tokenizer.parse_integer_field(field_index, "a vertex", 1, static_cast<std::int64_t>(vertex_count)) - 1);
}

std::pair<std::int32_t, std::size_t> read_header_counts(const LineTokenizer& tokenizer,
                                                        std::size_t vertex_count_field,
                                                        std::size_t edge_count_field) {
  return {static_cast<std::int32_t>(
              tokenizer.parse_integer_field(vertex_count_field, "the vertex count", 0, kMaxVertexCount)),
          tokenizer.parse_integer_field(edge_count_field, "the edge count", 0, kMaxEdgeCount)};
}

void check_edge_count(const LineTokenizer& tokenizer, std::size_t actual_edge_count,
                      std::size_t expected_edge_count) {
  if (actual_edge_count == expected_edge_count) return;
  tokenizer.throw_input_error(format_text(
      "the header declares {} edges, but the file has {}{}", expected_edge_count, actual_edge_count,
      actual_edge_count < expected_edge_count ? "; it seems to be truncated" : ""));
}

EdgeList read_edge_list(const TextFile& file, GraphFormat format) {
  EdgeTableLayout layout = detect_edge_table_layout(file);
  if (format == GraphFormat::gset && !layout.counts_line)
    file.throw_input_error(1, "a Gset file must start with the vertex and edge counts");
  const bool is_gset =
      format == GraphFormat::gset || (format == GraphFormat::automatic && has_counts_header(layout));
  return is_gset ? read_gset(std::move(layout)) : read_labeled_edges(layout);
}

}  // namespace jaunt
