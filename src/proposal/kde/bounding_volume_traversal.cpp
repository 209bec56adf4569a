// Traverses a BoundingVolumeHierarchy with batches of points. Each node compacts the points inside its union
// bounds into full SIMD vectors for its children, so the traversal is vectorized over points and reads each
// box once per batch.
#include <array>

#include "proposal/kde/bounding_volume_hierarchy.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "proposal/kde/bounding_volume_traversal.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace jaunt::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> kDouble;
constexpr std::size_t kDoubleLanes = hn::MaxLanes(kDouble);

// For each mask, the indices of its set lanes. Highway 1.0's Compress has such a table, but GCC copies it on
// every call.
constexpr auto kCompressIndices = [] {
  std::array<std::array<std::int64_t, kDoubleLanes>, 1U << kDoubleLanes> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    for (std::size_t lane = 0, output_lane = 0; lane < kDoubleLanes; ++lane) {
      if ((mask >> lane & 1) != 0) table[mask][output_lane++] = static_cast<std::int64_t>(lane);
    }
  }
  return table;
}();

// With a compile-time kDimension, a vector of points stays in registers. Zero selects the run-time dimension.
template <int kDimension>
struct BatchTraversal {
  const BoundingVolumeHierarchy& tree;
  std::int64_t* sums;
  PaddedMatrix<double>* level_buffers;

  int get_dimension() const { return kDimension > 0 ? kDimension : tree.dimension; }

  HWY_INLINE auto test_containment(MatrixView<const double> points, std::size_t i,
                                   const double* bounds) const {
    auto mask = hn::FirstN(kDouble, kDoubleLanes);
    const int d = get_dimension();
#pragma GCC unroll 4
    for (int r = 0; r < d; ++r) {
      const auto u = hn::LoadU(kDouble, points[r] + i);
      mask = hn::And(mask, hn::And(hn::Ge(u, hn::Set(kDouble, bounds[2 * r])),
                                   hn::Lt(u, hn::Set(kDouble, bounds[2 * r + 1]))));
    }
    return mask;
  }

  // Adds unit_weight * multiples to the sums of the vector of points that starts at column i.
  HWY_INLINE void add_weights(MatrixView<const double> points, std::size_t i,
                              hn::Vec<decltype(kDouble)> multiples, std::int64_t unit_weight) const {
    double lanes[kDoubleLanes];
    hn::StoreU(multiples, kDouble, lanes);
    const double* sum_indices = points[get_dimension()] + i;
    for (std::size_t k = 0; k < std::min(kDoubleLanes, points.column_count - i); ++k)
      sums[static_cast<std::int64_t>(sum_indices[k])] += unit_weight * static_cast<std::int64_t>(lanes[k]);
  }

  // Returns the points inside the union bounds of `node` but outside its intersection bounds. Points in the
  // intersection receive the node's total weight immediately, which bounds the cost of many duplicates.
  MatrixView<const double> filter_points(MatrixView<const double> points, std::size_t node, int level) const {
    const double *union_box = &tree.union_bounds[node * tree.get_bound_count()],
                 *intersection_box = &tree.intersection_bounds[node * tree.get_bound_count()];
    bool has_intersection = level < tree.depth;
    for (int r = 0; r < get_dimension(); ++r)
      has_intersection = has_intersection && intersection_box[2 * r] < intersection_box[2 * r + 1];
    level_buffers[level].reshape(points.row_count, points.column_count);
    MatrixView<double> remaining_points = level_buffers[level].get_view().slice_columns(0, 0);
    for (std::size_t i = 0; i < points.column_count; i += kDoubleLanes) {
      auto mask = test_containment(points, i, union_box);
      if (i + kDoubleLanes > points.column_count)
        mask = hn::And(mask, hn::FirstN(kDouble, points.column_count - i));
      if (has_intersection) {
        const auto in_intersection = test_containment(points, i, intersection_box);
        add_weights(points, i, hn::IfThenElseZero(in_intersection, hn::Set(kDouble, 1.0)),
                    tree.total_weights[node]);
        mask = hn::AndNot(in_intersection, mask);
      }
      std::uint8_t mask_bits[8];
      hn::StoreMaskBits(kDouble, mask, mask_bits);
      const auto compress_indices = hn::SetTableIndices(kDouble, kCompressIndices[mask_bits[0]].data());
      const int row_count = get_dimension() + 1;
#pragma GCC unroll 5
      for (int r = 0; r < row_count; ++r) {
        hn::StoreU(hn::TableLookupLanes(hn::LoadU(kDouble, points[r] + i), compress_indices), kDouble,
                   remaining_points[r] + remaining_points.column_count);
      }
      remaining_points.column_count += hn::CountTrue(kDouble, mask);
    }
    return remaining_points;
  }

  void visit_node(MatrixView<const double> points, std::size_t node, int level) const {
    points = filter_points(points, node, level);
    if (points.column_count == 0) return;
    if (level < tree.depth) {
      for (const std::size_t child : {2 * node, 2 * node + 1}) visit_node(points, child, level + 1);
      return;
    }
    const std::size_t record_size = 2 * get_dimension() + 1;
    const double* begin = tree.boxes.data() + tree.get_first_box_index(node, level) * record_size;
    const double* end = tree.boxes.data() + tree.get_first_box_index(node + 1, level) * record_size;
    for (std::size_t i = 0; i < points.column_count; i += kDoubleLanes) {
      auto total_weight = hn::Zero(kDouble);  // The sum of a leaf's weights is below 2^53, so it is exact.
      for (const double* box = begin; box != end; box += record_size)
        total_weight = hn::Add(total_weight, hn::IfThenElseZero(test_containment(points, i, box),
                                                                hn::Set(kDouble, box[record_size - 1])));
      add_weights(points, i, total_weight, 1);
    }
  }
};

void AccumulateContainingWeights(const BoundingVolumeHierarchy& tree, MatrixView<const double> points,
                                 std::int64_t* sums, PaddedMatrix<double>* level_buffers) {
  switch (tree.dimension) {
    case 2:
      return BatchTraversal<2>{tree, sums, level_buffers}.visit_node(points, 1, 0);
    case 3:
      return BatchTraversal<3>{tree, sums, level_buffers}.visit_node(points, 1, 0);
    case 4:
      return BatchTraversal<4>{tree, sums, level_buffers}.visit_node(points, 1, 0);
    default:
      return BatchTraversal<0>{tree, sums, level_buffers}.visit_node(points, 1, 0);
  }
}

}  // namespace jaunt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt {

HWY_EXPORT(AccumulateContainingWeights);

void BoundingVolumeHierarchy::accumulate_containing_weights(MatrixView<const double> points,
                                                            std::int64_t* sums) const {
  thread_local std::vector<PaddedMatrix<double>> level_buffers(32);
  if (box_count > 0)
    HWY_DYNAMIC_DISPATCH(AccumulateContainingWeights)(*this, points, sums, level_buffers.data());
}

}  // namespace jaunt
#endif
