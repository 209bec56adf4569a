#include "sdp/embedding/kmeans.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/numbers.hpp"
#include "parallel/threads.hpp"
#include "sdp/linalg/dense_products.hpp"
#include "sdp/linalg/matrix_kernels.hpp"

namespace jaunt {
namespace {

constexpr double kFixedPointScale = 0x1p30;

/// A row-major view of points, with `dimension` coordinates each.
struct KMeansPointView {
  std::span<const float> values;
  std::size_t dimension;

  std::size_t size() const { return values.size() / dimension; }
  std::span<const float> operator[](std::size_t i) const { return values.subspan(i * dimension, dimension); }

  RowMajorMatrix<float> make_transpose() const {
    RowMajorMatrix<float> result(dimension, pad_to_lanes(size()));
    for (std::size_t i = 0; i < values.size(); ++i) result[i % dimension][i / dimension] = values[i];
    return result;
  }
};

double compute_squared_distance(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F, std::plus(),
                               [](float x, float y) { return (x - y) * (x - y); });
}

std::vector<std::int32_t> find_nearest_centers(const KMeansPointView& points,
                                               const KMeansPointView& centers) {
  constexpr std::size_t kBatchSize = 512;
  const RowMajorMatrix<float> matrix = centers.make_transpose();
  std::vector<float> half_squared_norms(centers.size());
  for (std::size_t i = 0; i < centers.values.size(); ++i)
    half_squared_norms[i / centers.dimension] += centers.values[i] * centers.values[i] / 2;
  std::vector<std::int32_t> labels(points.size());
  parallel_for((labels.size() + kBatchSize - 1) / kBatchSize, [&](std::size_t batch_index) {
    RowMajorMatrix<float> products(1, matrix.get_column_count());
    float* scores = products[0];
    for (std::size_t i = batch_index * kBatchSize;
         i < std::min(labels.size(), (batch_index + 1) * kBatchSize); ++i) {
      kernels::multiply_row(points[i], matrix, scores);
      std::transform(scores, scores + half_squared_norms.size(), half_squared_norms.begin(), scores,
                     std::minus());
      labels[i] =
          static_cast<std::int32_t>(std::max_element(scores, scores + half_squared_norms.size()) - scores);
    }
  });
  return labels;
}

// One iteration of Lloyd's algorithm. Returns the cluster sizes. The sums are integers, so they do not depend
// on the rank count.
std::vector<std::int64_t> update_centers(const KMeansPointView& points, std::vector<float>& centers,
                                         const Communicator& communicator) {
  const std::size_t dimension = points.dimension;
  const auto labels = find_nearest_centers(points, {centers, dimension});
  std::vector<std::int64_t> sums(centers.size()), cluster_sizes(centers.size() / dimension);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    ++cluster_sizes[labels[i]];
    std::int64_t* sum = &sums[labels[i] * dimension];
    for (const float value : points[i])
      *sum++ += static_cast<std::int32_t>(value * static_cast<float>(kFixedPointScale));
  }
  communicator.all_reduce_sum(sums);
  communicator.all_reduce_sum(cluster_sizes);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (cluster_sizes[i / dimension] > 0)
      centers[i] = static_cast<float>(static_cast<double>(sums[i]) / kFixedPointScale /
                                      static_cast<double>(cluster_sizes[i / dimension]));
  }
  return cluster_sizes;
}

// Arthur and Vassilvitskii's k-means++, for unit vectors.
std::vector<float> select_initial_centers(const KMeansPointView& points, std::size_t cluster_count,
                                          RandomStream random) {
  const RowMajorMatrix<float> matrix = points.make_transpose();
  RowMajorMatrix<float> products(1, matrix.get_column_count());
  std::vector<float> centers, squared_distances(points.size(), 4);
  std::vector<double> cumulative_squared_distances(points.size());
  for (std::size_t c = 0; c < cluster_count; ++c) {
    std::inclusive_scan(squared_distances.begin(), squared_distances.end(),
                        cumulative_squared_distances.begin(), std::plus(), 0.0);
    const auto selected_point =
        points[std::ranges::lower_bound(cumulative_squared_distances,
                                        random.draw_uniform() * cumulative_squared_distances.back()) -
               cumulative_squared_distances.begin()];
    centers.insert(centers.end(), selected_point.begin(), selected_point.end());
    kernels::multiply_row(selected_point, matrix, products[0]);
    for (std::size_t i = 0; i < squared_distances.size(); ++i)
      squared_distances[i] = std::clamp(2 - 2 * products[0][i], 0.0F, squared_distances[i]);
  }
  return centers;
}

// Ward's method: repeatedly merges the pair of clusters with the minimum cost. A merge never lowers the
// minimum cost of another cluster, so only the clusters whose partner was merged need a new search.
std::vector<float> merge_centers(std::vector<float> centers, std::vector<std::int64_t> cluster_sizes,
                                 std::size_t cluster_count) {
  const KMeansPointView points{centers, centers.size() / cluster_sizes.size()};
  auto active_clusters = std::ranges::to<std::vector>(std::views::iota(0UZ, cluster_sizes.size()));
  std::vector<std::size_t> merge_partners(cluster_sizes.size());
  std::vector<double> merge_costs(cluster_sizes.size());
  const auto compute_size_fraction = [&](std::size_t a, std::size_t b) {
    return static_cast<double>(cluster_sizes[b]) /
           static_cast<double>(std::max<std::int64_t>(cluster_sizes[a] + cluster_sizes[b], 1));
  };
  const auto find_partner = [&](std::size_t a) {
    merge_costs[a] = kInfinity;
    for (const std::size_t b : active_clusters) {
      const double cost = static_cast<double>(cluster_sizes[a]) * compute_size_fraction(a, b) *
                          compute_squared_distance(points[a], points[b]);
      if (b != a && cost < merge_costs[a]) std::tie(merge_costs[a], merge_partners[a]) = std::pair(cost, b);
    }
  };
  std::ranges::for_each(active_clusters, find_partner);
  while (active_clusters.size() > cluster_count) {
    const std::size_t target_cluster =
        *std::ranges::min_element(active_clusters, {}, [&](std::size_t a) { return merge_costs[a]; });
    const std::size_t source_cluster = merge_partners[target_cluster];
    for (std::size_t c = 0; c < points.dimension; ++c) {
      centers[target_cluster * points.dimension + c] +=
          static_cast<float>(compute_size_fraction(target_cluster, source_cluster)) *
          (points[source_cluster][c] - points[target_cluster][c]);
    }
    cluster_sizes[target_cluster] += cluster_sizes[source_cluster];
    std::erase(active_clusters, source_cluster);
    for (const std::size_t a : active_clusters) {
      if (merge_partners[a] == source_cluster || merge_partners[a] == target_cluster) find_partner(a);
    }
  }
  std::vector<float> merged_centers;
  for (const std::size_t a : active_clusters)
    merged_centers.insert(merged_centers.end(), points[a].begin(), points[a].end());
  return merged_centers;
}

}  // namespace

KMeans::KMeans(const DistributedSparseMatrix& a, const RowMajorMatrix<float>& points,
               std::size_t cluster_count, const RandomKey& key)
    : a_(a), points_(scale_matrix(a, points, 1)), cluster_count_(cluster_count), key_(key) {
  a.for_each_tile([&](RowRange tile) { kernels::normalize_rows(tile, points_); });
}

bool KMeans::is_finished() const { return mean_squared_shift_ < 1e-4 || step_count_ >= 50; }

// With hundreds of clusters, k-means++ misses some and Lloyd's algorithm does not recover them. So every rank
// fits about 2 * cluster_count_ centers to the same sample of rows, and merges them.
void KMeans::initialize_centers() {
  const std::size_t dimension = points_.get_column_count();
  const std::size_t sample_size =
      std::min(a_.get_global_row_count(), std::max<std::size_t>(4000, 30 * cluster_count_));
  std::vector<float> sample;
  for (std::size_t s = 0; s < sample_size; ++s) {
    const std::size_t stratum_begin = s * a_.get_global_row_count() / sample_size,
                      stratum_end = (s + 1) * a_.get_global_row_count() / sample_size;
    const std::size_t row = stratum_begin +
                            RandomStream(key_["sample"], s).draw_index(stratum_end - stratum_begin) -
                            a_.get_first_row();
    if (row < a_.get_local_row_count()) sample.insert(sample.end(), points_[row], points_[row + 1]);
  }
  sample = a_.get_communicator().all_gather(sample);
  std::vector<float> centers = select_initial_centers(
      {sample, dimension}, std::min(sample_size, 2 * cluster_count_ + 8), RandomStream(key_["centres"]));
  std::vector<std::int64_t> cluster_sizes;
  for (int pass = 0; pass < 3; ++pass)
    cluster_sizes = update_centers({sample, dimension}, centers, Communicator::get_self());
  centers_ = merge_centers(std::move(centers), std::move(cluster_sizes), cluster_count_);
}

void KMeans::step() {
  if (step_count_++ == 0) return initialize_centers();
  const std::size_t dimension = points_.get_column_count();
  const std::vector<float> previous_centers = centers_;
  const auto cluster_sizes = update_centers({{points_[0], points_[a_.get_local_row_count()]}, dimension},
                                            centers_, a_.get_communicator());
  mean_squared_shift_ = 0;
  for (std::size_t c = 0; c < cluster_count_; ++c) {
    mean_squared_shift_ += static_cast<double>(cluster_sizes[c]) /
                           static_cast<double>(a_.get_global_row_count()) *
                           compute_squared_distance(KMeansPointView{previous_centers, dimension}[c],
                                                    KMeansPointView{centers_, dimension}[c]);
  }
}

std::vector<std::int32_t> KMeans::compute_labels() const {
  return find_nearest_centers({{points_[0], points_[a_.get_local_row_count()]}, points_.get_column_count()},
                              {centers_, points_.get_column_count()});
}

void KMeans::serialize(Archive& archive) {
  archive("centres", centers_);
  archive("shift", mean_squared_shift_);
  archive("steps", step_count_);
}

}  // namespace jaunt
