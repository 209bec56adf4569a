#include "formats/text_file.hpp"

#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <ranges>

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// zlib decompresses a gzip file and copies any other. `max_bytes` limits both the stored and the
/// decompressed size.
std::string read_file_bytes(const std::string& file_name, std::size_t max_bytes) {
  const auto throw_file_error = [&](std::string_view message) {
    throw InputError(format_text("{}: {}", file_name, message));
  };
  const auto throw_size_error = [&] {
    throw_file_error(format_text("the file size exceeds the limit of {} bytes", max_bytes));
  };
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(file_name.c_str(), "rb"), gzclose);
  if (!file) throw_file_error(format_text("cannot open the file: {}", std::strerror(errno)));

  std::string bytes;
  std::error_code size_error;
  if (const std::size_t file_size = std::filesystem::file_size(file_name, size_error); !size_error) {
    if (file_size > max_bytes) throw_size_error();
    bytes.reserve(file_size);
  }
  std::array<char, 1 << 16> chunk;
  int status = Z_OK;
  std::string_view cause;
  // The status is read after every call, because in zlib 1.3.2 the next call clears that of a truncated file.
  for (std::size_t byte_count = chunk.size(); byte_count > 0 && status == Z_OK;) {
    byte_count = gzfread(chunk.data(), 1, chunk.size(), file.get());
    cause = gzerror(file.get(), &status);
    if (bytes.size() + byte_count > max_bytes) throw_size_error();
    bytes.append(chunk.data(), byte_count);
  }
  if (cause.starts_with(file_name + ": ")) cause.remove_prefix(file_name.size() + 2);
  if (status != Z_OK)
    throw_file_error(format_text("cannot {} the file: {}", status == Z_ERRNO ? "read" : "decompress", cause));
  return bytes;
}

/// Converts the valid prefix of `bytes` (UTF-8 or UTF-16) to UTF-8 in `text`. Returns whether all bytes were
/// valid.
bool decode_to_utf8(std::string& bytes, std::string& text) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", is_utf16 ? "UTF-16" : "UTF-8"),
                                                          iconv_close);
  text.resize(is_utf16 ? bytes.size() * 3 / 2 : bytes.size());
  char *input = bytes.data(), *output = text.data();
  std::size_t remaining_input_bytes = bytes.size(), remaining_output_bytes = text.size();
  iconv(converter.get(), &input, &remaining_input_bytes, &output, &remaining_output_bytes);
  text.resize(text.size() - remaining_output_bytes);
  return remaining_input_bytes == 0;
}

void normalize_line_endings(std::string& text) {
  if (text.find('\r') == std::string::npos) return;
  std::size_t write_index = 0;
  for (std::size_t read_index = 0; read_index < text.size(); ++read_index) {
    if (text[read_index] == '\r' && text[read_index + 1] == '\n') continue;
    text[write_index++] = text[read_index] == '\r' ? '\n' : text[read_index];
  }
  text.resize(write_index);
}

/// Concatenated files have a byte-order mark at the start of each part.
void remove_byte_order_marks(std::string& text) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (!text.contains(kByteOrderMark)) return;
  const std::string part_boundary = '\n' + std::string(kByteOrderMark);
  text =
      text | std::views::split(part_boundary) | std::views::join_with('\n') | std::ranges::to<std::string>();
}

}  // namespace

TextFile::TextFile(const std::filesystem::path& path, std::size_t max_bytes) : name_(path.string()) {
  std::string bytes = read_file_bytes(name_, max_bytes);
  const bool is_valid = decode_to_utf8(bytes, text_);
  normalize_line_endings(text_);
  remove_byte_order_marks(text_);
  const std::size_t end_offset = std::min(text_.find('\0'), text_.size());
  if (!is_valid || end_offset < text_.size()) {
    throw_input_error(1 + std::count(text_.data(), text_.data() + end_offset, '\n'),
                      "the file is not UTF-8 text; save it as plain text in UTF-8 (\"CSV UTF-8\" in a "
                      "spreadsheet), and extract it if it is in an archive other than gzip");
  }
}

std::string_view TextFile::find_line(std::size_t line_number) const {
  auto lines = text_ | std::views::split('\n') | std::views::drop(std::max<std::size_t>(line_number, 1) - 1);
  return lines.empty() ? std::string_view() : std::string_view(lines.front());
}

void TextFile::throw_input_error(std::size_t line_number, std::string_view message) const {
  throw InputError(format_text("{}:{}: {}", name_, line_number, message));
}

std::filesystem::path remove_gzip_extension(std::filesystem::path path) {
  return to_lower_case(path.extension().string()) == ".gz" ? path.replace_extension() : path;
}

}  // namespace jaunt
