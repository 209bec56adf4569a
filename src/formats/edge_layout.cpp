#include "formats/edge_layout.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "core/format.hpp"
#include "formats/edge_attributes.hpp"
#include "formats/edge_columns.hpp"
#include "formats/number_format.hpp"

namespace jaunt {
namespace {

constexpr std::string_view kEdgeListCommentCharacters = "#%";
constexpr LineTokenizer::Dialect kGenericDialect{.comment_characters = kEdgeListCommentCharacters,
                                                 .whitespace = " \t,;"};
constexpr std::size_t kMaxPreambleLineCount = 10;
constexpr std::size_t kMaxSampleLineIndex = 10'000;
constexpr std::int64_t kProfiledRowCount = 1000;  // Number of rows that determine the type of a column.

// Returns the field separator of `line`, or 0 for whitespace.
char detect_separator(std::string_view line) {
  std::string unquoted_text;  // `line` with the quoted substrings removed.
  bool is_in_quotes = false;
  for (const char character : trim_whitespace(line)) {
    is_in_quotes = is_in_quotes != (character == '"');
    if (!is_in_quotes) unquoted_text += character;
  }
  std::string_view remaining_text = unquoted_text;
  const std::string_view source = consume_token(remaining_text), target = consume_token(remaining_text),
                         weight = trim_whitespace(remaining_text);
  if (parse_number(source) && parse_number(target) && (weight.empty() || is_numeric_token(weight)) &&
      !weight.contains(' '))
    return 0;
  for (const char separator : {'\t', ';'}) {
    if (unquoted_text.contains(separator)) return separator;
  }
  const std::size_t comma_index = unquoted_text.find(',');
  return comma_index == std::string::npos ||
                 (is_numeric_token(weight) && &unquoted_text[comma_index] >= weight.data())
             ? 0
             : ',';
}

LineTokenizer::Dialect detect_dialect(std::string_view line) {
  const std::size_t brace_index = line.find('{');
  const bool has_dictionary =
      brace_index != std::string_view::npos && is_attribute_dictionary(line.substr(brace_index));
  return {.comment_characters = kEdgeListCommentCharacters,
          .separator = detect_separator(has_dictionary ? line.substr(0, brace_index) : line),
          .has_attribute_dictionary = has_dictionary};
}

// Advances by one row, which is split only if a quoted field may continue on the next line.
bool skip_row(LineTokenizer& rows) {
  if (!rows.advance_line()) return false;
  const std::string_view text = rows.get_line().text;
  if (text.contains('"') && std::ranges::count(text, '"') % 2 == 1) rows.split_row();
  return true;
}

// Returns a row that is assumed to be an edge and determines the layout. It is past any title and header.
LineTokenizer find_sample_row(const TextFile& file, std::size_t line_count) {
  const std::size_t line_index = line_count > 3 ? std::max(std::min(line_count / 2, kMaxSampleLineIndex),
                                                           std::min(line_count - 2, kMaxPreambleLineCount))
                                                : line_count - 1;
  LineTokenizer lines(file, kGenericDialect);
  std::vector<std::string_view> preamble;
  for (std::size_t i = 0; i <= line_index; ++i) {
    if (i > 0 && i <= kMaxPreambleLineCount) preamble.push_back(lines.get_line().text);
    skip_row(lines);
  }
  if (std::ranges::contains(preamble, lines.get_line().text) && line_index + 1 < line_count)
    skip_row(lines);  // The line may be a repeated header.
  LineTokenizer sample_row(file, detect_dialect(lines.get_line().text));
  while (sample_row.get_line().number < lines.get_line().number && sample_row.advance_line()) continue;
  sample_row.split_row();
  return sample_row;
}

// Returns whether a later row, other than a repetition of `line`, has one of `names` as a field.
bool contains_vertex_name(const LineTokenizer& line, std::initializer_list<std::string_view> names) {
  if (std::ranges::none_of(names,
                           [&](std::string_view name) { return line.get_unread_text().contains(name); }))
    return false;
  for (LineTokenizer row = line; row.read_next_row();) {
    if (std::ranges::find_first_of(row.get_fields(), names) != row.get_fields().end() &&
        row.get_line().text != line.get_line().text)
      return true;
  }
  return false;
}

// Describes the columns `names` by the first rows after `line`.
std::vector<EdgeColumn> profile_columns(const LineTokenizer& line, const std::vector<std::string>& names) {
  std::vector<EdgeColumn> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back({.name = name, .is_row_counter = true});
  std::vector<std::int64_t> numeric_majorities(names.size());  // Numbers minus texts.
  LineTokenizer row = line;
  for (std::int64_t row_index = 0; row_index < kProfiledRowCount && row.read_next_row();) {
    if (row.get_line().text == line.get_line().text) continue;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::string_view field = i < row.size() ? row[i] : "";
      const auto value = parse_any_number(field);
      if (row_index == 0) columns[i].first_value = value.value_or(NAN);
      columns[i].is_row_counter &= value == columns[i].first_value + static_cast<double>(row_index) &&
                                   (columns[i].first_value == 0 || columns[i].first_value == 1);
      if (field.empty() || field == "NA") continue;
      numeric_majorities[i] += value || is_attribute_dictionary(field) ? 1 : -1;
      columns[i].is_numeric = numeric_majorities[i] >= 0;
    }
    ++row_index;
  }
  return columns;
}

// Splits `text` as a header. Names may contain spaces even if the rows need no tabs to be split.
std::vector<std::string> split_column_names(const LineTokenizer& sample_row, std::string_view text) {
  LineTokenizer names = sample_row;
  names.split_text(text);
  if (names.size() != sample_row.size() && sample_row.get_dialect().separator == 0) {
    LineTokenizer tab_names(sample_row.get_file(), {.comment_characters = "", .separator = '\t'});
    tab_names.split_text(text);
    if (tab_names.size() == sample_row.size()) names = tab_names;
  }
  return {std::from_range, names.get_fields() | std::views::transform(replace_line_breaks)};
}

// R's write.table puts no header cell above the row names, which are quoted or count from 1.
bool lacks_index_name(const LineTokenizer& line, const std::vector<std::string>& names,
                      std::size_t column_count) {
  LineTokenizer row = line;
  if (names.size() < 2 || names.size() + 1 != column_count || !row.read_next_row() ||
      row.size() != column_count)
    return false;
  if (line.is_first_field_quoted() && row.is_first_field_quoted())
    return parse_integer(row[0]) || (names.size() > 2 && is_numeric_token(row[column_count - 1]));
  return names.size() > 2 && profile_columns(line, {""}).front().is_row_counter;
}

bool is_range_from_zero(std::span<const std::string> names) {
  return names.size() > 1 && std::ranges::all_of(std::views::enumerate(names), [](const auto& entry) {
           return std::get<1>(entry) == std::to_string(std::get<0>(entry));
         });
}

// Decides whether the line 0,1 or 0,1,2 is an edge, or the header that pandas writes for unnamed columns.
bool is_default_pandas_header(const LineTokenizer& line, const LineTokenizer& sample_row,
                              std::vector<std::string>& messages) {
  if (!is_numeric_token(sample_row[0]) && !is_numeric_token(sample_row[1]))
    return !contains_vertex_name(line, {"0", "1"});
  std::set<std::pair<std::string, std::string>> edges;
  bool has_only_float_weights = line.size() == 3, has_padded_integer = false, has_duplicate = false;
  LineTokenizer row = line;
  for (std::int64_t i = 0; i < kProfiledRowCount && row.read_next_row() && row.size() == line.size(); ++i) {
    has_duplicate |= !edges.emplace(row[0], row[1]).second;
    const std::string_view weight = row[row.size() - 1];
    const std::size_t mark_index = weight.find_last_of(".,");
    has_only_float_weights &= mark_index != std::string_view::npos;
    has_padded_integer |= weight.find_last_not_of('0') == mark_index;
  }
  if (has_only_float_weights && has_padded_integer) return true;  // The weight of an edge would be 2.0.
  const char separator = line.get_dialect().separator;
  std::string header = line.size() > 2 ? "source,target,weight" : "source,target";
  std::ranges::replace(header, ',', separator == 0 ? ' ' : separator);
  const std::string description = format_text(
      "{} may be an edge or the default header of pandas; put the header \"{}\" above an edge, "
      "or in place of the default",
      quote_text(line.get_line().text), header);
  if (!has_duplicate && edges.contains({"0", "1"})) line.throw_input_error(description);
  if (separator == 0 && line.size() == 2) return false;  // Most edge lists start with "0 1".
  messages.push_back(format_text("read line {} as an edge: {}", line.get_line().number, description));
  return false;
}

enum class HeaderKind {
  none,
  unrecognized,  // The names mean nothing, so a later line may be the real header.
  recognized
};

HeaderKind classify_header(const LineTokenizer& line, const std::vector<std::string>& names,
                           const LineTokenizer& sample_row) {
  const std::vector<EdgeColumn> columns(
      std::from_range,
      names | std::views::transform([](const std::string& name) { return EdgeColumn{name}; }));
  const bool has_same_width = names.size() == sample_row.size();
  const bool names_weight_column =
      has_same_width && names.size() > 2 &&
      std::ranges::any_of(std::views::iota(0UZ, names.size()), [&](std::size_t i) {
        return is_weight_name(names[i]) && is_numeric_token(sample_row[i]);
      });
  if (const auto endpoints = find_named_endpoints(columns)) {
    if (names_weight_column ||
        !contains_vertex_name(line, {names[endpoints->first], names[endpoints->second]}))
      return HeaderKind::recognized;
  }
  if (!has_same_width) return HeaderKind::none;
  const std::size_t first = names.size() > 2 && names[0].empty() ? 1 : 0;  // The first column after an index.
  if (first == 1 && is_range_from_zero(std::span(names).subspan(1))) return HeaderKind::recognized;
  if (is_numeric_token(names[first]) || is_numeric_token(names[first + 1])) return HeaderKind::none;
  if (names_weight_column) return HeaderKind::recognized;
  const auto is_label_above_number = [&](std::size_t i) {
    return !is_numeric_token(names[i]) && is_numeric_token(sample_row[i]);
  };
  const bool has_labels_above_numbers =
      names.size() > 2 ? std::ranges::any_of(std::views::iota(2UZ, names.size()), is_label_above_number)
                       : is_label_above_number(0) && is_label_above_number(1);
  // Vertices such as node1 and node2 share their prefix with other vertices.
  const bool is_name_pair = is_endpoint_name_pair(names[0], names[1]) &&
                            !sample_row[0].starts_with(names[0].substr(0, 2)) &&
                            std::ranges::none_of(names, is_numeric_token);
  const bool has_index = first == 1 && !is_numeric_token(names.back());
  if (!(has_labels_above_numbers || is_name_pair || has_index) ||
      contains_vertex_name(line, {names[first], names[first + 1]}))
    return HeaderKind::none;
  return has_index ? HeaderKind::recognized : HeaderKind::unrecognized;
}

// Stores the roles of the columns `names`, from the header on line `line_number`, in `layout`.
void assign_columns(const std::vector<std::string>& names, std::size_t line_number, EdgeTableLayout& layout) {
  const TextFile& file = layout.rows.get_file();
  const std::vector<EdgeColumn> columns = profile_columns(layout.rows, names);
  const auto endpoints = select_endpoints(columns);
  if (!endpoints)
    file.throw_input_error(
        line_number,
        format_text("cannot identify the vertices among the columns {}; name two of them source and target",
                    quote_text(join_text(names, ", "))));
  const auto weight_column = select_weight_column(columns, endpoints);
  if (!weight_column) file.throw_input_error(line_number, weight_column.error());
  std::tie(layout.source_column, layout.target_column) = *endpoints;
  layout.weight_column = *weight_column;
  layout.column_count = names.size();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i == layout.weight_column && to_lower_case(names[i]) != "weight")
      layout.messages.push_back(format_text("read the weights from the column {}", quote_text(names[i])));
    if (i != layout.weight_column && i != endpoints->first && i != endpoints->second)
      layout.messages.push_back(format_text("ignored column {}, {}", i + 1, quote_text(names[i])));
  }
}

// Moves layout.rows past the titles and the header. Returns the column names, if there is a header.
// A title has a different field count than an edge, or precedes the header.
std::vector<std::string> skip_preamble(const LineTokenizer& sample_row, EdgeTableLayout& layout) {
  std::vector<std::string> header_names, skip_messages;
  LineTokenizer line = layout.rows;
  const std::size_t end_line_number = sample_row.get_line().number + (layout.line_count == 1 ? 1 : 0);
  for (std::size_t line_index = 0; line_index < kMaxPreambleLineCount && !layout.has_column_names &&
                                   line.read_next_row() && line.get_line().number < end_line_number;
       ++line_index) {
    std::vector<std::string> names = split_column_names(sample_row, line.get_line().text);
    HeaderKind kind = HeaderKind::none;
    if (line.size() > 1 && is_numeric_token(line[0]) && is_numeric_token(line[1]) && !names[0].empty()) {
      if (layout.line_count > 1 && names.size() == sample_row.size() && is_range_from_zero(names) &&
          is_default_pandas_header(line, sample_row, layout.messages)) {
        kind = HeaderKind::unrecognized;
      } else {
        if (line.size() == 2 && line.has_only_nonnegative_integers()) layout.counts_line = line;
        break;
      }
    } else if (sample_row.size() >= 2) {
      if (lacks_index_name(line, names, sample_row.size())) names.emplace(names.begin());
      kind = classify_header(line, names, sample_row);
    }
    if (kind == HeaderKind::none && line.size() == 2 && layout.column_count == 3 &&
        contains_vertex_name(line, {line[0]}) && contains_vertex_name(line, {line[1]}))
      break;  // This is an edge without a weight.
    layout.has_column_names = kind == HeaderKind::recognized;
    if (!layout.has_column_names)
      skip_messages.push_back(format_text("skipped line {} as a {}: {}", line.get_line().number,
                                          kind == HeaderKind::none ? "title" : "header",
                                          quote_text(line.get_line().text)));
    if (kind != HeaderKind::none ||
        (line.size() != layout.column_count && skip_messages.size() == layout.messages.size() + 1)) {
      layout.rows = line;
      layout.messages = skip_messages;
      header_names = kind == HeaderKind::none ? std::vector<std::string>() : names;
      layout.header_text = kind == HeaderKind::none ? "" : line.get_line().text;
    }
  }
  return header_names;
}

// NumPy and SNAP write the header as the last comment before the edges.
void apply_comment_header(const LineTokenizer& sample_row, EdgeTableLayout& layout) {
  LineTokenizer first_row = layout.rows;
  first_row.advance_line();
  const auto [line_number, text] = first_row.get_last_comment();
  const auto names =
      split_column_names(sample_row, text.substr(std::min(text.find_first_not_of("#% "), text.size())));
  if (names.size() != layout.column_count || !find_named_endpoints(profile_columns(layout.rows, names)))
    return;
  assign_columns(names, line_number, layout);
  layout.has_column_names = true;
}

// Returns the key of the weights in the dictionaries of layout.weight_column.
std::string select_weight_attribute(const EdgeTableLayout& layout, std::size_t field_index) {
  if (layout.rows.get_unread_text().contains("'weight':")) return "weight";
  std::vector<EdgeColumn> attributes;
  std::size_t line_number = 0;
  for (LineTokenizer row = layout.rows; row.read_next_row();) {
    if (row.size() <= field_index || !is_attribute_dictionary(row[field_index])) continue;
    for (const auto& [key, text] : parse_edge_attributes(row, field_index)) {
      const auto value = parse_any_number(text);
      if (!value || std::ranges::contains(attributes, key, &EdgeColumn::name)) continue;
      attributes.push_back({.name = std::string(key), .is_numeric = true, .first_value = *value});
      line_number = row.get_line().number;
    }
  }
  const auto index = select_weight_column(attributes, std::nullopt);
  if (!index) layout.rows.get_file().throw_input_error(line_number, index.error());
  return *index ? attributes[**index].name : "weight";
}

}  // namespace

EdgeTableLayout detect_edge_table_layout(const TextFile& file) {
  std::size_t line_count = 0;
  for (LineTokenizer lines(file, kGenericDialect); skip_row(lines);) ++line_count;
  if (line_count == 0) file.throw_input_error(1, "the file lists no vertex and no edge");
  const LineTokenizer sample_row = find_sample_row(file, line_count);
  EdgeTableLayout layout{.rows = sample_row.make_rewound_copy(),
                         .line_count = line_count,
                         .column_count = std::max<std::size_t>(sample_row.size(), 2)};
  if (layout.column_count == 3) layout.weight_column = 2;

  const std::vector<std::string> names = skip_preamble(sample_row, layout);
  const bool is_gset_candidate = layout.counts_line && layout.column_count > 2;
  if (!names.empty() && !is_gset_candidate) {
    assign_columns(names, layout.rows.get_line().number, layout);
    layout.has_column_names |= names.size() > 2;
  } else if (layout.column_count > 2 && !is_gset_candidate) {
    apply_comment_header(sample_row, layout);
  }
  if (layout.weight_column && *layout.weight_column < sample_row.size() &&
      is_attribute_dictionary(sample_row[*layout.weight_column])) {
    layout.weight_attribute = select_weight_attribute(layout, *layout.weight_column);
    if (layout.weight_attribute != "weight")
      layout.messages.push_back(
          format_text("read the weights from the attribute {}", quote_text(*layout.weight_attribute)));
  }
  return layout;
}

}  // namespace jaunt
