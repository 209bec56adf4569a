#include "core/format.hpp"

#include <array>
#include <charconv>
#include <cmath>

std::string jaunt::format_detail::format_erased(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

template <class T>
std::format_context::iterator std::formatter<jaunt::format_detail::Real<T>>::format(
    jaunt::format_detail::Real<T> real, std::format_context& context) const {
  if (has_specification_) return standard_.format(real.value, context);
  const T magnitude = std::abs(real.value);
  const bool is_fixed =
      magnitude == 0 || (magnitude >= static_cast<T>(1e-4) && magnitude < static_cast<T>(1e16));
  std::array<char, 32> digits;
  const auto notation = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), real.value, notation).ptr;
  return std::formatter<std::string_view>().format(std::string_view(digits.data(), end), context);
}

// NOLINTBEGIN(bugprone-std-namespace-modification): Real is a program-defined type.
template struct std::formatter<jaunt::format_detail::Real<float>>;
template struct std::formatter<jaunt::format_detail::Real<double>>;
// NOLINTEND(bugprone-std-namespace-modification)
