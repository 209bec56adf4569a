#pragma once

#include <span>
#include <vector>

#include "sampler/gradient/draw_window.hpp"

namespace jaunt {

/// The indices of the chains in one mode, in increasing order.
using ChainCluster = std::vector<std::size_t>;

/// Groups the chains by single linkage: two chains are linked if their draws overlap in each feature, and
/// along the direction between them. Omits the chains that have almost stopped moving.
std::vector<ChainCluster> cluster_chains(const DrawWindow& window);

/// Returns whether cluster_chains() omits a chain whose density is above the median, as in a narrow mode to
/// which its step size has not yet adapted.
bool has_stuck_dense_chain(const DrawWindow& window);

/// Returns the `clusters` whose mass may be significant, by decreasing approximate mass. `scales` are those
/// of the current metric.
std::vector<ChainCluster> select_significant_clusters(const DrawWindow& window,
                                                      std::vector<ChainCluster> clusters,
                                                      std::span<const double> scales);

}  // namespace jaunt
