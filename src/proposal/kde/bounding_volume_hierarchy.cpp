#include "proposal/kde/bounding_volume_hierarchy.hpp"

#include <bit>

#include "core/numbers.hpp"
#include "parallel/threads.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxLeafBoxCount = 64;

struct BoxSortEntry {
  float key;
  std::uint32_t box_index;
};

// Calls callback(node) in parallel for each node of `level`.
template <class Callback>
void for_each_node_in_level(int level, const Callback& callback) {
  const std::size_t node_count = std::size_t{1} << level,
                    nodes_per_task = std::max<std::size_t>(node_count / 256, 1);
  parallel_for(node_count / nodes_per_task, [&](std::size_t task) {
    for (std::size_t node = node_count + task * nodes_per_task;
         node < node_count + (task + 1) * nodes_per_task; ++node)
      callback(node);
  });
}

// Estimates the extents from a subsample of `entries`. The choice affects only speed.
int find_widest_axis(MatrixView<const float> centers, std::span<const BoxSortEntry> entries) {
  int widest_axis = 0;
  float max_extent = 0;
  for (int r = 0; r < centers.row_count; ++r) {
    float min_center = centers[r][entries[0].box_index], max_center = min_center;
    for (std::size_t i = 0; i < entries.size(); i += entries.size() / 16 + 1) {
      min_center = std::min(min_center, centers[r][entries[i].box_index]);
      max_center = std::max(max_center, centers[r][entries[i].box_index]);
    }
    if (max_center - min_center > max_extent) widest_axis = r;
    max_extent = std::max(max_extent, max_center - min_center);
  }
  return widest_axis;
}

// Computes the union bounds, intersection bounds and total weight of `node` from its boxes or its children.
void compute_node_bounds(BoundingVolumeHierarchy& tree, std::size_t node, int level) {
  const std::size_t bound_count = tree.get_bound_count();
  double *union_box = &tree.union_bounds[node * bound_count],
         *intersection_box = &tree.intersection_bounds[node * bound_count];
  for (std::size_t e = 0; e < bound_count; e += 2) {
    union_box[e] = intersection_box[e + 1] = kInfinity;
    union_box[e + 1] = intersection_box[e] = -kInfinity;
  }
  tree.total_weights[node] = 0;
  const auto merge_bounds = [&](const double* child_union, const double* child_intersection,
                                std::int64_t weight) {
    for (std::size_t e = 0; e < bound_count; e += 2) {
      union_box[e] = std::min(union_box[e], child_union[e]);
      union_box[e + 1] = std::max(union_box[e + 1], child_union[e + 1]);
      intersection_box[e] = std::max(intersection_box[e], child_intersection[e]);
      intersection_box[e + 1] = std::min(intersection_box[e + 1], child_intersection[e + 1]);
    }
    tree.total_weights[node] += weight;
  };
  if (level < tree.depth) {
    for (const std::size_t child : {2 * node, 2 * node + 1})
      merge_bounds(&tree.union_bounds[child * bound_count], &tree.intersection_bounds[child * bound_count],
                   tree.total_weights[child]);
    return;
  }
  for (std::size_t b = tree.get_first_box_index(node, level); b < tree.get_first_box_index(node + 1, level);
       ++b) {
    const double* box = &tree.boxes[b * (bound_count + 1)];
    merge_bounds(box, box, static_cast<std::int64_t>(box[bound_count]));
  }
}

}  // namespace

void BoundingVolumeHierarchy::build_tree(int axis_count, const double* records, std::size_t stride,
                                         std::span<const std::size_t> record_indices) {
  dimension = axis_count;
  box_count = record_indices.size();
  if (box_count == 0) return;
  depth = static_cast<int>(std::bit_width((box_count - 1) / kMaxLeafBoxCount));

  PaddedMatrix<float> centers(dimension, box_count);
  std::vector<BoxSortEntry> entries(box_count);
  for (std::size_t b = 0; b < box_count; ++b) {
    const double* box = records + stride * record_indices[b];
    for (int r = 0; r < dimension; ++r) centers[r][b] = static_cast<float>(box[2 * r] + box[2 * r + 1]);
    entries[b].box_index = static_cast<std::uint32_t>(b);
  }
  for (int level = 0; level < depth; ++level) {
    for_each_node_in_level(level, [&](std::size_t node) {
      const std::span node_entries(entries.data() + get_first_box_index(node, level),
                                   entries.data() + get_first_box_index(node + 1, level));
      const float* keys = centers[find_widest_axis(centers, node_entries)];
      for (BoxSortEntry& entry : node_entries) entry.key = keys[entry.box_index];
      std::nth_element(node_entries.data(), &entries[get_first_box_index(2 * node + 1, level + 1)],
                       node_entries.data() + node_entries.size(),
                       [](BoxSortEntry a, BoxSortEntry b) { return a.key < b.key; });
    });
  }

  boxes.resize(box_count * (get_bound_count() + 1));
  for_each_node_in_level(depth, [&](std::size_t leaf) {
    for (std::size_t b = get_first_box_index(leaf, depth); b < get_first_box_index(leaf + 1, depth); ++b)
      std::copy_n(records + stride * record_indices[entries[b].box_index], get_bound_count() + 1,
                  &boxes[b * (get_bound_count() + 1)]);
  });
  total_weights.resize(std::size_t{2} << depth);
  union_bounds.resize(total_weights.size() * get_bound_count());
  intersection_bounds.resize(union_bounds.size());
  for (int level = depth; level >= 0; --level)
    for_each_node_in_level(level, [&](std::size_t node) { compute_node_bounds(*this, node, level); });
}

}  // namespace jaunt
