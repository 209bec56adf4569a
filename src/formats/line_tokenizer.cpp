#include "formats/line_tokenizer.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "core/format.hpp"
#include "formats/number_format.hpp"
#include "sdp/linalg/graph.hpp"

namespace jaunt {
namespace {

/// Returns the index of the first quotation mark from `index` on that is not doubled, or npos.
std::size_t find_undoubled_quote(std::string_view text, std::size_t index) {
  while ((index = text.find('"', index)) != std::string_view::npos && text.substr(index + 1).starts_with('"'))
    index += 2;
  return index;
}

/// Returns whether `row` has as many fields as `reference`, with numbers in the same fields before the last.
bool has_same_field_types(const LineTokenizer& row, const LineTokenizer& reference) {
  if (row.get_untrimmed_field_count() != reference.get_untrimmed_field_count()) return false;
  bool has_number = false;
  for (std::size_t i = 0; i + 1 < row.get_untrimmed_field_count(); ++i) {
    const bool is_numeric = i < row.size() && is_numeric_token(row[i]);
    if (is_numeric != (i < reference.size() && is_numeric_token(reference[i]))) return false;
    has_number = has_number || is_numeric;
  }
  return has_number;
}

}  // namespace

LineTokenizer::LineTokenizer(const TextFile& file, const Dialect& dialect)
    : file_(&file), dialect_(dialect), unread_text_(file.get_text()) {
  for (const char character : dialect.whitespace)
    is_whitespace_[static_cast<unsigned char>(character)] = character != dialect.separator;
  if (dialect.separator == 0) is_delimiter_ = is_whitespace_;
  is_delimiter_[static_cast<unsigned char>(dialect.separator)] = true;
}

bool LineTokenizer::advance_line() {
  while (!unread_text_.empty()) {
    line_ = {++line_count_, unread_text_.substr(0, unread_text_.find('\n'))};
    unread_text_.remove_prefix(std::min(unread_text_.size(), line_.text.size() + 1));
    const auto first_character = std::ranges::find_if(
        line_.text, [&](unsigned char c) { return !is_whitespace_[c] && !is_delimiter_[c]; });
    if (first_character == line_.text.end()) {
      if (dialect_.should_keep_empty_lines) return true;
      continue;
    }
    if (!std::ranges::contains(dialect_.comment_characters, *first_character)) return true;
    ++comment_count_;
    last_comment_ = line_;
  }
  return false;
}

bool LineTokenizer::read_next_row() {
  while (advance_line()) {
    split_row();
    if (!fields_.empty() || dialect_.should_keep_empty_lines) return true;
  }
  split_text("");
  return false;
}

void LineTokenizer::split_row() {
  do {
    split_text(line_.text);
  } while (open_quote_ != nullptr && append_quoted_lines());
}

// Returns the length of the padding before the end of the field, or npos if other text intervenes.
std::size_t LineTokenizer::find_field_end(std::string_view text_after_quote) const {
  const auto end = std::ranges::find_if(
      text_after_quote, [&](unsigned char c) { return is_delimiter_[c] || c == '\n' || c == '"'; });
  const std::string_view padding(text_after_quote.begin(), end);
  const bool is_end =
      (end == text_after_quote.end() || *end != '"') && (padding.empty() || trim_whitespace(padding).empty());
  return is_end ? padding.size() : std::string_view::npos;
}

// Extends line_ to the line that closes open_quote_. Returns false if that quotation mark is a stray one:
// nothing closes it properly, or the field would absorb a row.
bool LineTokenizer::append_quoted_lines() {
  if (unread_text_.empty()) return false;
  const std::string_view text(open_quote_, unread_text_.data() + unread_text_.size());
  const std::size_t quote_index = find_undoubled_quote(text, 1);
  if (quote_index == std::string_view::npos || &text[quote_index] < unread_text_.data() ||
      find_field_end(text.substr(quote_index + 1)) == std::string_view::npos)
    return false;
  const std::string_view lines(unread_text_.begin(),
                               text.begin() + std::min(text.find('\n', quote_index), text.size()));
  LineTokenizer probe = make_rewound_copy();
  for (const auto line : lines | std::views::split('\n')) {
    probe.split_text(std::string_view(line));
    if (has_same_field_types(probe, *this)) return false;
  }
  line_.text = {line_.text.begin(), lines.end()};
  line_count_ += 1 + std::ranges::count(lines, '\n');
  unread_text_.remove_prefix(std::min(unread_text_.size(), lines.size() + 1));
  return true;
}

std::string_view LineTokenizer::consume_quoted_field(std::string_view& remaining_text) {
  constexpr std::size_t kNotFound = std::string_view::npos;
  std::size_t quote_index = 0, padding_length = kNotFound;
  while (padding_length == kNotFound &&
         (quote_index = find_undoubled_quote(remaining_text, quote_index + 1)) != kNotFound)
    padding_length = find_field_end(remaining_text.substr(quote_index + 1));
  if (quote_index == kNotFound) open_quote_ = remaining_text.data();
  const std::string_view content = remaining_text.substr(0, quote_index).substr(1);
  remaining_text.remove_prefix(quote_index == kNotFound ? remaining_text.size()
                                                        : quote_index + 1 + padding_length);
  if (!content.contains('"')) return content;
  return *unescaped_fields_.emplace_back(std::make_shared<std::string>(
      std::from_range, content | std::views::split(std::string_view("\"\"")) | std::views::join_with('"')));
}

void LineTokenizer::split_text(std::string_view text) {
  fields_.clear();
  unescaped_fields_.clear();
  open_quote_ = nullptr;
  const auto consume_while = [&](const std::array<bool, 256>& character_class, bool is_member) {
    std::size_t length = 0;
    while (length < text.size() && character_class[static_cast<unsigned char>(text[length])] == is_member)
      ++length;
    return std::exchange(text, text.substr(length)).substr(0, length);
  };
  bool ends_with_separator = false;
  for (consume_while(is_whitespace_, true); !text.empty() && fields_.size() < dialect_.max_field_count;
       consume_while(is_whitespace_, true)) {
    const bool is_dictionary =
        text.starts_with('{') && dialect_.has_attribute_dictionary && fields_.size() == 2;
    std::string_view token = text.starts_with('"') ? consume_quoted_field(text)
                             : is_dictionary       ? std::exchange(text, {})
                                                   : consume_while(is_delimiter_, false);
    // As signed char, ASCII whitespace and both bytes of a UTF-8 no-break space are <= ' '.
    const auto may_be_whitespace = [](char c) { return static_cast<signed char>(c) <= ' '; };
    if (!token.empty() && (may_be_whitespace(token.front()) || may_be_whitespace(token.back())))
      token = trim_whitespace(token);
    fields_.push_back(token);
    ends_with_separator = !text.empty();
    text.remove_prefix(ends_with_separator ? 1 : 0);
  }
  untrimmed_field_count_ = fields_.size() + (ends_with_separator && dialect_.separator != 0 ? 1 : 0);
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
}

bool LineTokenizer::has_only_nonnegative_integers() const {
  return std::ranges::all_of(fields_,
                             [](std::string_view token) { return parse_integer(token).value_or(-1) >= 0; });
}

void LineTokenizer::throw_input_error(std::string_view message) const {
  file_->throw_input_error(std::max<std::size_t>(line_.number, 1), message);
}

void LineTokenizer::require_field_count(std::size_t min_count, std::size_t max_count,
                                        std::string_view description) const {
  if (open_quote_ != nullptr)
    throw_input_error(format_text("unterminated quoted field in {}", quote_text(line_.text)));
  if (size() >= min_count && size() <= max_count) return;
  if (fields_.empty() && unread_text_.empty())
    throw_input_error(format_text("the file is truncated: it ends before {}", description));
  throw_input_error(
      format_text("expected {}, but found {}{}", description, quote_text(line_.text),
                  size() < min_count && unread_text_.empty() ? "; the file seems to be truncated" : ""));
}

std::int64_t LineTokenizer::parse_integer_field(std::size_t field_index, std::string_view description,
                                                std::int64_t min_value, std::int64_t max_value) const {
  const auto value = parse_integer(fields_[field_index]);
  if (!value)
    throw_input_error(
        format_text("{} must be an integer, but is {}", description, quote_text(fields_[field_index])));
  if (*value < min_value || *value > max_value)
    throw_input_error(
        format_text("{} must be from {} to {}, but is {}", description, min_value, max_value, *value));
  return *value;
}

double LineTokenizer::parse_number_field(std::size_t field_index, std::string_view description) const {
  const std::string_view token = fields_[field_index];
  if (find_ambiguous_mark(token) == ',')
    throw_input_error(format_text("{} {} {}", description, quote_text(token), describe_ambiguity(token)));
  return validate_magnitude(parse_any_number(token).value_or(NAN), token, description);
}

double LineTokenizer::validate_magnitude(double value, std::string_view token,
                                         std::string_view description) const {
  if (std::abs(value) <= kMaxAbsWeight) return value;
  if (!std::isfinite(value))
    throw_input_error(format_text("{} must be a finite number, but is {}", description, quote_text(token)));
  throw_input_error(format_text("{} must be at most {} in magnitude, but is {}", description, kMaxAbsWeight,
                                quote_text(token)));
}

bool is_spreadsheet_error(std::string_view cell) {
  return cell.starts_with('#') && cell.find_first_of(" aeiou") == std::string_view::npos &&
         (cell.ends_with('!') || cell.ends_with('?') || cell.starts_with("#N/") || cell == "#NV");
}

std::string replace_line_breaks(std::string_view field) {
  std::string name(field);
  std::ranges::replace(name, '\n', ' ');
  return name;
}

}  // namespace jaunt
