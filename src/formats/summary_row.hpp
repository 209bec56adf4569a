#pragma once

#include "formats/text_file.hpp"
#include "model/data_table.hpp"

namespace jaunt {

/// Removes a last row that has a cell such as "Total" or "Sum" and holds the sums of the columns. Throws
/// InputError for any other row that appears to summarize the rows above it: a subtotal, a mean, or a sum
/// that has an ambiguous label or none.
void remove_summary_row(const TextFile& file, DataTable& table);

}  // namespace jaunt
