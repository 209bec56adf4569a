#include "report/number_format.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "core/format.hpp"

namespace jaunt {
namespace {

// Uses the largest unit that does not exceed `value`, or else the first. `units` must be in ascending order.
std::string format_with_unit(double value, std::initializer_list<std::pair<double, const char*>> units) {
  auto selected_unit = *units.begin();
  for (const auto& unit : units) {
    if (value >= unit.first) selected_unit = unit;
  }
  value /= selected_unit.first;
  return format_text("{:.{}f} {}", value, value < 10 ? 1 : 0, selected_unit.second);
}

}  // namespace

std::string format_seconds(double seconds) {
  return format_with_unit(
      seconds,
      {{1e-9, "ns"}, {1e-6, "us"}, {1e-3, "ms"}, {1, "s"}, {60, "min"}, {3600, "h"}, {86400, "days"}});
}

std::string format_bytes(double bytes) {
  return format_with_unit(bytes, {{1, "B"}, {1e3, "kB"}, {1e6, "MB"}, {1e9, "GB"}, {1e12, "TB"}});
}

std::string format_count(double count) {
  std::string digits = format_text("{:.0f}", count);
  if (!std::isfinite(count)) return digits;
  for (auto index = std::ssize(digits) - 3; index > (count < 0 ? 1 : 0); index -= 3)
    digits.insert(index, 1, ',');
  return digits;
}

std::string format_to_error(double value, double error) {
  if (!std::isfinite(value)) return "-";
  if (!(error > 0) || !std::isfinite(error)) return format_text("{:.8g}", value);
  const auto compute_exponent = [](double x) {
    return static_cast<int>(std::floor(std::log10(std::abs(x))));
  };
  const int last_digit_exponent = compute_exponent(error) - 1,
            first_digit_exponent =
                value == 0 ? last_digit_exponent : std::max(compute_exponent(value), last_digit_exponent);
  if (first_digit_exponent >= 12 || (last_digit_exponent < -8 && first_digit_exponent < -3))
    return format_text("{:.{}e}", value, std::min(first_digit_exponent - last_digit_exponent, 16));
  return format_text("{:.{}f}", value,
                     std::clamp(-last_digit_exponent, 0, std::max(16 - first_digit_exponent, 0)));
}

}  // namespace jaunt
