#include "model/backends/stan/stan_names.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "core/text.hpp"

namespace jaunt {

// A colon precedes the index of a tuple member, and the parts of a complex number are ".real" and ".imag".
std::string format_stan_name(std::string_view dotted_name) {
  std::string name;
  bool is_in_brackets = false;
  for (std::size_t i = 0; i < dotted_name.size(); ++i) {
    const std::string_view remaining = dotted_name.substr(i);
    if (remaining.size() > 1 && remaining[0] == '.' && remaining[1] >= '0' && remaining[1] <= '9') {
      name += is_in_brackets ? ',' : '[';
      is_in_brackets = true;
      continue;
    }
    if (is_in_brackets && (remaining[0] == '.' || remaining[0] == ':')) {
      name += ']';
      is_in_brackets = false;
    }
    name += remaining[0];
  }
  return is_in_brackets ? name + ']' : name;
}

std::vector<std::size_t> sort_row_major(const std::vector<std::string>& dotted_names) {
  std::vector<std::vector<std::int64_t>> keys;  // The variable's index, then the element's indices.
  std::string_view previous_variable;
  std::int64_t variable_index = 0;
  for (std::string_view name : dotted_names) {
    const std::string_view variable = consume_token(name, ".:");
    variable_index += variable == previous_variable ? 0 : 1;
    previous_variable = variable;
    std::vector<std::int64_t>& key = keys.emplace_back(1, variable_index);
    while (const auto index = parse_integer(consume_token(name, ".:"))) key.push_back(*index);
  }
  std::vector<std::size_t> order(dotted_names.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) { return keys[a] < keys[b]; });
  return order;
}

}  // namespace jaunt
