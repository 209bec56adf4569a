#pragma once

#include <filesystem>

#include "model/data_table.hpp"

namespace jaunt {

inline constexpr std::size_t kMaxTableBytes = std::size_t{1} << 29, kMaxTableCellCount = 20'000'000,
                             kMaxTableColumnCount = 100'000;

/// Reads a header of column names and the rows below it, delimited by commas, semicolons, tabs or spaces.
/// Skips title lines above the header, blank rows, # comments, repeated headers and a final total. Throws
/// InputError; a non-numeric cell is an error only when its column is requested as numbers.
DataTable read_table(const std::filesystem::path& path);

/// Returns whether every cell of `column` is a finite number without thousands separators. The fingerprint in
/// a checkpoint covers the values of such a column, and the text of any other.
bool has_plain_numbers(const DataTable::Column& column);

}  // namespace jaunt
