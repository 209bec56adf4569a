#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace jaunt {

/// A data table, stored by column.
struct DataTable {
  struct Column {
    std::string name;
    std::vector<double> numbers{};     ///< NaN where a cell is not a number.
    std::vector<std::string> texts{};  ///< The raw cell text. May be empty if all cells are numeric.
    std::string parse_error{};         ///< "FILE:LINE: cause" for the first cell that is not a finite number.
  };
  std::string name;  ///< The key in model.data, or "data" for a single unnamed table.
  std::string path;
  std::vector<Column> columns;  ///< At least one.
  /// File line of the header and of each row; empty if not from a file.
  std::vector<std::size_t> line_numbers{};

  std::size_t get_row_count() const { return columns.front().numbers.size(); }

  /// Looks up `column_name`, case-sensitively first and then case-insensitively. Throws InputError if it is
  /// missing or ambiguous.
  const Column& find_column(std::string_view column_name) const;
  /// Returns the values of find_column(column_name). Throws InputError if a cell is not a finite number.
  const std::vector<double>& get_numeric_column(std::string_view column_name) const;
};

/// The `model.options` table. Booleans are stored as 1 and 0.
using ModelOptions = std::map<std::string, std::variant<double, std::string>>;

}  // namespace jaunt
