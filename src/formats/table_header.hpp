#pragma once

#include <string>
#include <vector>

#include "formats/line_tokenizer.hpp"

namespace jaunt {

struct TableHeader {
  LineTokenizer rows;  ///< Positioned before the first row. Returns comment lines too.
  std::size_t line_number = 0;
  std::vector<std::string> names;  ///< The first is empty if the rows start with an unnamed index.
  bool has_hash_rows = false;      ///< The table has no rows other than lines such as "#1,5".
};

/// Detects the separator and the header of a table. Throws InputError if there is none.
TableHeader find_table_header(const TextFile& file);

enum class TableLineKind {
  blank,
  comment,
  hash_prefixed,  ///< Starts with # and no space, so it may be a row.
  row
};

TableLineKind classify_table_line(std::string_view line);

/// Returns whether `row` repeats the header `names`, as in concatenated files.
bool is_repeated_header(const LineTokenizer& row, const std::vector<std::string>& names);

}  // namespace jaunt
