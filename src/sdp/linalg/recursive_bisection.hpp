#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sdp/linalg/graph.hpp"

namespace jaunt {

/// Permutes `vertices` so that each half, quarter, eighth, ... of its tiles is a compact region of `graph`.
/// The splits are at the indices where a Partition with the grain size `tile_size` divides them between 2, 4,
/// 8, ... ranks.
void bisect_recursively(const Graph& graph, std::span<std::int32_t> vertices, std::size_t tile_size);

}  // namespace jaunt
