// Decimal and thousands separators, as spreadsheets write them in different locales.
#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>

namespace jaunt {

/// Parses `token` with either decimal mark and optional thousands separators. An ambiguous mark is read as
/// decimal.
std::optional<double> parse_any_number(std::string_view token);

inline bool is_numeric_token(std::string_view token) { return parse_any_number(token).has_value(); }

/// Returns '.' or ',' if that mark may be a decimal or a thousands separator, as in 1.250 and 12,500; else 0.
char find_ambiguous_mark(std::string_view token);

/// Returns "is ambiguous: ...", with the cause and the fix, for a `token` that has an ambiguous mark.
std::string describe_ambiguity(std::string_view token);

/// The forms of number that occur in a column or a file.
struct NumberForms {
  bool has_decimal_point = false;        ///< 0.5
  bool has_decimal_comma = false;        ///< 0,5
  bool has_grouped_point_form = false;   ///< 1,310.5 or 1,310,500
  bool has_grouped_comma_form = false;   ///< 1.310,5 or 1.310.500
  bool has_grouped_fraction = false;     ///< 1,310.5 or 1.310,5
  bool has_ambiguous_point = false;      ///< 1.251
  bool has_ambiguous_comma = false;      ///< 1,251
  bool has_trailing_zero = false;        ///< 1.250
  bool has_small_integer = false;        ///< 7 or 980
  bool has_three_digit_integer = false;  ///< 980
  bool has_ungrouped_thousands = false;  ///< 1310 or 1310,5

  void add_token(std::string_view token);
  /// Adds the forms of `column` that identify the decimal mark of the whole file, whose fields are delimited
  /// by `separator`.
  void add_column(const NumberForms& column, char separator);
};

/// The interpretation of the numbers in one column.
class NumberFormat {
 public:
  /// `separator` delimits the fields: 0 for whitespace, or '\n' if there is one column.
  NumberFormat(const NumberForms& file, const NumberForms& column, char separator);

  char get_decimal_mark() const { return decimal_mark_; }
  /// Returns whether 1.250 means 1.25.
  bool is_point_decimal() const { return decimal_mark_ == '.' && !is_point_ambiguous_; }
  /// Returns the finite value of `token`, or the cause as a predicate such as "is not a finite number".
  std::expected<double, std::string> parse_token(std::string_view token) const;

 private:
  char decimal_mark_;
  bool has_thousands_mark_;  // The mark other than decimal_mark_ separates thousands in 1,250 or 1.250.
  bool is_point_ambiguous_;
};

}  // namespace jaunt
