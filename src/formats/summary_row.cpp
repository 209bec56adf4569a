#include "formats/summary_row.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "core/format.hpp"

namespace jaunt {
namespace {

constexpr auto kTotalLabels =
    std::to_array<std::string_view>({"total", "totals", "grand total", "sum", "summe", "gesamt",
                                     "gesamtergebnis", "somme", "suma", "totale", "totaal"});
/// Words that label a total, but also an observation or a part of the table.
constexpr auto kAmbiguousTotalWords = std::to_array<std::string_view>({"all", "subtotal", "ergebnis"});
constexpr auto kMeanWords =
    std::to_array<std::string_view>({"mean", "average", "avg", "mittelwert", "moyenne", "promedio"});
constexpr double kLabeledTolerance = 0.01;  // Relative. A spreadsheet saves values as displayed, so rounded.
constexpr double kUnlabeledTolerance = 1e-9;
// A mean may be followed by other statistics, as in describe().
constexpr std::size_t kMaxFooterRowCount = 8;
// Shorter numbers equal a sum by coincidence, as in 1, 2, 3, 6.
constexpr std::size_t kMinUnlabeledDigitCount = 4;

enum class Match { different, inconclusive, equal };

/// The finite cells of a column above the current row.
struct ColumnSum {
  double sum = 0, min = INFINITY, max = -INFINITY;
  std::size_t value_count = 0;

  void add_value(double value) {
    if (!std::isfinite(value)) return;
    sum += value;
    min = std::min(min, value);
    max = std::max(max, value);
    ++value_count;
  }
  Match match_sum(double value, double tolerance) const {
    if (std::abs(value - sum) > tolerance * std::abs(sum)) return Match::different;
    // If the sum equals one of the values, as in a sparse column, equality is no evidence.
    return value_count > 1 && sum != 0 && sum != max ? Match::equal : Match::inconclusive;
  }
  Match match_mean(double value) const {
    if (std::abs(value * static_cast<double>(value_count) - sum) > kLabeledTolerance * std::abs(sum))
      return Match::different;
    return min < max ? Match::equal : Match::inconclusive;
  }
};

/// The number of cells in a row that equal a statistic of their columns, and that differ from it.
struct MatchCounts {
  std::size_t equal_count = 0, different_count = 0;

  void add_match(Match match) {
    equal_count += match == Match::equal ? 1 : 0;
    different_count += match == Match::different ? 1 : 0;
  }
  bool has_majority() const { return equal_count > different_count; }
};

bool is_total_label(std::string_view label) {
  if (label.ends_with(':')) label.remove_suffix(1);
  return std::ranges::contains(kTotalLabels, trim_whitespace(label));
}

bool starts_or_ends_with_word(std::string_view label, std::span<const std::string_view> words) {
  const std::string_view last_word = label.substr(label.rfind(' ') + 1);
  return std::ranges::contains(words, last_word) ||
         std::ranges::contains(words, consume_token(label, " :()"));
}

bool has_total_word(std::string_view label) {
  return starts_or_ends_with_word(label, kTotalLabels) ||
         starts_or_ends_with_word(label, kAmbiguousTotalWords);
}

bool has_mean_word(std::string_view label) { return starts_or_ends_with_word(label, kMeanWords); }

/// Returns whether a text cell of the row, in lower case, satisfies `predicate`, and is unique in its column.
/// A label that recurs is a category.
bool has_label(const DataTable& table, std::size_t row, bool (*predicate)(std::string_view)) {
  return std::ranges::any_of(table.columns, [&](const DataTable::Column& column) {
    if (std::isfinite(column.numbers[row]) || !predicate(to_lower_case(column.texts[row]))) return false;
    const auto first_match = std::ranges::find(column.texts, column.texts[row]);
    return std::find(first_match + 1, column.texts.end(), column.texts[row]) == column.texts.end();
  });
}

/// Returns whether every number of the last row is its column's sum, and a coincidence is unlikely.
bool is_unlabeled_total(const DataTable& table, const std::vector<ColumnSum>& sums) {
  std::size_t digit_count = 0;
  bool has_missing_cell = false;
  for (std::size_t c = 0; c < sums.size(); ++c) {
    const DataTable::Column& column = table.columns[c];
    if (!std::isfinite(column.numbers.back())) {
      has_missing_cell |= std::ranges::count(column.texts, "") == 1 && column.texts.back().empty();
    } else if (sums[c].value_count > 2 &&
               sums[c].match_sum(column.numbers.back(), kUnlabeledTolerance) == Match::equal) {
      digit_count += std::ranges::count_if(column.texts.back(), [](char d) { return d >= '1' && d <= '9'; });
    } else {
      return false;
    }
  }
  return digit_count >= (has_missing_cell ? 1 : kMinUnlabeledDigitCount);
}

}  // namespace

void remove_summary_row(const TextFile& file, DataTable& table) {
  const std::size_t row_count = table.get_row_count();
  std::vector<ColumnSum> sums(table.columns.size());
  for (std::size_t row = 0; row < row_count; ++row) {
    const bool is_last = row + 1 == row_count;
    const auto reject_row = [&](std::string_view statistic) {
      const std::size_t line_number = table.line_numbers[row + 1];
      file.throw_input_error(line_number,
                             format_text("the row {} appears to hold the {} of the rows above it; delete it "
                                         "or, if it is an observation, make it the first row",
                                         quote_text(file.find_line(line_number)), statistic));
    };
    MatchCounts sum_matches, mean_matches;
    for (std::size_t c = 0; c < sums.size(); ++c) {
      const double value = table.columns[c].numbers[row];
      if (!std::isfinite(value) || table.columns[c].name.empty()) continue;  // An unnamed column is an index.
      sum_matches.add_match(sums[c].match_sum(value, kLabeledTolerance));
      mean_matches.add_match(sums[c].match_mean(value));
    }
    if (sum_matches.equal_count > 0 && has_label(table, row, is_total_label)) {
      if (!is_last || sum_matches.different_count > 0) reject_row("total");
      table.line_numbers.pop_back();
      for (DataTable::Column& column : table.columns) {
        column.numbers.pop_back();
        column.texts.pop_back();
      }
      return;
    }
    if (sum_matches.has_majority() && has_label(table, row, has_total_word)) reject_row("total");
    if (mean_matches.has_majority() && row + kMaxFooterRowCount >= row_count &&
        has_label(table, row, has_mean_word))
      reject_row("mean");
    if (is_last && is_unlabeled_total(table, sums)) reject_row("total");
    for (std::size_t c = 0; c < sums.size(); ++c) sums[c].add_value(table.columns[c].numbers[row]);
  }
}

}  // namespace jaunt
