#include "report/csv.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include "results/gathered_result.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kCsvChunkValueCount = 1 << 18, kMaxCsvNumberLength = 25;
constexpr std::array kStatisticColumns{"log_likelihood", "log_prior", "mode"};

// Spreadsheets evaluate a field that starts like a formula, even if quoted. A leading apostrophe prevents
// that.
std::string escape_csv_field(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(text.begin(), '\'');
  return text.find_first_of(",;\"\t\r\n") == std::string::npos ? text : quote_csv_field(text);
}

std::string format_csv_header(const Summary& summary) {
  std::vector<std::string> names = list_quantity_names(summary);
  for (std::string name : kStatisticColumns) {
    while (std::ranges::count(names, name) > 0) name += '_';
    names.push_back(name);
  }
  std::string text;
  for (const std::string& name : names)
    text += escape_csv_field(name) + (&name == &names.back() ? '\n' : ',');
  return text;
}

}  // namespace

std::string quote_csv_field(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

bool has_draws_header(std::string_view text) {
  std::string_view header = text.substr(0, text.find('\n'));
  for (const std::string_view column : kStatisticColumns | std::views::reverse) {
    header = header.substr(0, header.find_last_not_of('_') + 1);
    const std::size_t comma_index = header.rfind(',');
    if (comma_index == std::string_view::npos || header.substr(comma_index + 1) != column) return false;
    header = header.substr(0, comma_index);
  }
  return true;
}

void write_csv(const ResultFile& file, const std::function<void(std::string_view)>& write_chunk) {
  write_chunk(format_csv_header(file.get_record().summary));
  const std::size_t chunk_draw_count = kCsvChunkValueCount / file.read_draws(0, 0).get_row_count() + 1;
  std::string text;
  for (std::size_t first_draw = 0; first_draw < file.get_draw_count(); first_draw += chunk_draw_count) {
    const PaddedMatrix<double> draws =
        file.read_draws(first_draw, std::min(chunk_draw_count, file.get_draw_count() - first_draw));
    text.resize(draws.get_column_count() * draws.get_row_count() * kMaxCsvNumberLength);
    char* end = text.data();
    for (std::size_t i = 0; i < draws.get_column_count(); ++i) {
      for (int r = 0; r < draws.get_row_count(); ++r) {
        end = std::to_chars(end, end + kMaxCsvNumberLength, draws[r][i]).ptr;
        *end++ = r + 1 < draws.get_row_count() ? ',' : '\n';
      }
    }
    write_chunk({text.data(), end});
  }
}

}  // namespace jaunt
