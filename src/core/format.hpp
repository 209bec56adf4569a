#pragma once

#include <concepts>
#include <format>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

namespace jaunt {
namespace format_detail {

/// A floating-point argument of format_text.
template <class T>
struct Real {
  T value;
};

template <class T>
using Argument = std::conditional_t<std::floating_point<T>, Real<T>, const T&>;

/// std::vformat, compiled once for the whole project.
std::string format_erased(std::string_view pattern, std::format_args arguments);

}  // namespace format_detail

/// std::format, except that a plain "{}" writes a floating-point number in fixed notation for decimal
/// exponents from -4 to 15: 100000 and 0.0001, not 1e+05 and 1e-04. Checkpoints hold fingerprints in this
/// form.
template <class... Arguments>
std::string format_text(std::format_string<format_detail::Argument<Arguments>...> pattern,
                        const Arguments&... arguments) {
  return [&](const auto&... wrapped) {
    return format_detail::format_erased(pattern.get(), std::make_format_args(wrapped...));
  }(static_cast<format_detail::Argument<Arguments>>(arguments)...);
}

template <class T>
std::string format_value(const T& value) {
  return format_text("{}", value);
}

/// Formats each element of `values` with `pattern`, and puts `separator` between them.
template <class Range>
std::string join_text(
    Range&& values, std::string_view separator,
    std::format_string<format_detail::Argument<std::ranges::range_value_t<Range>>> pattern = "{}") {
  std::string text;
  std::string_view prefix;
  for (const std::ranges::range_value_t<Range>& value : values) {
    text.append(prefix).append(format_text(pattern, value));
    prefix = separator;
  }
  return text;
}

}  // namespace jaunt

// NOLINTBEGIN(bugprone-std-namespace-modification): Real is a program-defined type.
template <class T>
struct std::formatter<jaunt::format_detail::Real<T>> {
  constexpr auto parse(std::format_parse_context& context) {
    has_specification_ = context.begin() != context.end() && *context.begin() != '}';
    return standard_.parse(context);
  }
  std::format_context::iterator format(jaunt::format_detail::Real<T> real,
                                       std::format_context& context) const;

 private:
  std::formatter<T> standard_;
  bool has_specification_ = false;
};
// NOLINTEND(bugprone-std-namespace-modification)
