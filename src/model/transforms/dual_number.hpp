// Forward-mode differentiation, for code that is a template of its scalar type.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "model/priors/special_functions.hpp"

namespace jaunt::dual {

/// A value and its partial derivatives with respect to an element and the four arguments of its prior.
struct Number {
  Number(double value = 0) : value(value) {}

  double value;
  std::array<double, 5> partials{};
};

inline Number make_variable(double value, std::size_t index) {
  Number variable(value);
  variable.partials[index] = 1;
  return variable;
}

inline double get_value(double x) { return x; }
inline double get_value(const Number& x) { return x.value; }

/// Returns f(x), given its value and a callable that returns its derivative.
double apply_chain_rule(double /*x*/, double value, const auto& /*compute_derivative*/) { return value; }
Number apply_chain_rule(Number x, double value, const auto& compute_derivative) {
  const double derivative = compute_derivative();
  x.value = value;
  for (double& partial : x.partials) partial *= derivative;
  return x;
}

inline Number combine_linearly(double value, double a_weight, const Number& a, double b_weight,
                               const Number& b) {
  Number result(value);
  for (std::size_t i = 0; i < result.partials.size(); ++i)
    result.partials[i] = a_weight * a.partials[i] + b_weight * b.partials[i];
  return result;
}

inline Number operator+(const Number& a, const Number& b) {
  return combine_linearly(a.value + b.value, 1, a, 1, b);
}
inline Number operator-(const Number& a, const Number& b) {
  return combine_linearly(a.value - b.value, 1, a, -1, b);
}
inline Number operator-(const Number& a) { return 0 - a; }
inline Number operator*(const Number& a, const Number& b) {
  return combine_linearly(a.value * b.value, b.value, a, a.value, b);
}
inline Number operator/(const Number& a, const Number& b) {
  const double quotient = a.value / b.value;
  return combine_linearly(quotient, 1 / b.value, a, -quotient / b.value, b);
}

template <class T>
T exp(const T& x) {
  const double value = std::exp(get_value(x));
  return apply_chain_rule(x, value, [&] { return value; });
}
template <class T>
T log(const T& x) {
  return apply_chain_rule(x, std::log(get_value(x)), [&] { return 1 / get_value(x); });
}
template <class T>
T log1p(const T& x) {
  return apply_chain_rule(x, std::log1p(get_value(x)), [&] { return 1 / (1 + get_value(x)); });
}
template <class T>
T sqrt(const T& x) {
  const double value = std::sqrt(get_value(x));
  return apply_chain_rule(x, value, [&] { return 0.5 / value; });
}
template <class T>
T sinh(const T& x) {
  return apply_chain_rule(x, std::sinh(get_value(x)), [&] { return std::cosh(get_value(x)); });
}
template <class T>
T asinh(const T& x) {
  return apply_chain_rule(x, std::asinh(get_value(x)), [&] { return 1 / std::hypot(1.0, get_value(x)); });
}
/// Requires a positive `x`.
template <class T>
T lgamma(const T& x) {
  int sign = 0;
  return apply_chain_rule(x, lgamma_r(get_value(x), &sign), [&] { return compute_digamma(get_value(x)); });
}

}  // namespace jaunt::dual
