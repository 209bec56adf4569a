#include "formats/table_file.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_set>

#include "core/format.hpp"
#include "formats/number_format.hpp"
#include "formats/summary_row.hpp"
#include "formats/table_header.hpp"

namespace jaunt {
namespace {

bool is_hex_color(std::string_view cell) {
  return (cell.size() == 7 || cell.size() == 9) &&
         cell.find_first_not_of("0123456789abcdefABCDEF", 1) == std::string_view::npos;
}

/// Returns `cell` with every run of digits replaced by one 0, so that dates or serial labels compare equal.
std::string mask_digits(std::string_view cell) {
  std::string pattern(cell);
  std::ranges::replace_if(pattern, [](char c) { return c >= '0' && c <= '9'; }, '0');
  pattern.erase(std::ranges::unique(pattern, [](char a, char b) { return a == '0' && b == '0'; }).begin(),
                pattern.end());
  return pattern;
}

/// Decides whether a line such as "#a,5" is a comment or a row, by comparison with the other rows.
class HashLineClassifier {
 public:
  explicit HashLineClassifier(const TableHeader& header) : header_(&header) {}

  /// Throws InputError if `line` may be either.
  bool is_row(const LineTokenizer& line) {
    if (header_->has_hash_rows) return true;
    if (line.size() < 2 || line.size() > header_->names.size() ||
        line.get_untrimmed_field_count() < header_->names.size() ||
        std::ranges::none_of(line.get_fields(), is_numeric_token))
      return false;
    if (first_cell_patterns_.empty()) read_first_column();
    if (is_first_column_numeric_ || first_cell_patterns_.contains(mask_digits(line[0].substr(1))))
      return false;
    if (is_hex_color(line[0])) return true;
    line.throw_input_error(format_text(
        "{} may be a row or a comment; put its first cell in double quotes, or a space after the #",
        quote_text(line.get_line().text)));
  }

 private:
  void read_first_column() {
    for (LineTokenizer row = header_->rows; row.advance_line();) {
      if (classify_table_line(row.get_line().text) != TableLineKind::row) continue;
      row.split_row();
      if (row.size() == 0 || is_repeated_header(row, header_->names)) continue;
      const bool is_numeric = is_numeric_token(row[0]);
      is_first_column_numeric_ = is_first_column_numeric_ && is_numeric;
      first_cell_patterns_.insert(mask_digits(row[0]));
    }
  }

  const TableHeader* header_;
  std::unordered_set<std::string> first_cell_patterns_;
  bool is_first_column_numeric_ = true;
};

void read_cells(const TableHeader& header, DataTable& table) {
  const std::size_t column_count = table.columns.size();
  HashLineClassifier hash_lines(header);
  for (LineTokenizer row = header.rows; row.advance_line();) {
    const TableLineKind kind = classify_table_line(row.get_line().text);
    if (kind == TableLineKind::blank || kind == TableLineKind::comment) continue;
    if (kind == TableLineKind::hash_prefixed) {
      row.split_text(row.get_line().text);
      if (!hash_lines.is_row(row)) continue;
    }
    row.split_row();
    if (is_repeated_header(row, header.names)) continue;
    if (row.get_untrimmed_field_count() < column_count || row.size() > column_count) {
      row.throw_input_error(format_text("the row has {} cells, but the header on line {} has {}: {}",
                                        row.get_untrimmed_field_count(), header.line_number, column_count,
                                        quote_text(row.get_line().text)));
    }
    if (table.line_numbers.size() * column_count > kMaxTableCellCount)
      row.throw_input_error(format_text("a table can have at most {} cells, got {} up to this row",
                                        kMaxTableCellCount, table.line_numbers.size() * column_count));
    table.line_numbers.push_back(row.get_line().number);
    for (std::size_t c = 0; c < column_count; ++c)
      table.columns[c].texts.emplace_back(c < row.size() ? row[c] : "");
  }
}

std::vector<NumberFormat> detect_number_formats(const DataTable& table, char separator) {
  NumberForms file_forms;
  std::vector<NumberForms> column_forms(table.columns.size());
  for (const auto& [column, forms] : std::views::zip(table.columns, column_forms)) {
    for (const std::string& cell : column.texts) forms.add_token(cell);
    file_forms.add_column(forms, separator);
  }
  std::vector<NumberFormat> formats;
  formats.reserve(column_forms.size());
  for (const NumberForms& forms : column_forms) formats.emplace_back(file_forms, forms, separator);
  return formats;
}

void parse_numbers(DataTable::Column& column, const NumberFormat& format) {
  column.numbers.reserve(column.texts.size());
  for (const std::string& cell : column.texts) {
    const auto value = format.parse_token(cell);
    column.numbers.push_back(value ? *value : parse_number(cell, format.get_decimal_mark()).value_or(NAN));
  }
}

std::string describe_first_parse_error(const DataTable& table, const DataTable::Column& column,
                                       const NumberFormat& format) {
  for (const auto& [row, cell] : std::views::enumerate(column.texts)) {
    if (std::isfinite(column.numbers[row]) && find_ambiguous_mark(cell) == 0) continue;
    if (const auto value = format.parse_token(cell); !value)
      return format_text("{}:{}: in column {}, {} {}", table.path, table.line_numbers[row + 1],
                         quote_text(column.name), cell.empty() ? "an empty cell" : quote_text(cell),
                         value.error());
  }
  return "";
}

}  // namespace

DataTable read_table(const std::filesystem::path& path) {
  const TextFile file(path, kMaxTableBytes);
  const TableHeader header = find_table_header(file);
  if (header.names.size() > kMaxTableColumnCount)
    file.throw_input_error(header.line_number, format_text("a table can have at most {} columns, got {}",
                                                           kMaxTableColumnCount, header.names.size()));

  DataTable table{"data", file.get_name(), {}, {header.line_number}};
  for (const std::string& name : header.names) table.columns.push_back({name});
  read_cells(header, table);
  const std::vector<NumberFormat> formats = detect_number_formats(table, header.rows.get_dialect().separator);
  for (const auto& [column, format] : std::views::zip(table.columns, formats)) parse_numbers(column, format);
  remove_summary_row(file, table);
  for (const auto& [column, format] : std::views::zip(table.columns, formats))
    column.parse_error = describe_first_parse_error(table, column, format);
  return table;
}

bool has_plain_numbers(const DataTable::Column& column) {
  // A column that was not read from a file has no texts.
  return std::ranges::all_of(std::views::zip(column.texts, column.numbers), [](const auto& cell) {
    const auto& [text, number] = cell;
    return std::isfinite(number) && (parse_number(text) == number || parse_number(text, ',') == number);
  });
}

}  // namespace jaunt
