#include "formats/matrix_market.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"

namespace jaunt {
namespace {

bool is_banner_token(std::string_view token) { return to_lower_case(token).ends_with("%matrixmarket"); }

void read_coordinate_entries(LineTokenizer& row, bool has_values, EdgeList& entries) {
  const LineTokenizer header = row;
  const std::size_t expected_count = read_header_counts(header, 0, 2).second,
                    column_count = has_values ? 3 : 2;
  entries.edges.reserve(std::min(expected_count, row.get_file().get_text().size() / 4));
  while (row.read_next_row()) {
    row.require_field_count(column_count, column_count,
                            has_values ? "a row, a column and a value" : "a row and a column");
    entries.edges.push_back({parse_vertex_index(row, 0, entries.vertex_count),
                             parse_vertex_index(row, 1, entries.vertex_count),
                             has_values ? row.parse_number_field(2, "the value") : 1});
  }
  check_edge_count(header, entries.edges.size(), expected_count);
}

// The values are in column-major order. A symmetric matrix has only its lower triangle.
void read_array_entries(LineTokenizer& row, bool is_symmetric, EdgeList& entries) {
  const LineTokenizer header = row;
  const auto size = static_cast<std::int32_t>(entries.vertex_count);
  for (std::int32_t j = 0; j < size; ++j) {
    for (std::int32_t i = is_symmetric ? j : 0; i < size; ++i) {
      if (!row.read_next_row())
        header.throw_input_error(
            format_text("the matrix is {0} x {0}, but the file ends before row {1} of column {2}; it seems "
                        "to be truncated",
                        size, i + 1, j + 1));
      row.require_field_count(1, 1, "one value");
      if (const double value = row.parse_number_field(0, "the value"); value != 0)
        entries.edges.push_back({i, j, value});
    }
  }
  if (row.read_next_row())
    row.throw_input_error(format_text("the matrix is {0} x {0}, but the file has more values", size));
}

}  // namespace

bool has_matrix_market_banner(const TextFile& file) {
  LineTokenizer row(file, {.comment_characters = "cC"});
  for (int line_count = 0; line_count < 10 && row.advance_line(); ++line_count) {
    std::string_view text = trim_whitespace(row.get_line().text.substr(0, 100));
    if (is_banner_token(consume_token(text))) return true;
  }
  return false;
}

MatrixMarketFile read_matrix_market(const TextFile& file, std::string_view description) {
  LineTokenizer banner(file, {.comment_characters = ""});
  while (banner.read_next_row() && !is_banner_token(banner[0])) continue;
  banner.require_field_count(5, 5, "the line \"%%MatrixMarket matrix coordinate FIELD SYMMETRY\"");
  const std::string layout = to_lower_case(banner[2]), value_type = to_lower_case(banner[3]),
                    symmetry = to_lower_case(banner[4]);
  constexpr std::array<std::string_view, 5> kValueTypes{"real", "double", "integer", "unsigned-integer",
                                                        "pattern"};
  const bool is_array = layout == "array" && value_type != "pattern";
  if ((layout != "coordinate" && !is_array) || !std::ranges::contains(kValueTypes, value_type) ||
      (symmetry != "general" && symmetry != "symmetric")) {
    banner.throw_input_error(
        format_text("{} must be a matrix that is real, integer or a coordinate pattern, and general or "
                    "symmetric, but this matrix is \"{} {} {}\"",
                    description, banner[2], banner[3], banner[4]));
  }
  LineTokenizer row(file, {.comment_characters = "%"});
  while (row.read_next_row() && row.get_line().number <= banner.get_line().number) continue;
  const std::size_t count_field_count = is_array ? 2 : 3;
  row.require_field_count(count_field_count, count_field_count,
                          is_array ? "the row and column counts" : "the row, column and entry counts");
  const std::int64_t size = row.parse_integer_field(0, "the row count", 0, kMaxVertexCount);
  if (parse_integer(row[1]) != size)
    row.throw_input_error(
        format_text("the matrix of {} must be square, but is {} x {}", description, row[0], row[1]));
  MatrixMarketFile result{{.vertex_count = static_cast<std::size_t>(size)}, symmetry == "symmetric"};
  if (is_array) {
    read_array_entries(row, result.is_symmetric, result.entries);
  } else {
    read_coordinate_entries(row, value_type != "pattern", result.entries);
  }
  return result;
}

}  // namespace jaunt
