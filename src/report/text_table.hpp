#pragma once

#include <string>
#include <vector>

namespace jaunt {

using TableRows = std::vector<std::vector<std::string>>;

/// Formats `rows` with the first column left-aligned and the others right-aligned. Control characters become
/// "?".
std::string format_table(const TableRows& rows);

}  // namespace jaunt
