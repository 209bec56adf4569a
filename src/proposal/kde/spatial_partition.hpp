#pragma once

#include <span>
#include <vector>

#include "core/matrix_view.hpp"
#include "parallel/partition.hpp"

namespace jaunt {

/// Divides labelled points among the ranks with a k-d tree, so that each rank gets about the same number of
/// points, and those with one label are in one compact region. Returns the rank of each of this rank's
/// `points`, which are its part of `partition`. Collective.
std::vector<int> partition_points_spatially(const Communicator& communicator, const Partition& partition,
                                            MatrixView<const double> points, std::span<const int> labels);

}  // namespace jaunt
