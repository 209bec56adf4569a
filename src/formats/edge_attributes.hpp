// The attribute dictionaries that NetworkX writes after each edge, such as {'weight': 2, 'color': 'red'}.
#pragma once

#include <string_view>
#include <vector>

#include "formats/line_tokenizer.hpp"

namespace jaunt {

struct EdgeAttribute {
  std::string_view key;
  std::string_view value;  ///< Without quotes, and without a constructor such as np.float64(...).
};

/// Returns whether `text` starts as a Python or JSON dictionary with string keys.
bool is_attribute_dictionary(std::string_view text);

/// Parses a field of `row`. Throws InputError if it is not a dictionary.
std::vector<EdgeAttribute> parse_edge_attributes(const LineTokenizer& row, std::size_t field_index);

}  // namespace jaunt
