// The tokenizer of tables, graphs and SDPA files.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text_file.hpp"

namespace jaunt {

/// One line of a TextFile without its terminator, or several lines that a quoted field joins.
struct TextLine {
  std::size_t number = 0;  ///< 1-based.
  std::string_view text;
};

/// Splits the lines of a file into fields. A copy continues independently from the same position.
///
/// Fields may be quoted as in RFC 4180. A quotation mark that is neither doubled nor at the end of its field
/// is a literal character.
class LineTokenizer {
 public:
  struct Dialect {
    std::string_view comment_characters;  ///< A line that starts with one of these characters is skipped.
    std::string_view whitespace = " \t";
    char separator = 0;  ///< If nonzero, delimits fields instead of `whitespace`.
    bool should_keep_empty_lines = false;
    /// If set, a third field that starts with "{" extends to the end of the line, as NetworkX writes it.
    bool has_attribute_dictionary = false;
    std::size_t max_field_count = std::numeric_limits<std::size_t>::max();  ///< Splitting stops here.
  };

  LineTokenizer(const TextFile& file, const Dialect& dialect);

  /// Returns a tokenizer with the same dialect, positioned before the first line.
  LineTokenizer make_rewound_copy() const { return {*file_, dialect_}; }

  /// Advances to the next line without splitting it. Returns false at the end of the file.
  bool advance_line();
  /// Splits the current line into fields, and appends the following lines that a quoted field spans.
  void split_row();
  /// Advances to the next line that has a field and splits it. Returns false at the end of the file.
  bool read_next_row();
  /// Replaces the fields by those of `text`. Removes quotes and drops trailing empty fields.
  void split_text(std::string_view text);

  const TextFile& get_file() const { return *file_; }
  const Dialect& get_dialect() const { return dialect_; }
  const TextLine& get_line() const { return line_; }
  std::string_view get_unread_text() const { return unread_text_; }
  /// Returns the number of comment lines skipped so far.
  std::size_t get_comment_count() const { return comment_count_; }
  const TextLine& get_last_comment() const { return last_comment_; }

  std::size_t size() const { return fields_.size(); }
  std::string_view operator[](std::size_t field_index) const { return fields_[field_index]; }
  std::span<const std::string_view> get_fields() const { return fields_; }
  /// Returns size() plus the number of trailing empty fields.
  std::size_t get_untrimmed_field_count() const { return untrimmed_field_count_; }
  bool is_first_field_quoted() const { return trim_whitespace(line_.text).starts_with('"'); }
  /// Returns whether every field is a nonnegative integer.
  bool has_only_nonnegative_integers() const;

  /// The following functions throw InputError with the file name and the line number.
  [[noreturn]] void throw_input_error(std::string_view message) const;
  /// Also rejects an unterminated quoted field.
  void require_field_count(std::size_t min_count, std::size_t max_count, std::string_view description) const;
  std::int64_t parse_integer_field(std::size_t field_index, std::string_view description,
                                   std::int64_t min_value, std::int64_t max_value) const;
  /// Accepts a decimal comma, unless it could be a thousands separator.
  double parse_number_field(std::size_t field_index, std::string_view description) const;
  /// Returns `value`, which was parsed from `token`, if its magnitude is at most kMaxAbsWeight.
  double validate_magnitude(double value, std::string_view token, std::string_view description) const;

 private:
  std::size_t find_field_end(std::string_view text_after_quote) const;
  std::string_view consume_quoted_field(std::string_view& remaining_text);
  bool append_quoted_lines();

  const TextFile* file_;
  Dialect dialect_;
  std::array<bool, 256> is_whitespace_{}, is_delimiter_{};
  std::string_view unread_text_;
  TextLine line_, last_comment_;
  std::size_t line_count_ = 0, comment_count_ = 0, untrimmed_field_count_ = 0;
  // The start of the last field, if its closing quotation mark is missing.
  const char* open_quote_ = nullptr;
  std::vector<std::string_view> fields_;
  // Shared, so that a copy's fields_ stay valid.
  std::vector<std::shared_ptr<std::string>> unescaped_fields_;
};

/// Returns whether `cell` is an error value of a spreadsheet, such as #DIV/0! or #N/A, rather than a comment.
bool is_spreadsheet_error(std::string_view cell);

/// Returns `field` with a space for each line break, for use as a name.
std::string replace_line_breaks(std::string_view field);

}  // namespace jaunt
