#include "formats/number_format.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"

namespace jaunt {
namespace {

char get_other_mark(char mark) { return mark == '.' ? ',' : '.'; }

std::string_view remove_sign(std::string_view token) {
  if (token.starts_with('-') || token.starts_with('+')) return token.substr(1);
  constexpr std::string_view kUnicodeMinus = "\u2212";
  return token.starts_with(kUnicodeMinus) ? token.substr(kUnicodeMinus.size()) : token;
}

std::size_t count_leading_digits(std::string_view text) {
  return std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }) - text.begin();
}

/// Parses a number whose integer part is in groups of three digits. Returns nullopt if it has only one group.
std::optional<double> parse_grouped_number(std::string_view token, char decimal_mark) {
  std::string_view remaining_text = remove_sign(token);
  const std::size_t digit_count = count_leading_digits(remaining_text);
  if (digit_count == 0 || digit_count > 3 || remaining_text.starts_with('0')) return std::nullopt;
  remaining_text.remove_prefix(digit_count);
  for (const std::string_view separator :
       {decimal_mark == '.' ? "," : ".", " ", "\u00A0", "\u202F", "\u2009", "'", "\u2019"}) {
    if (!remaining_text.starts_with(separator)) continue;
    std::string ungrouped_token(token.substr(0, token.size() - remaining_text.size()));
    while (remaining_text.starts_with(separator)) {
      remaining_text.remove_prefix(separator.size());
      if (count_leading_digits(remaining_text) != 3) return std::nullopt;
      ungrouped_token += remaining_text.substr(0, 3);
      remaining_text.remove_prefix(3);
    }
    if (!remaining_text.empty() && !remaining_text.starts_with(decimal_mark)) return std::nullopt;
    return parse_number(ungrouped_token.append(remaining_text), decimal_mark);
  }
  return std::nullopt;
}

/// Returns whether a column whose only marks are ambiguous points may come from a locale with decimal commas.
bool may_have_thousands_points(const NumberForms& file, const NumberForms& column, char separator) {
  if (column.has_ungrouped_thousands) return false;
  // Spreadsheets use semicolons in exactly those locales, but three decimals in every cell are a fixed
  // format.
  if (separator == ';') return column.has_small_integer || file.has_ambiguous_comma;
  // A fixed format writes 980.000 beside 1.250, and the shortest format writes 1.25 beside 980.
  return (separator == '\t' || separator == '\n') &&
         (column.has_three_digit_integer || (column.has_small_integer && column.has_trailing_zero));
}

}  // namespace

std::optional<double> parse_any_number(std::string_view token) {
  if (const auto value = parse_number(token)) return value;
  return parse_number(token, ',').or_else([&] { return parse_grouped_number(token, '.'); }).or_else([&] {
    return parse_grouped_number(token, ',');
  });
}

char find_ambiguous_mark(std::string_view token) {
  if (token.size() < 5) return 0;
  const char mark = token[token.size() - 4];
  if (mark != '.' && mark != ',') return 0;
  const std::string_view digits = remove_sign(token);
  const bool is_ambiguous = digits.size() >= 5 && digits.size() <= 7 && !digits.starts_with('0') &&
                            count_leading_digits(digits) == digits.size() - 4 &&
                            count_leading_digits(digits.substr(digits.size() - 3)) == 3;
  return is_ambiguous ? mark : '\0';
}

std::string describe_ambiguity(std::string_view token) {
  return format_text(
      "is ambiguous: the {0} may be a decimal or a thousands separator; write it as {1}{2} or as {1}.{2}0",
      find_ambiguous_mark(token) == '.' ? "point" : "comma", token.substr(0, token.size() - 4),
      token.substr(token.size() - 3));
}

void NumberForms::add_token(std::string_view token) {
  const std::string_view digits = remove_sign(token);
  const std::size_t digit_count = count_leading_digits(digits);
  has_ungrouped_thousands |= digit_count > 3;
  if (digit_count == digits.size()) {
    has_small_integer |= digit_count > 0 && digit_count <= 3;
    has_three_digit_integer |= digit_count == 3;
  } else if (const char mark = find_ambiguous_mark(token)) {
    (mark == '.' ? has_ambiguous_point : has_ambiguous_comma) = true;
    has_trailing_zero |= token.ends_with('0');
  } else if (token.contains(',') || (!has_decimal_point && token.contains('.'))) {
    if (parse_number(token)) {
      has_decimal_point = true;
    } else if (parse_number(token, ',')) {
      has_decimal_comma = true;
    } else if (parse_grouped_number(token, '.')) {
      has_grouped_point_form = true;
      has_grouped_fraction |= token.contains('.');
    } else if (parse_grouped_number(token, ',')) {
      has_grouped_comma_form = true;
      has_grouped_fraction |= token.contains(',');
    }
  }
}

void NumberForms::add_column(const NumberForms& column, char separator) {
  has_decimal_point |= column.has_decimal_point;
  has_decimal_comma |= column.has_decimal_comma;
  has_ambiguous_comma |= column.has_ambiguous_comma;
  // 12.345.678 may be an identifier or an address, so it is evidence for its own column only. So is
  // 12,345,678, unless comma-separated fields suggest a locale with decimal points as well.
  has_grouped_point_form |=
      column.has_grouped_point_form && (column.has_grouped_fraction || separator == ',');
  has_grouped_comma_form |= column.has_grouped_comma_form && column.has_grouped_fraction;
}

NumberFormat::NumberFormat(const NumberForms& file, const NumberForms& column, char separator) {
  const bool has_grouped_point_form = file.has_grouped_point_form || column.has_grouped_point_form;
  const bool has_grouped_comma_form = file.has_grouped_comma_form || column.has_grouped_comma_form;
  const bool has_point_form = file.has_decimal_point || has_grouped_point_form;
  decimal_mark_ = file.has_decimal_comma || (has_grouped_comma_form && !has_point_form) ? ',' : '.';
  // A column may be pasted from another source, so the decimal mark of other columns is weak evidence.
  has_thousands_mark_ =
      !column.has_ungrouped_thousands &&
      (decimal_mark_ == ','
           ? !column.has_decimal_point && (has_grouped_comma_form || column.has_decimal_comma)
           : has_grouped_point_form || column.has_decimal_point || (separator == ',' && has_point_form));
  is_point_ambiguous_ =
      decimal_mark_ == '.' && !has_point_form && may_have_thousands_points(file, column, separator);
}

std::expected<double, std::string> NumberFormat::parse_token(std::string_view token) const {
  const char mark = find_ambiguous_mark(token);
  const bool is_rejected_group = mark == get_other_mark(decimal_mark_) && !has_thousands_mark_;
  if ((mark == '.' && is_point_ambiguous_) || (mark == ',' && is_rejected_group))
    return std::unexpected(describe_ambiguity(token));
  auto value = parse_number(token, decimal_mark_);
  if (!value && !is_rejected_group) value = parse_grouped_number(token, decimal_mark_);
  if (value && std::isfinite(*value)) return *value;
  if (!std::isfinite(parse_any_number(token).value_or(NAN))) return std::unexpected("is not a finite number");
  return std::unexpected(decimal_mark_ == ','
                             ? "has a decimal point, but other cells have decimal commas; use one decimal "
                               "mark and no thousands separators"
                             : "has a decimal comma or thousands points, but other cells have decimal "
                               "points; use one decimal mark and no thousands separators");
}

}  // namespace jaunt
