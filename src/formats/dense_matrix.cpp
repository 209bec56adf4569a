#include "formats/dense_matrix.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/format.hpp"
#include "formats/edge_columns.hpp"
#include "formats/number_format.hpp"

namespace jaunt {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kMaxTitleLineCount = 10;
constexpr std::string_view kMatrixCommentCharacters = "#%";

bool is_matrix_value(std::string_view token) { return !token.ends_with(',') && is_numeric_token(token); }

// The first field may be a row name.
std::size_t count_values(const LineTokenizer& row) {
  return std::ranges::count_if(row.get_fields() | std::views::drop(1), is_matrix_value);
}

// Selects the separator that splits most of the first lines into numbers, and sets their `field_count`.
LineTokenizer detect_matrix_dialect(const TextFile& file, std::size_t& field_count) {
  std::optional<LineTokenizer> best;
  std::int64_t best_score = 0;
  for (const char separator : {'\t', ';', '\0', ','}) {
    LineTokenizer row(file, {.comment_characters = kMatrixCommentCharacters, .separator = separator});
    std::int64_t score = 0;
    std::unordered_map<std::size_t, std::size_t> line_counts;  // By field count.
    std::size_t typical_field_count = 1;
    for (std::size_t i = 0; i < 2 * kMaxTitleLineCount && row.read_next_row(); ++i) {
      const std::size_t value_count = count_values(row);
      if (value_count == 0 || 2 * value_count + 1 < row.size()) continue;
      score += value_count + 1 == row.size() ? 2 : 1;
      if (++line_counts[row.size()] >= line_counts[typical_field_count]) typical_field_count = row.size();
    }
    if (best && score <= best_score) continue;
    best = row.make_rewound_copy();
    best_score = score;
    field_count = typical_field_count;
  }
  return *best;  // NOLINT(bugprone-unchecked-optional-access): the first separator sets it.
}

bool is_counting_sequence(const auto& tokens) {
  const auto first = tokens.empty() ? std::nullopt : parse_integer(tokens.front());
  if (first != 0 && first != 1) return false;
  return std::ranges::all_of(std::views::enumerate(tokens), [&](const auto& entry) {
    return std::get<1>(entry) == std::to_string(*first + std::get<0>(entry));
  });
}

bool is_index_token(std::string_view token) { return parse_integer(token) >= 0; }

bool has_endpoint_names(const Names& header) {
  const auto columns =
      header | std::views::transform([](const std::string& name) { return EdgeColumn{name}; });
  return find_named_endpoints(std::vector<EdgeColumn>(std::from_range, columns)).has_value();
}

DenseMatrixError make_matrix_error(std::size_t line_number, std::string message, std::size_t field_count,
                                   const Names& header) {
  return {line_number, std::move(message),
          field_count <= 3 || has_endpoint_names(header) || std::ranges::any_of(header, is_weight_name)};
}

/// The lines of a matrix, after its titles.
struct MatrixLines {
  Names header;                     ///< The last line before `rows`, if it has about as many fields.
  std::vector<LineTokenizer> rows;  ///< At most two more than their field count.
  bool has_counts_line = false;     ///< A title has two integers, as before a coordinate list.
};

std::expected<MatrixLines, DenseMatrixError> split_matrix_lines(LineTokenizer row, std::size_t field_count) {
  MatrixLines lines;
  for (std::size_t title_count = 0; lines.rows.size() < field_count + 2 && row.read_next_row();) {
    const bool is_data =
        (!row[0].empty() || !lines.header.empty()) && row.size() == field_count &&
        (field_count == 1 ? is_matrix_value(row[0]) : 2 * count_values(row) + 1 >= field_count);
    if (lines.rows.empty() && !is_data && title_count++ < kMaxTitleLineCount) {
      lines.has_counts_line |= row.size() == 2 && row.has_only_nonnegative_integers() && row[0] != row[1];
      const bool is_header = row.size() == field_count || (row.size() + 1 == field_count && row.size() > 1);
      lines.header =
          is_header ? Names(std::from_range, row.get_fields() | std::views::transform(replace_line_breaks))
                    : Names();
    } else if (row.size() == field_count) {
      lines.rows.push_back(row);
    } else {
      return std::unexpected(
          make_matrix_error(row.get_line().number,
                            format_text("the row has {} values, but the other rows of the matrix have {}: {}",
                                        row.size(), field_count, quote_text(row.get_line().text)),
                            field_count, lines.header));
    }
  }
  return lines;
}

std::vector<Edge> parse_matrix_values(std::span<const LineTokenizer> rows, std::size_t first_column) {
  const char separator = rows.front().get_dialect().separator;
  NumberForms forms, file_forms;
  for (const LineTokenizer& row : rows) {
    for (const std::string_view token : row.get_fields().subspan(first_column)) forms.add_token(token);
  }
  file_forms.add_column(forms, separator);
  const NumberFormat format(file_forms, forms, separator);
  std::vector<Edge> entries;
  for (const auto& [i, row] : std::views::enumerate(rows)) {
    for (const auto [j, token] : std::views::enumerate(row.get_fields().subspan(first_column))) {
      const auto value = format.parse_token(token);
      if (!value)
        row.throw_input_error(format_text("in column {} of the matrix, {} {}", j + 1,
                                          token.empty() ? "an empty cell" : quote_text(token),
                                          value.error()));
      if (*value != 0)
        entries.push_back({static_cast<std::int32_t>(i), static_cast<std::int32_t>(j),
                           row.validate_magnitude(*value, token, "the value")});
    }
  }
  return entries;
}

// A table may be sorted by its row names, which leaves the columns in another order.
void align_columns(const Names& column_names, const Names& row_names, std::vector<Edge>& entries) {
  std::unordered_map<std::string_view, std::int32_t> row_indices;
  for (const auto& [index, name] : std::views::enumerate(row_names)) row_indices.emplace(name, index);
  Names sorted_row_names = row_names, sorted_column_names = column_names;
  std::ranges::sort(sorted_row_names);
  std::ranges::sort(sorted_column_names);
  if (row_indices.size() != row_names.size() || sorted_row_names != sorted_column_names) return;
  for (Edge& entry : entries) entry.to = row_indices.at(column_names[entry.to]);
}

}  // namespace

std::expected<DenseMatrix, DenseMatrixError> read_dense_matrix(const TextFile& file) {
  std::size_t field_count = 0;
  const LineTokenizer first_line = detect_matrix_dialect(file, field_count);
  auto lines = split_matrix_lines(first_line, field_count);
  if (!lines) return std::unexpected(lines.error());
  auto& [header, rows, has_counts_line] = *lines;
  if (rows.empty()) return std::unexpected(DenseMatrixError{1, "the file has no row of numbers", true});

  // pandas names the columns 0, 1, 2, ... A spreadsheet may have a name in the corner above numeric row
  // names.
  const auto first_fields = rows.front().get_fields();
  const bool has_numeric_header =
      header.empty() &&
      (rows.size() == field_count + 1 ? is_counting_sequence(first_fields)
                                      : rows.size() == field_count && !is_matrix_value(first_fields[0]) &&
                                            is_counting_sequence(first_fields.subspan(1)));
  if (has_numeric_header) {
    header = Names(std::from_range, first_fields | std::views::transform(replace_line_breaks));
    rows.erase(rows.begin());
  }
  const Names row_names(std::from_range, rows | std::views::transform([](const LineTokenizer& row) {
                                           return replace_line_breaks(row[0]);
                                         }));
  const std::size_t size = rows.size();
  Names column_names(std::from_range, header | std::views::drop(header.size() > size ? 1 : 0));
  const bool has_row_names =
      size + 1 == field_count &&
      (std::ranges::none_of(row_names, is_matrix_value) || row_names == column_names ||
       (!header.empty() && is_counting_sequence(row_names) &&
        (is_counting_sequence(column_names) || std::ranges::none_of(column_names, is_matrix_value))));
  const bool is_coordinate_list =
      field_count <= 4 && row_names != column_names && (has_counts_line || has_endpoint_names(header));
  if (is_coordinate_list || (size != field_count && !has_row_names)) {
    return std::unexpected(
        make_matrix_error(rows.back().get_line().number,
                          format_text("the matrix must be square, but has {} columns and {}{} rows{}",
                                      field_count, size > field_count + 1 ? "at least " : "", size,
                                      size < field_count ? "; it seems to be truncated" : ""),
                          field_count, header));
  }

  DenseMatrix matrix{{.vertex_count = size,
                      .edges = parse_matrix_values(rows, has_row_names ? 1 : 0),
                      .names = {.first_id = 0}}};
  if (has_row_names) align_columns(column_names, row_names, matrix.entries.edges);
  if (has_row_names || column_names.size() == size)
    matrix.entries.names.labels = has_row_names ? row_names : column_names;
  matrix.may_be_coordinate_list = field_count == 3 && !(has_row_names && row_names == column_names) &&
                                  std::ranges::all_of(rows, [](const LineTokenizer& row) {
                                    return is_index_token(row[0]) && is_index_token(row[1]);
                                  });
  return matrix;
}

}  // namespace jaunt
