#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace jaunt {

/// Converts an element name of Stan's C++ interface, such as "L.2.1", to the language's form, "L[2,1]".
std::string format_stan_name(std::string_view dotted_name);

/// Returns the indices of `dotted_names` in an order that keeps the variables' order, and lists the elements
/// of each variable with the last index varying fastest.
std::vector<std::size_t> sort_row_major(const std::vector<std::string>& dotted_names);

}  // namespace jaunt
