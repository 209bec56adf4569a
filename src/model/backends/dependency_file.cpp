#include "model/backends/dependency_file.hpp"

#include <algorithm>
#include <string>

#include "core/text.hpp"

namespace jaunt {
namespace {

/// Removes and returns the first character of `text`, which may be one of make's two-character escapes.
char consume_make_character(std::string_view& text) {
  if (text.starts_with("\\ ") || text.starts_with("\\#") || text.starts_with("\\:") || text.starts_with("$$"))
    text.remove_prefix(1);
  const char character = text.front();
  text.remove_prefix(1);
  return character;
}

}  // namespace

std::vector<std::filesystem::path> parse_compiler_dependencies(std::string_view text) {
  std::vector<std::filesystem::path> paths;
  text.remove_prefix(std::min(text.find(':'), text.size() - 1) + 1);
  while (!text.empty() && !text.starts_with('\n')) {
    if (text.starts_with(' ') || text.starts_with("\\\n")) {
      text.remove_prefix(text.starts_with(' ') ? 1 : 2);
      continue;
    }
    std::string path;
    while (!text.empty() && !text.starts_with(' ') && !text.starts_with('\n'))
      path += consume_make_character(text);
    paths.emplace_back(path);
  }
  return paths;
}

// GNU ld and mold do not escape spaces, so the first rule is ambiguous. But each input file is also the
// target of an empty rule on a line of its own.
std::vector<std::filesystem::path> parse_linker_dependencies(std::string_view text) {
  std::vector<std::filesystem::path> paths;
  while (!text.empty()) {
    std::string_view line = consume_token(text, "\n");
    if (!line.ends_with(':')) continue;
    std::string path;
    for (line.remove_suffix(1); !line.empty();) path += consume_make_character(line);
    paths.emplace_back(path);
  }
  return paths;
}

}  // namespace jaunt
