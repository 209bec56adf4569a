#include "formats/table_header.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>

#include "core/format.hpp"
#include "formats/number_format.hpp"
#include "formats/table_file.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kHeaderSearchLineCount = 200;  // Number of non-comment lines searched for the header.
constexpr char kWhitespaceSeparator = 0, kNoSeparator = '\n';

bool has_numeric_cell(const LineTokenizer& row) {
  return std::ranges::any_of(row.get_fields(), [](std::string_view cell) {
    return std::isfinite(parse_any_number(cell).value_or(NAN));
  });
}

/// Matches the line that may follow a header: units in brackets, or a rule of dashes.
bool is_unit_row(const LineTokenizer& row) {
  return std::ranges::all_of(row.get_fields(), [](std::string_view cell) {
    return (cell.starts_with('(') && cell.ends_with(')')) || (cell.starts_with('[') && cell.ends_with(']')) ||
           cell.find_first_not_of("-=") == std::string_view::npos;
  });
}

/// Searches the first lines of a file for the header, assuming one separator.
class HeaderSearch {
 public:
  HeaderSearch(const TextFile& file, char separator, bool has_hash_rows)
      : separator_(separator),
        has_hash_rows_(has_hash_rows),
        unread_rows_(file, {.comment_characters = "",
                            .separator = separator,
                            .should_keep_empty_lines = true,
                            .max_field_count = kMaxTableColumnCount + 1}) {}

  /// Returns the non-blank, non-comment row with the given index, or null past the searched lines.
  const LineTokenizer* read_row(std::size_t index) {
    rows_.reserve(kHeaderSearchLineCount);  // Keeps the returned pointers valid.
    while (rows_.size() <= index && rows_.size() < kHeaderSearchLineCount && unread_rows_.advance_line()) {
      const TableLineKind kind = classify_table_line(unread_rows_.get_line().text);
      if (kind == TableLineKind::row || (kind == TableLineKind::hash_prefixed && has_hash_rows_)) {
        unread_rows_.split_row();
        rows_.push_back(unread_rows_);
      } else if (kind != TableLineKind::blank && rows_.empty()) {
        comment_ = unread_rows_;
      }
    }
    return index < rows_.size() ? &rows_[index] : nullptr;
  }

  /// The header is the non-numeric line immediately above the first rows with numbers. If `is_strict`, it
  /// must also have at least as many cells as the first row, which excludes most titles.
  std::optional<TableHeader> find_header(bool is_strict) {
    const std::size_t min_cell_count = separator_ == kNoSeparator ? 1 : 2;
    for (std::size_t i = 0; const LineTokenizer* row = read_row(i); ++i) {
      if (!has_numeric_cell(*row) || row->get_untrimmed_field_count() < min_cell_count) continue;
      const LineTokenizer* next_row = read_row(i + 1);
      if (is_strict && next_row != nullptr && !has_numeric_cell(*next_row)) continue;
      const std::optional<LineTokenizer> line = i == 0 ? split_comment() : rows_[i - 1];
      if (!line || has_numeric_cell(*line)) return std::nullopt;
      const bool has_units = i > 1 && is_unit_row(*line) && !has_numeric_cell(rows_[i - 2]) &&
                             rows_[i - 2].size() >= std::max(line->size(), row->size());
      const LineTokenizer& names = has_units ? rows_[i - 2] : *line;
      const bool has_row_names = !is_strict && i > 0 && is_missing_index_name(names, *row, next_row);
      if (names.size() < min_cell_count && !has_row_names) return std::nullopt;
      if (is_strict && names.size() < row->size()) continue;

      TableHeader header{*line, names.get_line().number, {}, has_hash_rows_};
      if (has_row_names) header.names.emplace_back();
      header.names.append_range(names.get_fields() | std::views::transform(replace_line_breaks));
      // In concatenated files, a first part of one row looks like a title.
      for (std::size_t j = i; j-- > 0;) {
        if (j + 2 >= i || !is_repeated_header(rows_[j], header.names)) continue;
        header.rows = rows_[j];
        header.line_number = rows_[j].get_line().number;
      }
      return header;
    }
    return std::nullopt;
  }

 private:
  /// NumPy and other tools write the header as the last comment before the rows.
  std::optional<LineTokenizer> split_comment() const {
    std::optional<LineTokenizer> line = comment_;
    if (line) {
      const std::string_view text = line->get_line().text;
      line->split_text(text.substr(std::min(text.find_first_not_of("# "), text.size())));
    }
    return line;
  }

  /// R's write.table puts no header cell above the row names, which are quoted or count from 1.
  bool is_missing_index_name(const LineTokenizer& names, const LineTokenizer& row,
                             const LineTokenizer* next_row) const {
    if (names.get_untrimmed_field_count() + 1 != row.get_untrimmed_field_count()) return false;
    if (names.is_first_field_quoted() && row.is_first_field_quoted()) return true;
    return separator_ != ',' && names.size() > 1 && row[0] == "1" && next_row != nullptr &&
           next_row->size() > 0 && (*next_row)[0] == "2";
  }

  char separator_;
  bool has_hash_rows_;
  LineTokenizer unread_rows_;
  std::vector<LineTokenizer> rows_;
  std::optional<LineTokenizer> comment_;
};

}  // namespace

TableLineKind classify_table_line(std::string_view line) {
  std::string_view remaining_text = trim_whitespace(line);
  if (remaining_text.find_first_not_of(",;\t \"") == std::string_view::npos) return TableLineKind::blank;
  if (!remaining_text.starts_with('#')) return TableLineKind::row;
  const std::string_view cell = consume_token(remaining_text, ",;\t");
  // A spreadsheet fills a cell that is too narrow with # characters.
  const bool is_overflow = cell.starts_with("###") && !remaining_text.empty() &&
                           cell.find_first_of(" aeiou") == std::string_view::npos;
  if (is_overflow || is_spreadsheet_error(cell)) return TableLineKind::row;
  return cell.size() == 1 || cell[1] == ' ' || cell[1] == '#' ? TableLineKind::comment
                                                              : TableLineKind::hash_prefixed;
}

bool is_repeated_header(const LineTokenizer& row, const std::vector<std::string>& names) {
  const bool lacks_index_name = names.front().empty() && row.size() + 1 == names.size();
  return std::ranges::equal(row.get_fields(), names | std::views::drop(lacks_index_name ? 1 : 0),
                            [](std::string_view cell, const std::string& name) {
                              return cell.size() == name.size() &&
                                     to_lower_case(replace_line_breaks(cell)) == to_lower_case(name);
                            });
}

TableHeader find_table_header(const TextFile& file) {
  for (const bool has_hash_rows : {false, true}) {
    for (const bool is_strict : {true, false}) {
      for (const char separator : {'\t', ';', ',', kWhitespaceSeparator}) {
        if (auto header = HeaderSearch(file, separator, has_hash_rows).find_header(is_strict)) return *header;
      }
    }
    if (auto header = HeaderSearch(file, kNoSeparator, has_hash_rows).find_header(false)) return *header;
  }
  TextLine first_line;
  for (const char separator : {';', ',', kWhitespaceSeparator}) {
    HeaderSearch search(file, separator, false);
    const LineTokenizer* row = search.read_row(0);
    if (row == nullptr) file.throw_input_error(1, "the table is empty");
    first_line = row->get_line();
    if (has_numeric_cell(*row))
      row->throw_input_error(format_text(
          "a table requires a header of non-numeric column names above its rows, but starts with {}",
          quote_text(first_line.text)));
  }
  file.throw_input_error(first_line.number,
                         format_text("no row of numbers follows the header {}", quote_text(first_line.text)));
}

}  // namespace jaunt
