#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/text.hpp"

namespace jaunt {

/// The contents of a file, decompressed if gzip, and converted to UTF-8 with LF line endings and no
/// byte-order mark.
class TextFile {
 public:
  /// Throws InputError if the file cannot be read, is not text, or is longer than `max_bytes`.
  TextFile(const std::filesystem::path& path, std::size_t max_bytes);

  const std::string& get_name() const { return name_; }
  const std::string& get_text() const { return text_; }

  /// Returns the line with the 1-based `line_number`, or an empty view past the end. Takes linear time.
  std::string_view find_line(std::size_t line_number) const;

  /// Throws InputError with the text "FILE:LINE_NUMBER: MESSAGE".
  [[noreturn]] void throw_input_error(std::size_t line_number, std::string_view message) const;

 private:
  std::string name_, text_;
};

/// Returns "graph.mtx" for "graph.mtx.gz", and any other `path` unchanged.
std::filesystem::path remove_gzip_extension(std::filesystem::path path);

}  // namespace jaunt
