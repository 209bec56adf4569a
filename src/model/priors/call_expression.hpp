#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/priors/expression.hpp"

namespace jaunt {

/// A name and its arguments, as in "periodic(0, 2 * pi)" or "normal(mu, tau)".
struct CallExpression {
  std::string name;  ///< In lower case.
  std::vector<Expression> arguments;

  bool has_references() const;
};

/// Parses `text`. An argument may use + - * /, parentheses, pi, log, exp, sqrt and the names of parameters.
/// One without such names must be finite. Throws InputError.
CallExpression parse_call_expression(std::string_view text);

/// Parses one argument.
Expression parse_expression(std::string_view text);

/// Returns a text that is independent of whitespace, and of how each constant argument is written.
std::string format_call_expression(const CallExpression& call);

}  // namespace jaunt
