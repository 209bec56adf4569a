#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "proposal/gaussian/gaussian.hpp"

namespace jaunt {

/// A k-d tree over groups of Gaussians. A node holds, for each coordinate, the range of its Gaussians' means
/// and their largest marginal standard deviation, so its bounds do not depend on the coordinates' units.
class GaussianTree {
 public:
  /// Node 0 is the root, and a child has a higher index than its parent.
  struct Node {
    int left_child = -1, right_child = -1;
    int group_index = -1;  ///< Set only in a leaf.

    bool is_leaf() const { return group_index >= 0; }
  };

  GaussianTree() = default;
  /// Builds one leaf for each of `groups`, none of which may be empty.
  explicit GaussianTree(std::span<const std::vector<const Gaussian*>> groups);

  const std::vector<Node>& get_nodes() const { return nodes_; }

  /// Returns a lower bound on the Mahalanobis distance of `point` from every Gaussian of the node.
  double compute_min_distance(int node_index, std::span<const double> point) const;

  /// Returns the groups that may hold a Gaussian whose separation from `gaussian`, as defined by
  /// compute_separation(), is below `max_separation`.
  std::vector<int> find_neighbor_groups(const Gaussian& gaussian, double max_separation) const;

 private:
  struct CoordinateBounds {
    double min_mean, max_mean, max_sd;

    double compute_gap(double value) const { return std::max(min_mean - value, value - max_mean); }
  };

  std::span<const CoordinateBounds> get_bounds(int node_index) const {
    return std::span(bounds_).subspan(node_index * dimension_, dimension_);
  }
  int build_subtree(std::span<int> group_indices, std::span<const CoordinateBounds> group_bounds);

  std::size_t dimension_ = 0;
  std::vector<Node> nodes_;
  std::vector<CoordinateBounds> bounds_;
};

}  // namespace jaunt
