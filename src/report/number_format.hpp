#pragma once

#include <string>

namespace jaunt {

std::string format_seconds(double seconds);  ///< As in "12 us", "1.9 s", "14 min" or "3.2 days".
std::string format_bytes(double bytes);      ///< As in "310 MB".
std::string format_count(double count);      ///< As in "1,480,000".

/// Formats `value` rounded to the second significant digit of `error`.
std::string format_to_error(double value, double error);

}  // namespace jaunt
