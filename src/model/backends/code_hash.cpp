#include "model/backends/code_hash.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "core/file_contents.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"

namespace jaunt {
namespace {

/// Returns the intersection of [offset, offset + size) with `bytes`.
std::string_view slice_bytes(std::string_view bytes, std::size_t offset,
                             std::size_t size = std::string::npos) {
  return bytes.substr(std::min(offset, bytes.size()), size);
}

/// Returns as many whole records as `bytes` holds.
template <class Record>
std::vector<Record> read_elf_records(std::string_view bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  bytes.copy(reinterpret_cast<char*>(records.data()), records.size() * sizeof(Record));
  return records;
}

/// Removes the comments of `source`, and reduces each run of whitespace outside string literals to one
/// character. That is a line break if the run contains one.
std::string remove_comments(std::string_view source, bool is_fortran) {
  std::string code;
  const auto append_separator = [&](char separator) {
    if (code.ends_with(' ')) code.pop_back();
    if (!code.empty() && !code.ends_with('\n')) code += separator;
  };
  while (!source.empty()) {
    std::size_t length = 1;
    const char character = source.front();
    if (is_fortran ? character == '!' && !source.starts_with("!$") : source.starts_with("//")) {
      length = source.find('\n');
      // In C, a trailing backslash continues the comment.
      while (!is_fortran && length != std::string::npos && source[length - 1] == '\\')
        length = source.find('\n', length + 1);
    } else if (!is_fortran && source.starts_with("/*")) {
      length = std::min(source.find("*/", 2), source.size()) + 2;
      append_separator(' ');
    } else if (character == '"' || character == '\'') {
      // In C, an unmatched quote is a digit separator, and the rest of its line is retained.
      while (length < source.size() && source[length] != character && (is_fortran || source[length] != '\n'))
        length += !is_fortran && source[length] == '\\' ? 2 : 1;
      code += source.substr(0, ++length);
    } else if (std::string_view(" \t\r\n").contains(character)) {
      append_separator(character == '\n' ? '\n' : ' ');
    } else {
      code += character;
    }
    source = slice_bytes(source, length);
  }
  append_separator('\n');
  return code;
}

}  // namespace

LibraryHashes compute_library_hashes(const std::filesystem::path& path) {
  const std::string bytes = read_file_contents(path);
  const auto headers = read_elf_records<ElfW(Ehdr)>(slice_bytes(bytes, 0, sizeof(ElfW(Ehdr))));
  if (!bytes.starts_with(ELFMAG) || headers.empty()) return {compute_hash(bytes), ""};
  const auto sections = read_elf_records<ElfW(Shdr)>(
      slice_bytes(bytes, headers[0].e_shoff, headers[0].e_shnum * sizeof(ElfW(Shdr))));
  if (sections.empty()) return {compute_hash(bytes), ""};
  const auto get_string = [&](std::size_t section_index, std::size_t offset) {
    const std::string_view tail =
        section_index < sections.size() ? slice_bytes(bytes, sections[section_index].sh_offset + offset) : "";
    return tail.substr(0, tail.find('\0'));
  };

  std::string code_hashes, compiler_hash;
  for (const auto& section : sections) {
    const std::string_view contents = slice_bytes(bytes, section.sh_offset, section.sh_size);
    if (section.sh_type == SHT_DYNSYM) {
      // Code that calls sin differs from code that calls cos only in these names.
      for (const auto& symbol : read_elf_records<ElfW(Sym)>(contents))
        code_hashes += compute_hash(get_string(section.sh_link, symbol.st_name));
    } else if ((section.sh_flags & SHF_ALLOC) != 0 &&
               (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_RELA)) {
      code_hashes += compute_hash(contents);
    } else if (get_string(headers[0].e_shstrndx, section.sh_name) == ".comment") {
      compiler_hash = compute_hash(contents);
    }
  }
  return {compute_hash(code_hashes), compiler_hash};
}

std::string compute_code_hash(const std::filesystem::path& path) {
  constexpr std::array kCExtensions = {".c", ".cpp", ".cc", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx"};
  constexpr std::array kFreeFormExtensions = {".f90", ".f95", ".f03", ".f08"};
  const std::string extension = path.extension();
  const bool is_fortran = std::ranges::contains(kFreeFormExtensions, to_lower_case(extension));
  if (!is_fortran && !std::ranges::contains(kCExtensions, to_lower_case(extension)))
    return compute_library_hashes(path).machine_code;
  const std::string source = read_file_contents(path);
  // In a raw string literal or a Fortran preprocessor directive, a comment delimiter is part of the code.
  const bool is_ambiguous =
      source.contains(is_fortran ? "#if" : "R\"") || (is_fortran && source.contains("#define"));
  return compute_hash(is_ambiguous ? source : remove_comments(source, is_fortran));
}

}  // namespace jaunt
