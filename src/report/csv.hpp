#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "results/result_file.hpp"

namespace jaunt {

/// Passes the draws to `write_chunk` as CSV, in chunks: a header, then one row per draw in round-trip
/// precision.
void write_csv(const ResultFile& file, const std::function<void(std::string_view)>& write_chunk);

/// Returns whether `text` starts with a header that write_csv() writes.
bool has_draws_header(std::string_view text);

/// Encloses `text` in double quotes, and doubles those within it.
std::string quote_csv_field(std::string_view text);

}  // namespace jaunt
