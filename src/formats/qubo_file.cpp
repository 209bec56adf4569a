#include "formats/qubo_file.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/format.hpp"
#include "formats/dense_matrix.hpp"
#include "formats/edge_layout.hpp"
#include "formats/matrix_market.hpp"
#include "formats/number_format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

EdgeList read_matrix_market_entries(const TextFile& file) {
  MatrixMarketFile matrix = read_matrix_market(file, "a QUBO");
  std::vector<Edge>& entries = matrix.entries.edges;
  for (std::size_t i = 0, stored_count = entries.size(); matrix.is_symmetric && i < stored_count; ++i) {
    if (const Edge entry = entries[i]; entry.from != entry.to)
      entries.push_back({entry.to, entry.from, entry.weight});
  }
  return std::move(matrix.entries);
}

// The format of qbsolv: comments, "p qubo TOPOLOGY VARIABLES DIAGONAL_ENTRIES COUPLERS", and entries from
// index 0.
std::optional<EdgeList> read_qbsolv_entries(const TextFile& file) {
  LineTokenizer row(file, {.comment_characters = "cC#"});
  if (!row.read_next_row() || row.size() < 2 || to_lower_case(row[0]) != "p" ||
      to_lower_case(row[1]) != "qubo")
    return std::nullopt;
  row.require_field_count(6, 6, "the line \"p qubo 0 VARIABLES DIAGONAL_ENTRIES COUPLERS\"");
  const LineTokenizer header = row;
  const std::int32_t variable_count = read_header_counts(header, 3, 4).first;
  EdgeList entries{.vertex_count = static_cast<std::size_t>(variable_count), .names = {.first_id = 0}};
  while (row.read_next_row()) {
    row.require_field_count(3, 3, "a row, a column and a value");
    const auto parse_index = [&](std::size_t field_index) {
      return static_cast<std::int32_t>(
          row.parse_integer_field(field_index, "an index", 0, variable_count - 1));
    };
    entries.edges.push_back({parse_index(0), parse_index(1), row.parse_number_field(2, "the value")});
  }
  check_edge_count(header, entries.edges.size(),
                   read_header_counts(header, 3, 4).second + read_header_counts(header, 3, 5).second);
  return entries;
}

// dimod writes the same coordinate list for an Ising model, and names the type in a comment.
void reject_spin_variables(const TextFile& file) {
  const std::string first_line = to_lower_case(file.find_line(1).substr(0, 100));
  if (first_line.starts_with('#') && first_line.contains("vartype") && first_line.contains("spin"))
    file.throw_input_error(
        1, format_text("{} declares variables in {{-1, 1}}; convert the model to vartype BINARY",
                       quote_text(file.find_line(1))));
}

EdgeList read_coordinate_list(const TextFile& file) {
  if (const EdgeTableLayout layout = detect_edge_table_layout(file); !layout.weight_column) {
    LineTokenizer row = layout.rows;
    row.read_next_row();
    row.throw_input_error(
        format_text("expected a row, a column and a value, or a row of a square matrix, but found {}",
                    quote_text(row.get_line().text)));
  }
  EdgeList entries = read_edge_list(file, GraphFormat::automatic);
  // The values of a matrix that is not square would pass as names.
  const std::vector<std::string>& labels = entries.names.labels;
  const auto invalid_label =
      std::ranges::find_if(labels, [](const std::string& label) { return !(parse_integer(label) >= 0); });
  if (invalid_label != labels.end() && std::ranges::all_of(labels, is_numeric_token))
    throw InputError(
        format_text("{}: {} is not an index, so this is no coordinate list; a matrix must be square",
                    file.get_name(), quote_text(*invalid_label)));
  return entries;
}

// Some collections store one triangle of a symmetric matrix in the same syntax.
void report_triangular_entries(EdgeList& entries) {
  const bool has_upper =
                 std::ranges::any_of(entries.edges, [](const Edge& entry) { return entry.from < entry.to; }),
             has_lower =
                 std::ranges::any_of(entries.edges, [](const Edge& entry) { return entry.from > entry.to; });
  if (has_upper != has_lower)
    entries.messages.emplace_back("the matrix is triangular: each entry counts once, and is not mirrored");
}

EdgeList read_text_entries(const TextFile& file, QuboFormat format) {
  if (auto entries = read_qbsolv_entries(file)) return std::move(*entries);
  if (format == QuboFormat::coordinates) return read_coordinate_list(file);
  auto matrix = read_dense_matrix(file);
  if (!matrix) {
    if (format == QuboFormat::automatic && matrix.error().may_be_coordinate_list)
      return read_coordinate_list(file);
    file.throw_input_error(matrix.error().line_number, matrix.error().message);
  }
  if (format == QuboFormat::automatic && matrix->may_be_coordinate_list) {
    throw InputError(
        format_text("{}: the file may be a {} x {} matrix or a list of \"ROW COLUMN VALUE\"; use --format "
                    "matrix or --format coordinates",
                    file.get_name(), matrix->entries.vertex_count, matrix->entries.vertex_count));
  }
  return std::move(matrix->entries);
}

}  // namespace

EdgeList read_qubo(const std::filesystem::path& path, QuboFormat format) {
  const TextFile file(path, kMaxProblemFileBytes);
  if (format == QuboFormat::matrix_market ||
      (format == QuboFormat::automatic && has_matrix_market_banner(file)))
    return read_matrix_market_entries(file);
  reject_spin_variables(file);
  EdgeList entries = read_text_entries(file, format);
  report_triangular_entries(entries);
  return entries;
}

}  // namespace jaunt
