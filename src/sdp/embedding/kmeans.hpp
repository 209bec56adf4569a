#pragma once

#include <cstdint>
#include <vector>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt {

/// k-means on the normalized rows of a RowMajorMatrix. All member functions except is_finished() are
/// collective.
class KMeans {
 public:
  /// `cluster_count` must be at most the global row count.
  KMeans(const DistributedSparseMatrix& a, const RowMajorMatrix<float>& points, std::size_t cluster_count,
         const RandomKey& key);

  bool is_finished() const;
  /// The first call initializes the centers. Each later call runs one iteration of Lloyd's algorithm.
  void step();
  /// Returns the index of the nearest center for each local row. Requires at least one step().
  std::vector<std::int32_t> compute_labels() const;
  std::int64_t get_step_count() const { return step_count_; }
  void serialize(Archive& archive);

 private:
  void initialize_centers();

  const DistributedSparseMatrix& a_;
  RowMajorMatrix<float> points_;
  std::size_t cluster_count_;
  RandomKey key_;
  std::vector<float> centers_;  // Row-major, with one row per cluster.
  // Squared displacement of the centers in the last step, averaged over the points.
  double mean_squared_shift_ = 1;
  std::int64_t step_count_ = 0;
};

}  // namespace jaunt
