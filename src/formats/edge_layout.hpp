#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/line_tokenizer.hpp"

namespace jaunt {

/// Column layout of an edge table.
struct EdgeTableLayout {
  LineTokenizer rows;          ///< Positioned immediately before the first edge.
  std::size_t line_count = 0;  ///< Upper bound on the number of edges.
  std::size_t column_count = 2, source_column = 0, target_column = 1;
  std::optional<std::size_t> weight_column{};
  /// If set, weight_column holds NetworkX dictionaries, and this key their weights.
  std::optional<std::string> weight_attribute{};
  bool has_column_names = false;   ///< Whether a header identifies the columns.
  std::string_view header_text{};  ///< Concatenated files repeat this line.
  /// Positioned on a line that may contain the vertex and edge counts.
  std::optional<LineTokenizer> counts_line{};
  std::vector<std::string> messages{};
};

/// Detects the separator, the titles, the header and the columns. Throws InputError if they are ambiguous.
EdgeTableLayout detect_edge_table_layout(const TextFile& file);

}  // namespace jaunt
