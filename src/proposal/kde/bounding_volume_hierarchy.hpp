#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix_view.hpp"

namespace jaunt {

/// A hierarchy of weighted axis-aligned boxes that computes, for many points, the exact total weight of the
/// boxes that contain each point.
///
/// A box is a record of 2 d + 1 numbers: the lower and upper bound on each axis, then an integer weight below
/// 2^46. It contains u if lower <= u < upper on every axis.
struct BoundingVolumeHierarchy {
  /// Builds the tree from the boxes at records + stride * index, for each index in `record_indices`.
  void build_tree(int axis_count, const double* records, std::size_t stride,
                  std::span<const std::size_t> record_indices);

  /// Adds the total weight of the boxes that contain each point to `sums`. `points` has one row per axis,
  /// followed by a row of indices into `sums`.
  void accumulate_containing_weights(MatrixView<const double> points, std::int64_t* sums) const;

  // A complete binary tree: the root is node 1, node n has children 2 n and 2 n + 1, and the boxes are
  // partitioned evenly, in order, over the nodes of each level.
  int dimension = 0, depth = 0;
  std::size_t box_count = 0;
  std::vector<double> boxes;
  std::vector<double> union_bounds;         ///< For each node, the bounding box of the union of its boxes.
  std::vector<double> intersection_bounds;  ///< For each node, the intersection of its boxes.
  std::vector<std::int64_t> total_weights;

  std::size_t get_bound_count() const { return 2 * static_cast<std::size_t>(dimension); }
  /// Returns the index of the first box of `node`, or `box_count` for the node one past the end of `level`.
  std::size_t get_first_box_index(std::size_t node, int level) const {
    return box_count * (node - (std::size_t{1} << level)) >> level;
  }
};

}  // namespace jaunt
