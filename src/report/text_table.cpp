#include "report/text_table.hpp"

#include <algorithm>

namespace jaunt {
namespace {

// UTF-8 continuation bytes have no display width.
std::size_t count_code_points(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string format_table(const TableRows& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], count_code_points(row[c]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c) {
      std::string cell = row[c];
      std::ranges::replace_if(cell, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
      const std::size_t padding = widths[c] - count_code_points(cell);
      if (c > 0) text.append(padding + 2, ' ');
      text += cell;
      if (c == 0 && row.size() > 1) text.append(padding, ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace jaunt
