#pragma once

#include <span>
#include <vector>

#include "jaunt/summary.hpp"

namespace jaunt {

/// Returns the indices of the estimates that a table or a report shows, in increasing order. Up to 100
/// estimates are all shown. Beyond that, a long vector is represented by its first elements, and the estimate
/// of lowest ESS is always included.
std::vector<int> select_listed_estimates(std::span<const Estimate> estimates);

}  // namespace jaunt
