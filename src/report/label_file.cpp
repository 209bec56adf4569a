#include "report/label_file.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <unordered_set>

#include "report/csv.hpp"

namespace jaunt {
namespace {

std::string format_vertex_name(const std::string& name) {
  return name.empty() || name.find_first_of(" \t\r\n\"'\\,;#%") != std::string::npos ? quote_csv_field(name)
                                                                                     : name;
}

}  // namespace

void write_label_lines(const VertexNames& names, std::span<const std::int32_t> labels,
                       const ChunkWriter& write_chunk) {
  for (std::size_t v = 0; v < labels.size(); ++v)
    write_chunk(format_vertex_name(names[v]) + ' ' + std::to_string(labels[v]) + '\n');
}

bool is_label_file(std::istream& file, const VertexNames& names, std::size_t vertex_count,
                   std::size_t label_count) {
  std::unordered_set<std::string> differing_names;  // Both names of each renamed vertex.
  std::string line;
  for (std::size_t v = 0; v < vertex_count; ++v) {
    if (!std::getline(file, line)) return false;
    const std::size_t separator_index = line.rfind(' ');
    if (separator_index == std::string::npos) return false;
    std::size_t label = 0;
    const char* line_end = line.data() + line.size();
    if (std::from_chars(&line[separator_index + 1], line_end, label) !=
            std::from_chars_result{line_end, {}} ||
        label >= std::max(label_count, vertex_count / 2))
      return false;
    line.resize(separator_index);
    // Format 2 and earlier did not quote names.
    const std::string name = format_vertex_name(names[v]);
    if (line == name || line == names[v]) continue;
    const bool is_one_field = !line.contains(' ') || (line.starts_with('"') && line.ends_with('"'));
    // A name that recurs belongs to an edge list, or to a list in another order.
    if (!is_one_field || !differing_names.insert(line).second || !differing_names.insert(name).second)
      return false;
  }
  const std::size_t renamed_count = differing_names.size() / 2;
  return renamed_count < vertex_count && !std::getline(file, line);
}

}  // namespace jaunt
