#include "proposal/kde/spatial_partition.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace jaunt {
namespace {

// Every rank receives the whole sample. At these sizes, a rank's point count has a relative error of at most
// 25%.
constexpr std::size_t kSamplePointsPerRank = 16, kMinSamplePointCount = 512;

/// A point is on the lower side if (its label, its coordinate on `axis`) is lexicographically below
/// `threshold`.
struct SpatialSplit {
  int axis = 0;
  std::pair<float, float> threshold{};
};

/// A sample point is its label, and then its coordinates.
using SamplePoints = std::span<const float*>;

int find_widest_sample_axis(SamplePoints sample, float label, int dimension) {
  int widest_axis = 0;
  float max_extent = 0;
  for (int axis = 0; axis < dimension; ++axis) {
    float lowest = 3e38F, highest = -3e38F;
    for (const float* point : sample) {
      if (point[0] != label) continue;
      lowest = std::min(lowest, point[1 + axis]);
      highest = std::max(highest, point[1 + axis]);
    }
    if (highest - lowest > max_extent) widest_axis = axis;
    max_extent = std::max(max_extent, highest - lowest);
  }
  return widest_axis;
}

/// Stores the split of the ranks [first_rank, end_rank) at the index of the first rank of its upper side.
void build_splits(SamplePoints sample, int dimension, int first_rank, int end_rank,
                  std::vector<SpatialSplit>& splits) {
  if (end_rank - first_rank < 2 || sample.empty()) return;
  const int middle_rank = std::midpoint(first_rank, end_rank);
  const std::size_t lower_count = sample.size() * (middle_rank - first_rank) / (end_rank - first_rank);
  const auto middle = sample.begin() + static_cast<std::ptrdiff_t>(lower_count);
  std::ranges::nth_element(sample, middle, {}, [](const float* point) { return point[0]; });
  const int axis = find_widest_sample_axis(sample, (*middle)[0], dimension);
  const auto get_key = [axis](const float* point) { return std::pair(point[0], point[1 + axis]); };
  std::ranges::nth_element(sample, middle, {}, get_key);
  splits[middle_rank] = {axis, get_key(*middle)};
  build_splits(sample.first(lower_count), dimension, first_rank, middle_rank, splits);
  build_splits(sample.subspan(lower_count), dimension, middle_rank, end_rank, splits);
}

}  // namespace

std::vector<int> partition_points_spatially(const Communicator& communicator, const Partition& partition,
                                            MatrixView<const double> points, std::span<const int> labels) {
  const int rank_count = communicator.get_rank_count();
  const std::size_t stride = std::max<std::size_t>(
      partition.get_total_count() / std::max(kSamplePointsPerRank * rank_count, kMinSamplePointCount), 1);
  std::vector<float> sample_values;
  for (std::size_t i = (stride - partition.get_first_index() % stride) % stride; i < points.column_count;
       i += stride) {
    sample_values.push_back(static_cast<float>(labels[i]));
    for (int r = 0; r < points.row_count; ++r) sample_values.push_back(static_cast<float>(points[r][i]));
  }
  sample_values = communicator.all_gather(sample_values);
  std::vector<const float*> sample;
  for (std::size_t offset = 0; offset < sample_values.size(); offset += 1 + points.row_count)
    sample.push_back(&sample_values[offset]);
  std::vector<SpatialSplit> splits(rank_count);
  build_splits(sample, points.row_count, 0, rank_count, splits);

  std::vector<int> ranks(points.column_count);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    for (int end_rank = rank_count; end_rank - ranks[i] > 1;) {
      const int middle_rank = std::midpoint(ranks[i], end_rank);
      const auto& [axis, threshold] = splits[middle_rank];
      const std::pair key(static_cast<float>(labels[i]), static_cast<float>(points[axis][i]));
      (key < threshold ? end_rank : ranks[i]) = middle_rank;
    }
  }
  return ranks;
}

}  // namespace jaunt
