#include "formats/edge_attributes.hpp"

#include "core/format.hpp"

namespace jaunt {
namespace {

/// Returns the index of the first `delimiter` outside strings and brackets, or the size of `text`.
std::size_t find_top_level_delimiter(std::string_view text, char delimiter) {
  char open_quote = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    if (open_quote != 0) {
      if (character == '\\') ++i;
      if (character == open_quote) open_quote = 0;
    } else if (character == delimiter && depth == 0) {
      return i;
    } else if (character == '\'' || character == '"') {
      open_quote = character;
    } else if (character == '(' || character == '[' || character == '{') {
      ++depth;
    } else if (character == ')' || character == ']' || character == '}') {
      --depth;
    }
  }
  return text.size();
}

std::string_view unwrap_literal(std::string_view text) {
  text = trim_whitespace(text);
  if ((text.starts_with("np.") || text.starts_with("Decimal(")) && text.ends_with(')')) {
    text.remove_suffix(1);
    text.remove_prefix(text.find('(') + 1);
  }
  const bool is_string =
      text.size() > 1 && (text.front() == '\'' || text.front() == '"') && text.back() == text.front();
  return is_string ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

bool is_attribute_dictionary(std::string_view text) {
  return text.starts_with("{}") || text.starts_with("{'") || text.starts_with("{\"");
}

std::vector<EdgeAttribute> parse_edge_attributes(const LineTokenizer& row, std::size_t field_index) {
  const std::string_view dictionary = row[field_index];
  const auto throw_syntax_error = [&] {
    row.throw_input_error(format_text("expected edge attributes such as {{'weight': 2}}, but found {}",
                                      quote_text(dictionary)));
  };
  if (!is_attribute_dictionary(dictionary) ||
      find_top_level_delimiter(dictionary.substr(1), '}') + 2 != dictionary.size())
    throw_syntax_error();
  std::vector<EdgeAttribute> attributes;
  for (std::string_view text = dictionary.substr(1, dictionary.size() - 2); !text.empty();) {
    const std::string_view item = text.substr(0, find_top_level_delimiter(text, ','));
    const std::size_t colon_index = find_top_level_delimiter(item, ':');
    if (colon_index == item.size()) throw_syntax_error();
    attributes.push_back(
        {unwrap_literal(item.substr(0, colon_index)), unwrap_literal(item.substr(colon_index + 1))});
    text.remove_prefix(item.size() == text.size() ? item.size() : item.size() + 1);
  }
  return attributes;
}

}  // namespace jaunt
