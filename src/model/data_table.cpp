#include "model/data_table.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"

namespace jaunt {

const DataTable::Column& DataTable::find_column(std::string_view column_name) const {
  const std::string location = line_numbers.empty() ? path : format_text("{}:{}", path, line_numbers.front());
  for (const bool is_case_sensitive : {true, false}) {
    const auto matches_name = [&](const Column& column) {
      return is_case_sensitive ? column.name == column_name
                               : to_lower_case(column.name) == to_lower_case(column_name);
    };
    const auto match_count = std::ranges::count_if(columns, matches_name);
    if (match_count == 1) return *std::ranges::find_if(columns, matches_name);
    if (match_count > 1)
      throw InputError(
          format_text("{}: {} columns are named {}", location, match_count, quote_text(column_name)));
  }
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  throw InputError(format_text(
      "{}: the header (the line before the first numeric row) has no column {}; the nearest is {}", location,
      quote_text(column_name), quote_text(find_nearest_choice(column_name, names))));
}

const std::vector<double>& DataTable::get_numeric_column(std::string_view column_name) const {
  const Column& column = find_column(column_name);
  if (!column.parse_error.empty()) throw InputError(column.parse_error);
  return column.numbers;
}

}  // namespace jaunt
