#include "model/priors/call_expression.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxExpressionLength = 200;  // Also bounds the recursion depth.
constexpr std::string_view kUnicodeMinus = "\u2212";

/// Each parse function for a part of an expression returns the index of its last node.
class CallExpressionParser {
 public:
  explicit CallExpressionParser(std::string_view text) : remaining_(text) {}

  CallExpression parse_call() {
    CallExpression result{to_lower_case(parse_identifier()), {}};
    if (result.name.empty()) throw_syntax_error("a name");
    if (consume_character('(') && !consume_character(')')) {
      do {
        const std::optional<double> value = result.arguments.emplace_back(parse_argument()).get_constant();
        if (value && !std::isfinite(*value)) {
          throw InputError(
              format_text("argument {} is not a finite number, got {}", result.arguments.size(), *value));
        }
      } while (consume_character(','));
      if (!consume_character(')')) throw_syntax_error("a comma or a closing parenthesis");
    }
    if (!trim_whitespace(remaining_).empty()) throw_syntax_error("the end");
    return result;
  }

  Expression parse_argument() {
    argument_start_ = remaining_.data();
    parse_sum();
    const std::size_t length = remaining_.data() - argument_start_;
    expression_.text.assign(argument_start_, length);
    return std::exchange(expression_, {});
  }

 private:
  using Operation = Expression::Operation;

  [[noreturn]] void throw_syntax_error(std::string_view expected) const {
    throw InputError(format_text("expected {} at {}", expected,
                                 trim_whitespace(remaining_).empty() ? "the end" : quote_text(remaining_)));
  }

  void skip_whitespace() {
    const std::string_view trimmed = trim_whitespace(remaining_);
    remaining_ = trimmed.empty() ? remaining_.substr(remaining_.size()) : trimmed;
  }

  bool consume_character(char character) {
    skip_whitespace();
    if (!remaining_.starts_with(character)) return false;
    remaining_.remove_prefix(1);
    return true;
  }

  /// An identifier has letters of any script, underscores and, after its first character, digits.
  std::string_view parse_identifier() {
    skip_whitespace();
    std::size_t length = 0;
    for (; length < remaining_.size(); ++length) {
      const auto byte = static_cast<unsigned char>(remaining_[length]);
      const std::string_view suffix = remaining_.substr(length);
      const bool is_letter = byte < 0x80
                                 ? std::isalpha(byte) != 0
                                 : !suffix.starts_with(kUnicodeMinus) && trim_whitespace(suffix) == suffix;
      if (!is_letter && byte != '_' && (length == 0 || std::isdigit(byte) == 0)) break;
    }
    return std::exchange(remaining_, remaining_.substr(length)).substr(0, length);
  }

  int add_node(Expression::Node node) {
    expression_.nodes.push_back(node);
    return static_cast<int>(expression_.nodes.size()) - 1;
  }
  int add_unary_node(Operation operation, int operand) { return add_node({operation, 0, operand, operand}); }

  int parse_sum() {
    for (int node = parse_product();;) {
      if (consume_character('+')) {
        node = add_node({Operation::add, 0, node, parse_product()});
      } else if (consume_character('-')) {
        node = add_node({Operation::subtract, 0, node, parse_product()});
      } else {
        return node;
      }
    }
  }

  int parse_product() {
    for (int node = parse_factor();;) {
      if (consume_character('*')) {
        node = add_node({Operation::multiply, 0, node, parse_factor()});
      } else if (consume_character('/')) {
        node = add_node({Operation::divide, 0, node, parse_factor()});
      } else {
        return node;
      }
    }
  }

  int parse_factor() {
    if (consume_character('-')) return add_unary_node(Operation::negate, parse_factor());
    if (consume_character('+')) return parse_factor();
    const std::string_view saved_input = remaining_, identifier = parse_identifier();
    const std::string keyword = to_lower_case(identifier);
    if (keyword == "pi" && !remaining_.starts_with('[')) return add_node({.constant = std::numbers::pi});
    if (keyword == "log") return add_unary_node(Operation::log, parse_parenthesized());
    if (keyword == "exp") return add_unary_node(Operation::exp, parse_parenthesized());
    if (keyword == "sqrt") return add_unary_node(Operation::sqrt, parse_parenthesized());
    if (!identifier.empty() && !parse_number(identifier)) return parse_reference(identifier);
    remaining_ = saved_input;
    return remaining_.starts_with('(') ? parse_parenthesized() : add_node({.constant = parse_literal()});
  }

  int parse_reference(std::string_view name) {
    Expression::Reference reference{std::string(name)};
    if (trim_whitespace(remaining_).starts_with('(')) {
      throw InputError(format_text("unknown function {}; expected log, exp or sqrt", quote_text(name)));
    }
    if (remaining_.starts_with('[')) {
      const std::size_t length = remaining_.find(']');
      const auto index = parse_integer(trim_whitespace(remaining_.substr(1, length - 1)));
      if (length == std::string_view::npos || !index || *index < 0 ||
          *index > std::numeric_limits<int>::max())
        throw_syntax_error("an index from 0 in brackets");
      reference.index = static_cast<int>(*index);
      remaining_.remove_prefix(length + 1);
    }
    reference.text_offset = name.data() - argument_start_;
    reference.text_length = remaining_.data() - name.data();
    expression_.references.push_back(reference);
    return add_node({Operation::reference, 0, static_cast<int>(expression_.references.size()) - 1});
  }

  int parse_parenthesized() {
    if (!consume_character('(')) throw_syntax_error("an opening parenthesis");
    const int node = parse_sum();
    if (!consume_character(')')) throw_syntax_error("a closing parenthesis");
    return node;
  }

  double parse_literal() {
    for (std::size_t length = remaining_.size(); length > 0; --length) {
      if (const auto value = parse_number(remaining_.substr(0, length))) {
        remaining_.remove_prefix(length);
        return *value;
      }
    }
    throw_syntax_error("a number");
  }

  std::string_view remaining_;
  const char* argument_start_ = nullptr;
  Expression expression_;
};

}  // namespace

bool CallExpression::has_references() const {
  return std::ranges::any_of(arguments,
                             [](const Expression& argument) { return !argument.references.empty(); });
}

CallExpression parse_call_expression(std::string_view text) {
  if (text.size() > kMaxExpressionLength)
    throw InputError(format_text("the expression is longer than {} characters, got {}", kMaxExpressionLength,
                                 text.size()));
  return CallExpressionParser(text).parse_call();
}

Expression parse_expression(std::string_view text) { return CallExpressionParser(text).parse_argument(); }

std::string format_call_expression(const CallExpression& call) {
  std::vector<std::string> texts;
  for (const Expression& argument : call.arguments) {
    const std::optional<double> value = argument.get_constant();
    std::erase(texts.emplace_back(value ? format_text("{}", *value) : argument.text), ' ');
  }
  return texts.empty() ? call.name : format_text("{}({})", call.name, join_text(texts, ", "));
}

}  // namespace jaunt
