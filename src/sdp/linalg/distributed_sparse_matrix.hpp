#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/archive.hpp"
#include "core/random.hpp"
#include "parallel/halo_exchange.hpp"
#include "parallel/partition.hpp"
#include "parallel/reproducible_sum.hpp"
#include "parallel/root_transfer.hpp"
#include "sdp/linalg/graph.hpp"
#include "sdp/linalg/row_major_matrix.hpp"
#include "sdp/linalg/row_ordering.hpp"

namespace jaunt {

/// A half-open range [begin, end) of local rows: a tile, or the rows of one color in one tile. The ranges do
/// not depend on the rank or thread count.
struct RowRange {
  std::size_t begin, end;
};

/// This rank's rows of a sparse matrix, in CSR format. Row i has the entries [row_offsets[i], row_offsets[i +
/// 1]). Those before upper_offsets[i] are in the lower triangle: their columns have a lower color index.
struct CsrMatrix {
  /// `column_indices` is padded with this many zeros, for prefetching.
  static constexpr std::size_t kPrefetchDistance = 24;
  HugePageVector<std::uint32_t> row_offsets, upper_offsets;
  /// Row indices into a RowMajorMatrix: local rows, followed by halo rows.
  HugePageVector<std::int32_t> column_indices;
  HugePageVector<double> weights;
  HugePageVector<float> float_weights;  ///< `weights` in single precision; empty if all weights are 1.

  std::size_t get_row_count() const { return upper_offsets.size(); }
  bool is_unweighted() const { return float_weights.empty(); }
  std::span<const double> get_row_weights(std::size_t row) const {
    return {weights.data() + row_offsets[row], weights.data() + row_offsets[row + 1]};
  }
  /// True if `row` has color 0. With greedy coloring, every other row has a neighbor of color 0, and hence a
  /// lower-triangle entry.
  bool has_first_color(std::size_t row) const { return upper_offsets[row] == row_offsets[row]; }
};

/// A symmetric sparse matrix A with a zero diagonal, distributed by rows over the ranks.
///
/// A pass over the matrix runs in stages, each within one color. Before a stage, the remote rows that it
/// reads are fetched into the halo of the dense operand, which the next stage reuses. So every row reads
/// current values, and a rank stores few remote rows even if the graph has no good partition.
class DistributedSparseMatrix {
 public:
  enum class Direction { forward, backward };

  /// The root sends each rank its rows, so the other ranks may pass an empty `graph` and `ordering`.
  /// Collective.
  DistributedSparseMatrix(const Graph& graph, RowOrdering ordering, const Communicator& communicator);

  const Communicator& get_communicator() const { return communicator_; }
  std::size_t get_global_row_count() const { return partition_.get_total_count(); }
  std::size_t get_first_row() const { return partition_.get_first_index(); }
  std::size_t get_local_row_count() const { return partition_.get_local_count(); }
  std::size_t get_tile_size() const { return partition_.get_grain_size(); }
  std::size_t get_tile_count() const {
    return (get_local_row_count() + partition_.get_grain_size() - 1) / partition_.get_grain_size();
  }
  std::size_t get_tile_index(RowRange range) const { return range.begin / partition_.get_grain_size(); }
  std::size_t get_local_entry_count() const { return local_matrix_.weights.size(); }
  std::size_t get_global_entry_count() const { return global_entry_count_; }
  std::size_t get_max_row_length() const { return max_row_length_; }
  double get_mean_bfs_queue_length() const { return mean_bfs_queue_length_; }  ///< See RowOrdering.
  std::size_t get_component_count() const { return component_count_; }
  std::int32_t get_color_count() const { return color_count_; }
  const CsrMatrix& get_local_matrix() const { return local_matrix_; }
  /// sum_j |a_ij| for each local row.
  const std::vector<double>& get_abs_row_sums() const { return abs_row_sums_; }
  /// sqrt(sum_j a_ij^2) for each local row.
  std::vector<double> compute_row_norms() const;
  /// The sum of all entries. Collective.
  double compute_total_weight() const;
  /// Maps each global row index to its vertex in the graph. Empty on a rank that passed an empty `ordering`.
  const std::vector<std::int32_t>& get_row_vertices() const { return row_vertices_; }

  /// Returns all rows, with global column indices, on the root or on every rank. Collective.
  CsrMatrix gather_rows(bool should_broadcast) const;

  /// Replaces the weights of the local entries.
  void set_weights(HugePageVector<double> weights);

  /// Returns a zero matrix with the local rows followed by the halo rows.
  template <class T>
  RowMajorMatrix<T> make_dense_matrix(std::size_t column_count) const {
    return RowMajorMatrix<T>(get_local_row_count() + halo_row_count_, column_count);
  }

  /// Returns the matrix of function(element) for each local element of `x`.
  template <class T, class Function>
  auto transform_elements(const RowMajorMatrix<T>& x, const Function& function) const {
    auto result = make_dense_matrix<decltype(function(T()))>(x.get_column_count());
    for_each_tile(
        [&](RowRange tile) { std::transform(x[tile.begin], x[tile.end], result[tile.begin], function); });
    return result;
  }

  /// Returns a matrix of independent standard normal variates that do not depend on the rank or thread count.
  template <class T>
  RowMajorMatrix<T> draw_normal_matrix(std::size_t column_count, const RandomKey& key) const {
    RowMajorMatrix<T> result = make_dense_matrix<T>(column_count);
    for_each_tile([&](RowRange tile) {
      const std::size_t element_count = (tile.end - tile.begin) * column_count,
                        quarter_size = pad_to_lanes(element_count / 4 + 1);
      std::vector<float> numbers(4 * quarter_size);
      fill_normal(key[get_first_row() + tile.begin], 0, {numbers.data(), 4, quarter_size, quarter_size});
      std::copy_n(numbers.begin(), element_count, result[tile.begin]);
    });
    return result;
  }

  /// Calls callback(tile) in parallel for each local tile. No halo is exchanged, so `callback` must not read
  /// neighboring rows.
  void for_each_tile(const std::function<void(RowRange)>& callback) const;

  /// Calls callback(range) in parallel for each RowRange, once its neighboring rows in `x` are up to date.
  /// Collective.
  template <class T, class Callback>
  void for_each_range(RowMajorMatrix<T>& x, const Callback& callback,
                      Direction direction = Direction::forward) const {
    run_stages(reinterpret_cast<std::byte*>(x[0]), x.get_column_count() * sizeof(T), direction,
               [&](std::size_t index) { callback(ranges_[index]); });
  }

  /// Like for_each_range, for a `callback` that returns a std::array of doubles. Returns the elementwise sums
  /// over all ranges and ranks. Collective.
  template <class T, class Callback>
  std::vector<double> reduce_ranges(RowMajorMatrix<T>& x, const Callback& callback,
                                    Direction direction = Direction::forward) const {
    constexpr int kSumCount = std::tuple_size_v<decltype(callback(RowRange{}))>;
    std::vector<double> terms(kSumCount * ranges_.size());
    run_stages(reinterpret_cast<std::byte*>(x[0]), x.get_column_count() * sizeof(T), direction,
               [&](std::size_t index) {
                 const auto sums = callback(ranges_[index]);
                 for (int s = 0; s < kSumCount; ++s) terms[s * ranges_.size() + index] = sums[s];
               });
    return reduce_reproducibly(communicator_, {terms.data(), kSumCount, ranges_.size(), ranges_.size()});
  }

  /// Sums the rows of `partial_sums`, which has one row per local tile, over all ranks. Collective.
  std::vector<double> sum_tiles(const RowMajorMatrix<double>& partial_sums) const;

  /// Gathers `column_count` values per local row on every rank, and indexes them by graph vertex. Collective.
  template <class T>
  std::vector<T> gather_by_vertex(const std::vector<T>& local_values, std::size_t column_count = 1) const {
    const std::vector<T> global_values = gather_on_root(communicator_, local_values);
    std::vector<T> result(vertex_count_ * column_count);
    for (std::size_t row = 0; row * column_count < global_values.size(); ++row) {
      std::copy_n(&global_values[row * column_count], column_count,
                  &result[row_vertices_[row] * column_count]);
    }
    communicator_.broadcast_values(result);
    return result;
  }

  // Save or load a dense matrix, one value per row, or one value per entry, independently of the rank count.
  // Collective.
  template <class T>
  void serialize_matrix(Archive& archive, const std::string& name, RowMajorMatrix<T>& x) const {
    std::size_t column_count = x.get_column_count();
    archive(name + "_width", column_count);
    if (archive.is_loading()) x = column_count > 0 ? make_dense_matrix<T>(column_count) : RowMajorMatrix<T>();
    if (column_count == 0) return;
    archive.serialize_distributed(
        name,
        MatrixView<T>{x[0], 1, get_local_row_count() * column_count, get_local_row_count() * column_count},
        get_first_row() * column_count, get_global_row_count() * column_count);
  }
  void serialize_row_values(Archive& archive, const std::string& name, std::vector<double>& values) const;
  void serialize_entry_values(Archive& archive, const std::string& name, std::vector<double>& values) const;

 private:
  struct Stage {
    std::size_t first_range_index = 0, range_count = 0, entry_count = 0;
    Halo halo;
  };

  void scatter_rows(const Graph& graph, const RowOrdering& ordering);
  void compute_global_counts();
  void plan_stages(const RowOrdering& ordering);
  void localize_columns();
  void run_stages(std::byte* data, std::size_t row_bytes, Direction direction,
                  const std::function<void(std::size_t)>& callback) const;

  Communicator communicator_;
  Partition partition_;
  std::int32_t color_count_ = 1;
  std::size_t component_count_ = 0, vertex_count_ = 0, first_entry_index_ = 0, global_entry_count_ = 0,
              max_row_length_ = 0, halo_row_count_ = 0;
  double mean_bfs_queue_length_ = 0;
  std::vector<std::int32_t> row_vertices_;
  CsrMatrix local_matrix_;
  std::vector<double> abs_row_sums_;
  std::vector<RowRange> ranges_;  ///< Sorted by stage.
  std::vector<Stage> stages_;
  mutable std::vector<std::byte> send_buffer_;
};

}  // namespace jaunt
