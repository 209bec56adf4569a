#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "parallel/communicator.hpp"
#include "proposal/gaussian/gaussian_mixture.hpp"
#include "proposal/kde/bounding_volume_hierarchy.hpp"

namespace jaunt {

/// Weighted boxes, each axis-aligned in the whitened coordinates of one component, that are stored on any
/// ranks. Every rank knows the bounding box of each rank's boxes of each component, and sends a query point
/// only to the ranks whose bounding boxes contain it.
class DistributedBoxIndex {
 public:
  DistributedBoxIndex(const Communicator& communicator, std::span<const GaussianComponent> components);

  /// A record is a BoundingVolumeHierarchy box followed by its component index.
  static std::size_t get_record_size(int dimension) { return 2 * static_cast<std::size_t>(dimension) + 2; }

  /// Replaces this rank's boxes by `records`. Collective.
  void assign_boxes(std::span<const double> records);
  /// Returns, for each of this rank's points `z`, the total weight of all ranks' boxes that contain it.
  /// Collective.
  std::vector<std::int64_t> sum_containing_weights(MatrixView<const double> z) const;

 private:
  /// The ranks that have boxes of one component, as the leaves of a complete binary tree with root 1.
  struct RankTree {
    std::vector<int> ranks;
    std::vector<double> bounds;  ///< For each node, the lower and upper bound on each axis.
  };

  int get_dimension() const { return gaussians_.front().get_dimension(); }
  void gather_rank_trees();
  /// Returns the sorted pairs (column of `z`, rank that may have a box that contains it).
  std::vector<std::pair<std::size_t, int>> route_points(MatrixView<const double> z) const;
  std::vector<std::int64_t> sum_local_weights(std::span<const double> points) const;

  Communicator communicator_;
  // One per component.
  std::vector<Gaussian> gaussians_;
  std::vector<BoundingVolumeHierarchy> trees_;
  std::vector<RankTree> rank_trees_;
};

}  // namespace jaunt
