#include "proposal/gaussian/gaussian_tree.hpp"

#include <algorithm>
#include <numeric>

#include "core/numbers.hpp"

namespace jaunt {

GaussianTree::GaussianTree(std::span<const std::vector<const Gaussian*>> groups) {
  if (groups.empty()) return;
  dimension_ = groups.front().front()->get_mean().size();
  std::vector<CoordinateBounds> group_bounds;
  for (const std::vector<const Gaussian*>& group : groups) {
    for (std::size_t r = 0; r < dimension_; ++r) {
      CoordinateBounds& bounds = group_bounds.emplace_back(kInfinity, -kInfinity, 0);
      for (const Gaussian* gaussian : group) {
        const double mean = gaussian->get_mean()[r];
        bounds = {std::min(bounds.min_mean, mean), std::max(bounds.max_mean, mean),
                  std::max(bounds.max_sd, gaussian->get_marginal_sd(static_cast<int>(r)))};
      }
    }
  }
  std::vector<int> group_indices(groups.size());
  std::ranges::iota(group_indices, 0);
  build_subtree(group_indices, group_bounds);
}

int GaussianTree::build_subtree(std::span<int> group_indices,
                                std::span<const CoordinateBounds> group_bounds) {
  const int node_index = static_cast<int>(nodes_.size());
  nodes_.emplace_back();
  std::size_t split_coordinate = 0;
  double max_extent = 0;
  for (std::size_t r = 0; r < dimension_; ++r) {
    CoordinateBounds& bounds = bounds_.emplace_back(kInfinity, -kInfinity, 0);
    double sd_sum = 0;
    for (const int group_index : group_indices) {
      const CoordinateBounds& other = group_bounds[group_index * dimension_ + r];
      bounds = {std::min(bounds.min_mean, other.min_mean), std::max(bounds.max_mean, other.max_mean),
                std::max(bounds.max_sd, other.max_sd)};
      sd_sum += other.max_sd;
    }
    if (const double extent = (bounds.max_mean - bounds.min_mean) / sd_sum; extent > max_extent) {
      max_extent = extent;
      split_coordinate = r;
    }
  }
  if (group_indices.size() == 1) {
    nodes_[node_index].group_index = group_indices.front();
    return node_index;
  }
  const auto left_count = std::ssize(group_indices) / 2;
  std::ranges::nth_element(group_indices, group_indices.begin() + left_count, {}, [&](int group_index) {
    return std::pair(group_bounds[group_index * dimension_ + split_coordinate].min_mean, group_index);
  });
  const int left_child = build_subtree(group_indices.first(left_count), group_bounds);
  const int right_child = build_subtree(group_indices.subspan(left_count), group_bounds);
  nodes_[node_index] = {left_child, right_child};
  return node_index;
}

// The Mahalanobis distance is the largest z-score along any direction, so each coordinate gives a lower
// bound.
double GaussianTree::compute_min_distance(int node_index, std::span<const double> point) const {
  const std::span<const CoordinateBounds> bounds = get_bounds(node_index);
  double distance = 0;
  for (std::size_t r = 0; r < dimension_; ++r)
    distance = std::max(distance, bounds[r].compute_gap(point[r]) / bounds[r].max_sd);
  return distance;
}

std::vector<int> GaussianTree::find_neighbor_groups(const Gaussian& gaussian, double max_separation) const {
  std::vector<double> sds(dimension_);
  for (std::size_t r = 0; r < dimension_; ++r) sds[r] = gaussian.get_marginal_sd(static_cast<int>(r));
  std::vector<int> group_indices, pending_nodes(nodes_.empty() ? 0 : 1, 0);
  while (!pending_nodes.empty()) {
    const Node& node = nodes_[pending_nodes.back()];
    const std::span<const CoordinateBounds> bounds = get_bounds(pending_nodes.back());
    pending_nodes.pop_back();
    bool is_separated = false;
    for (std::size_t r = 0; r < dimension_ && !is_separated; ++r)
      is_separated =
          bounds[r].compute_gap(gaussian.get_mean()[r]) >= max_separation * (sds[r] + bounds[r].max_sd);
    if (is_separated) continue;
    if (node.is_leaf()) {
      group_indices.push_back(node.group_index);
    } else {
      pending_nodes.insert(pending_nodes.end(), {node.left_child, node.right_child});
    }
  }
  return group_indices;
}

}  // namespace jaunt
