#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jaunt {

/// Removes leading and trailing whitespace, including no-break spaces.
std::string_view trim_whitespace(std::string_view text);

/// Removes and returns the first token of `text`. Returns an empty view if only separators remain.
std::string_view consume_token(std::string_view& text, std::string_view separators = " \t");

std::string to_lower_case(std::string_view text);

/// Formats user input for a message: quoted, truncated to about 60 bytes, with control characters replaced by
/// spaces.
std::string quote_text(std::string_view text);

/// Parses all of `token` as a number, including NaN and infinity, independently of the locale. Accepts a
/// leading plus sign, the Unicode minus sign and Fortran exponents such as 1d-3.
std::optional<double> parse_number(std::string_view token, char decimal_mark = '.');

/// Parses all of `token` as an integer. Accepts 12, 12.0 and 1e6.
std::optional<std::int64_t> parse_integer(std::string_view token);

/// Returns the element of `choices` with the minimum edit distance to `token`. `choices` must not be empty.
std::string find_nearest_choice(std::string_view token, const std::vector<std::string>& choices);

/// Throws InputError unless `value`, the value of the setting `key`, is in `choices`.
void validate_choice(std::string_view key, const std::string& value, const std::vector<std::string>& choices);

}  // namespace jaunt
