#include "core/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxQuoteLength = 60;

/// Returns the signed infinity or zero that `token`, a number outside the range of double, rounds to.
double round_out_of_range_number(std::string_view token) {
  const std::string_view mantissa = token.substr(0, token.find_first_of("eE"));
  std::string_view exponent_text = token.substr(std::min(mantissa.size() + 1, token.size()));
  if (exponent_text.starts_with('+')) exponent_text.remove_prefix(1);
  using Limits = std::numeric_limits<std::int64_t>;
  std::int64_t exponent = 0;
  if (std::from_chars(exponent_text.data(), exponent_text.data() + exponent_text.size(), exponent).ec ==
      std::errc::result_out_of_range)
    exponent = exponent_text.starts_with('-') ? Limits::min() : Limits::max();
  const auto leading_zero_count = static_cast<std::int64_t>(mantissa.find_first_of("123456789")) -
                                  static_cast<std::int64_t>(std::min(mantissa.find('.'), mantissa.size()));
  const double magnitude = exponent > leading_zero_count ? std::numeric_limits<double>::infinity() : 0;
  return token.starts_with('-') ? -magnitude : magnitude;
}

/// Parses an optional minus sign and at most 15 digits, which double holds exactly. Most tokens of a graph
/// have this form, and this loop is faster for them than std::from_chars.
std::optional<double> parse_short_integer(std::string_view token) {
  const bool is_negative = token.starts_with('-');
  if (is_negative) token.remove_prefix(1);
  if (token.empty() || token.size() > std::numeric_limits<double>::digits10) return std::nullopt;
  std::int64_t magnitude = 0;
  for (const char character : token) {
    if (character < '0' || character > '9') return std::nullopt;
    magnitude = 10 * magnitude + (character - '0');
  }
  return is_negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
}

std::optional<double> parse_standard_number(std::string_view token) {
  if (const auto integer_value = parse_short_integer(token)) return integer_value;
  double value = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value);
  if (error == std::errc::invalid_argument || end != token.data() + token.size()) return std::nullopt;
  return error == std::errc::result_out_of_range ? round_out_of_range_number(token) : value;
}

std::size_t compute_edit_distance(std::string_view source, std::string_view target) {
  std::vector<std::size_t> row(target.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : source) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t substitution_cost = diagonal + (character == target[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substitution_cost, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim_whitespace(std::string_view text) {
  for (std::size_t previous_size = 0; previous_size != text.size();) {
    previous_size = text.size();
    for (const std::string_view whitespace : {" ", "\t", "\n", "\r", "\u00A0"}) {
      if (text.starts_with(whitespace)) text.remove_prefix(whitespace.size());
      if (text.ends_with(whitespace)) text.remove_suffix(whitespace.size());
    }
  }
  return text;
}

std::string_view consume_token(std::string_view& text, std::string_view separators) {
  text.remove_prefix(std::min(text.find_first_not_of(separators), text.size()));
  const std::string_view token = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(token.size());
  return token;
}

std::string to_lower_case(std::string_view text) {
  std::string result(text);
  for (char& character : result) {
    if (character >= 'A' && character <= 'Z') character += 'a' - 'A';
  }
  return result;
}

std::string quote_text(std::string_view text) {
  std::size_t length = std::min(text.size(), kMaxQuoteLength);
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;  // Do not split a UTF-8 sequence.
  std::string excerpt(text.substr(0, length));
  std::replace_if(excerpt.begin(), excerpt.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
  return '"' + excerpt + (length < text.size() ? "...\"" : "\"");
}

std::optional<double> parse_number(std::string_view token, char decimal_mark) {
  if (decimal_mark != '.' && token.contains('.')) return std::nullopt;
  if (const auto value = parse_standard_number(token)) return value;
  constexpr std::string_view kUnicodeMinus = "\u2212";
  std::string normalized_token(token.starts_with('+') && !token.starts_with("+-") ? token.substr(1) : token);
  if (normalized_token.starts_with(kUnicodeMinus)) normalized_token.replace(0, kUnicodeMinus.size(), 1, '-');
  std::replace_if(
      normalized_token.begin(), normalized_token.end(),
      [](char character) { return character == 'd' || character == 'D'; }, 'e');
  std::ranges::replace(normalized_token, decimal_mark, '.');
  return parse_standard_number(normalized_token);
}

std::optional<std::int64_t> parse_integer(std::string_view token) {
  if (const auto value = parse_short_integer(token)) return static_cast<std::int64_t>(*value);
  std::int64_t integer_value = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), integer_value);
  if (error == std::errc() && end == token.data() + token.size()) return integer_value;
  const auto value = parse_number(token);
  if (!value || !(std::abs(*value) < 0x1p63) || *value != std::floor(*value)) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::string find_nearest_choice(std::string_view token, const std::vector<std::string>& choices) {
  const auto normalize_name = [](std::string_view text) {
    std::string name = to_lower_case(text);
    std::erase_if(name, [](char character) { return std::string_view("_- ").contains(character); });
    return name;
  };
  const std::string normalized_token = normalize_name(token.substr(0, kMaxQuoteLength));
  // Reduce the distance if one string contains the other, as with "seconds" and "max_seconds".
  const auto compute_distance = [&](const std::string& choice) {
    const std::string name = normalize_name(choice);
    const bool is_substring = std::min(name.size(), normalized_token.size()) > 3 &&
                              (name.find(normalized_token) != std::string::npos ||
                               normalized_token.find(name) != std::string::npos);
    return static_cast<double>(compute_edit_distance(normalized_token, name)) * (is_substring ? 0.25 : 1);
  };
  return *std::ranges::min_element(choices, {}, compute_distance);
}

void validate_choice(std::string_view key, const std::string& value,
                     const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, value) > 0) return;
  throw InputError(format_text("{} cannot be {}; the nearest is {}, of the valid values {}", key,
                               quote_text(value), quote_text(find_nearest_choice(value, choices)),
                               join_text(choices, ", ")));
}

}  // namespace jaunt
