#include "sdp/linalg/distributed_sparse_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/profiler.hpp"
#include "parallel/threads.hpp"

namespace jaunt {
namespace {

// Below this entry count, the overhead of a parallel region exceeds its benefit.
constexpr std::size_t kMinParallelEntryCount = 30'000;

template <class T>
void sort_and_deduplicate(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

void add_peer_row(std::vector<Halo::Peer>& peers, int rank) {
  if (peers.empty() || peers.back().rank != rank) peers.push_back({rank, 0});
  ++peers.back().row_count;
}

// Returns the rows of `vertices`, with global column indices and without float_weights. The entry order
// within a row does not depend on the rank count, so neither do the row sums.
CsrMatrix copy_graph_rows(const Graph& graph, const RowOrdering& ordering,
                          std::span<const std::int32_t> vertices, const std::int32_t* vertex_to_row) {
  CsrMatrix rows;
  rows.row_offsets.assign(vertices.size() + 1, 0);
  rows.upper_offsets.resize(vertices.size());
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    rows.row_offsets[i + 1] = rows.row_offsets[i] + ordering.row_lengths[vertices[i]].entry_count;
    rows.upper_offsets[i] = rows.row_offsets[i + 1] - ordering.row_lengths[vertices[i]].upper_entry_count;
  }
  const std::uint32_t entry_count = rows.row_offsets.back();
  rows.weights.resize(entry_count + 1);
  rows.column_indices.resize(entry_count + CsrMatrix::kPrefetchDistance);

  // Entries of excluded vertices are written to a dummy element past the end, which avoids an unpredictable
  // branch.
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    const std::int32_t row_color = ordering.colors[vertices[i]];
    std::uint32_t lower_cursor = rows.row_offsets[i], upper_cursor = rows.upper_offsets[i];
    for (std::size_t e = graph.row_offsets[vertices[i]], entry_end = graph.row_offsets[vertices[i] + 1];
         e < entry_end; ++e) {
      const std::int32_t neighbor = graph.neighbors[e], color = ordering.colors[neighbor];
      const auto is_upper = static_cast<std::uint32_t>(color > row_color);
      const auto is_lower = static_cast<std::uint32_t>(color >= 0) - is_upper;
      const std::uint32_t entry_index = entry_count + (-is_lower & (lower_cursor - entry_count)) +
                                        (-is_upper & (upper_cursor - entry_count));
      rows.column_indices[entry_index] = vertex_to_row[neighbor];
      rows.weights[entry_index] = graph.weights[e];
      lower_cursor += is_lower;
      upper_cursor += is_upper;
    }
  }
  rows.weights.pop_back();
  std::fill(rows.column_indices.begin() + entry_count, rows.column_indices.end(), 0);
  return rows;
}

void for_each_csr_array(CsrMatrix& rows, const auto& callback) {
  callback(rows.row_offsets);
  callback(rows.upper_offsets);
  callback(rows.column_indices);
  callback(rows.weights);
}

void update_float_weights(CsrMatrix& rows) {
  const bool has_unit_weights = std::ranges::all_of(rows.weights, [](double weight) { return weight == 1; });
  rows.float_weights.resize(has_unit_weights ? 0 : rows.weights.size());
  std::copy_n(rows.weights.begin(), rows.float_weights.size(), rows.float_weights.begin());
}

/// The rows of one color in one tile.
struct ColoredRange {
  std::uint32_t begin, end, color;
};

std::vector<ColoredRange> list_colored_ranges(const RowOrdering& ordering) {
  const auto get_color = [&](std::int32_t vertex) { return ordering.colors[vertex]; };
  const std::int32_t* vertices = ordering.vertices.data();
  std::vector<ColoredRange> ranges;
  for (std::uint32_t begin = 0; begin < ordering.vertices.size(); begin = ranges.back().end) {
    const std::size_t tile_end =
        std::min(ordering.vertices.size(), (begin / ordering.tile_size + 1) * ordering.tile_size);
    const std::int32_t color = get_color(vertices[begin]);
    const auto end =
        std::ranges::upper_bound(vertices + begin, vertices + tile_end, color, {}, get_color) - vertices;
    ranges.push_back({begin, static_cast<std::uint32_t>(end), static_cast<std::uint32_t>(color)});
  }
  return ranges;
}

}  // namespace

DistributedSparseMatrix::DistributedSparseMatrix(const Graph& graph, RowOrdering ordering,
                                                 const Communicator& communicator)
    : communicator_(communicator) {
  const auto [row_count, tile_size, component_count, vertex_count] =
      broadcast_value(communicator, std::array{ordering.vertices.size(), ordering.tile_size,
                                               ordering.component_count, graph.get_vertex_count()});
  partition_ = Partition(row_count, communicator, tile_size);
  component_count_ = component_count;
  vertex_count_ = vertex_count;
  color_count_ = broadcast_value(communicator, ordering.color_count);
  mean_bfs_queue_length_ = broadcast_value(communicator, ordering.mean_bfs_queue_length);
  scatter_rows(graph, ordering);
  compute_global_counts();
  plan_stages(ordering);
  if (communicator.get_rank_count() > 1) localize_columns();
  set_weights(std::move(local_matrix_.weights));
  row_vertices_ = std::move(ordering.vertices);
}

void DistributedSparseMatrix::compute_global_counts() {
  std::uint32_t max_row_length = 0;
  for (std::size_t i = 0; i < local_matrix_.upper_offsets.size(); ++i)
    max_row_length =
        std::max(max_row_length, local_matrix_.row_offsets[i + 1] - local_matrix_.row_offsets[i]);
  const auto entry_counts = communicator_.all_gather(std::vector{get_local_entry_count()});
  first_entry_index_ =
      std::accumulate(entry_counts.begin(), entry_counts.begin() + communicator_.get_rank(), std::size_t{0});
  global_entry_count_ = std::accumulate(entry_counts.begin(), entry_counts.end(), std::size_t{0});
  max_row_length_ = static_cast<std::size_t>(communicator_.all_reduce_max(max_row_length));
}

// Column indices are global row indices until localize_columns runs.
void DistributedSparseMatrix::scatter_rows(const Graph& graph, const RowOrdering& ordering) {
  if (!communicator_.is_root())
    return for_each_csr_array(local_matrix_, [&](auto& values) { receive_values(communicator_, 0, values); });
  HugePageVector<std::int32_t> vertex_to_row(graph.get_vertex_count(), 0);
  for (std::size_t row = 0; row < get_global_row_count(); ++row)
    vertex_to_row[ordering.vertices[row]] = static_cast<std::int32_t>(row);
  const auto copy_rows_of_rank = [&](int rank) {
    const std::size_t begin = partition_.get_first_index(rank), end = partition_.get_first_index(rank + 1);
    return copy_graph_rows(graph, ordering, std::span(ordering.vertices).subspan(begin, end - begin),
                           vertex_to_row.data());
  };
  for (int rank = 1; rank < communicator_.get_rank_count(); ++rank) {
    CsrMatrix rows = copy_rows_of_rank(rank);
    for_each_csr_array(rows, [&](const auto& values) { send_values(communicator_, rank, values); });
  }
  local_matrix_ = copy_rows_of_rank(0);
}

CsrMatrix DistributedSparseMatrix::gather_rows(bool should_broadcast) const {
  CsrMatrix rows = local_matrix_;
  rows.column_indices.resize(get_local_entry_count());
  RowMajorMatrix<std::int32_t> global_indices = make_dense_matrix<std::int32_t>(1);
  std::iota(global_indices[0], global_indices[get_local_row_count()], get_first_row());
  for_each_range(global_indices, [&](RowRange range) {
    for (auto e = rows.row_offsets[range.begin]; e < rows.row_offsets[range.end]; ++e)
      rows.column_indices[e] = *global_indices[rows.column_indices[e]];
  });
  if (!communicator_.is_root()) rows.row_offsets.erase(rows.row_offsets.begin());
  for (auto* offsets : {&rows.row_offsets, &rows.upper_offsets}) {
    for (std::uint32_t& offset : *offsets) offset += static_cast<std::uint32_t>(first_entry_index_);
  }
  rows.float_weights = {};
  for_each_csr_array(rows, [&](auto& values) {
    values = gather_on_root(communicator_, std::move(values));
    if (should_broadcast) communicator_.broadcast_values(values);
  });
  rows.column_indices.insert(rows.column_indices.end(), CsrMatrix::kPrefetchDistance, 0);
  update_float_weights(rows);
  return rows;
}

// With several ranks, each color is split into slices of each rank's tiles, which bounds the halo size. A is
// symmetric, so the local rows determine which of them every other rank reads, and in which stage.
void DistributedSparseMatrix::plan_stages(const RowOrdering& ordering) {
  const std::size_t slice_count =
      communicator_.get_rank_count() == 1
          ? 1
          : std::clamp<std::size_t>(
                get_global_row_count() / get_tile_size() / communicator_.get_rank_count() / 8, 1, 8);
  std::vector<ColoredRange> colored_ranges;
  if (communicator_.is_root()) colored_ranges = list_colored_ranges(ordering);
  communicator_.broadcast_values(colored_ranges);
  const auto get_stage_index = [&](const ColoredRange& range) {
    const int owner = partition_.get_owner_rank(range.begin);
    const std::size_t owner_first_row = partition_.get_first_index(owner),
                      tile_first_row = range.begin / get_tile_size() * get_tile_size();
    return range.color * slice_count + (tile_first_row - owner_first_row) * slice_count /
                                           (partition_.get_first_index(owner + 1) - owner_first_row);
  };
  stages_.resize(color_count_ * slice_count);

  std::vector<std::vector<RowRange>> stage_ranges(stages_.size());
  for (const ColoredRange& range : colored_ranges) {
    if (range.begin - get_first_row() < get_local_row_count())
      stage_ranges[get_stage_index(range)].push_back(
          {range.begin - get_first_row(), range.end - get_first_row()});
  }
  for (std::size_t s = 0; s < stages_.size(); ++s) {
    stages_[s].first_range_index = ranges_.size();
    stages_[s].range_count = stage_ranges[s].size();
    for (const RowRange& range : stage_ranges[s])
      stages_[s].entry_count += local_matrix_.row_offsets[range.end] - local_matrix_.row_offsets[range.begin];
    ranges_.insert(ranges_.end(), stage_ranges[s].begin(), stage_ranges[s].end());
  }
  if (communicator_.get_rank_count() == 1) return;

  std::vector<std::vector<std::pair<int, std::int32_t>>> rows_to_send(stages_.size());
  for (std::size_t row = 0; row < get_local_row_count(); ++row) {
    for (auto e = local_matrix_.row_offsets[row]; e < local_matrix_.row_offsets[row + 1]; ++e) {
      const std::size_t reader_row = local_matrix_.column_indices[e];
      if (reader_row - get_first_row() < get_local_row_count()) continue;
      const ColoredRange& reader_range =
          *std::ranges::upper_bound(colored_ranges, reader_row, {}, &ColoredRange::end);
      rows_to_send[get_stage_index(reader_range)].emplace_back(partition_.get_owner_rank(reader_row), row);
    }
  }
  for (std::size_t s = 0; s < stages_.size(); ++s) {
    sort_and_deduplicate(rows_to_send[s]);
    for (const auto& [rank, row] : rows_to_send[s]) {
      add_peer_row(stages_[s].halo.targets, rank);
      stages_[s].halo.send_row_indices.push_back(row);
    }
  }
}

void DistributedSparseMatrix::localize_columns() {
  const std::size_t first_row = get_first_row(), row_count = get_local_row_count();
  for (Stage& stage : stages_) {
    const auto for_each_column = [&](const auto& callback) {
      for (const RowRange& range : std::span(ranges_).subspan(stage.first_range_index, stage.range_count)) {
        for (auto e = local_matrix_.row_offsets[range.begin]; e < local_matrix_.row_offsets[range.end]; ++e)
          callback(local_matrix_.column_indices[e]);
      }
    };
    std::vector<std::int32_t> remote_rows;
    for_each_column([&](std::int32_t column) {
      if (column - first_row >= row_count) remote_rows.push_back(column);
    });
    sort_and_deduplicate(remote_rows);
    for (const std::int32_t row : remote_rows)
      add_peer_row(stage.halo.sources, partition_.get_owner_rank(row));
    for_each_column([&](std::int32_t& column) {
      column = static_cast<std::int32_t>(
          column - first_row < row_count
              ? column - first_row
              : row_count + (std::ranges::lower_bound(remote_rows, column) - remote_rows.begin()));
    });
    halo_row_count_ = std::max(halo_row_count_, remote_rows.size());
  }
}

void DistributedSparseMatrix::set_weights(HugePageVector<double> weights) {
  local_matrix_.weights = std::move(weights);
  update_float_weights(local_matrix_);
  abs_row_sums_.resize(get_local_row_count());
  for (std::size_t row = 0; row < abs_row_sums_.size(); ++row) {
    const auto row_weights = local_matrix_.get_row_weights(row);
    abs_row_sums_[row] = local_matrix_.is_unweighted()
                             ? static_cast<double>(row_weights.size())
                             : std::transform_reduce(row_weights.begin(), row_weights.end(), 0.0, std::plus(),
                                                     [](double weight) { return std::abs(weight); });
  }
}

std::vector<double> DistributedSparseMatrix::compute_row_norms() const {
  std::vector<double> norms(get_local_row_count());
  for (std::size_t i = 0; i < norms.size(); ++i) {
    const auto row_weights = local_matrix_.get_row_weights(i);
    norms[i] =
        std::sqrt(std::inner_product(row_weights.begin(), row_weights.end(), row_weights.begin(), 0.0));
  }
  return norms;
}

double DistributedSparseMatrix::compute_total_weight() const {
  std::vector<double> sums = abs_row_sums_;
  for (std::size_t i = 0; i < sums.size() && !local_matrix_.is_unweighted(); ++i)
    sums[i] = std::reduce(local_matrix_.get_row_weights(i).begin(), local_matrix_.get_row_weights(i).end());
  return sum_reproducibly(communicator_, sums);
}

void DistributedSparseMatrix::for_each_tile(const std::function<void(RowRange)>& callback) const {
  const std::size_t tile_size = partition_.get_grain_size(), row_count = get_local_row_count();
  parallel_for(
      get_tile_count(),
      [&](std::size_t t) { callback({t * tile_size, std::min(row_count, (t + 1) * tile_size)}); },
      get_local_entry_count() < kMinParallelEntryCount ? 1 : get_thread_count());
}

std::vector<double> DistributedSparseMatrix::sum_tiles(const RowMajorMatrix<double>& partial_sums) const {
  const std::size_t tile_count = get_tile_count(), sum_count = partial_sums.get_column_count();
  std::vector<double> terms(sum_count * tile_count);
  for (std::size_t tile = 0; tile < tile_count; ++tile) {
    for (std::size_t s = 0; s < sum_count; ++s) terms[s * tile_count + tile] = partial_sums[tile][s];
  }
  return reduce_reproducibly(communicator_,
                             {terms.data(), static_cast<int>(sum_count), tile_count, tile_count});
}

void DistributedSparseMatrix::run_stages(std::byte* data, std::size_t row_bytes, Direction direction,
                                         const std::function<void(std::size_t)>& callback) const {
  const ScopedTimer timer(Activity::numerical_kernel);
  std::byte* halo = data + this->get_local_row_count() * row_bytes;
  for (std::size_t s = 0; s < stages_.size(); ++s) {
    const Stage& stage = stages_[direction == Direction::forward ? s : stages_.size() - 1 - s];
    stage.halo.exchange_rows(communicator_, data, halo, row_bytes, send_buffer_);
    parallel_for(
        stage.range_count, [&](std::size_t range_index) { callback(stage.first_range_index + range_index); },
        stage.entry_count < kMinParallelEntryCount ? 1 : get_thread_count());
  }
}

void DistributedSparseMatrix::serialize_row_values(Archive& archive, const std::string& name,
                                                   std::vector<double>& values) const {
  values.resize(get_local_row_count());
  archive.serialize_distributed(
      name, MatrixView<double>{values.data(), 1, get_local_row_count(), get_local_row_count()},
      get_first_row(), get_global_row_count());
}

void DistributedSparseMatrix::serialize_entry_values(Archive& archive, const std::string& name,
                                                     std::vector<double>& values) const {
  values.resize(get_local_entry_count());
  archive.serialize_distributed(
      name, MatrixView<double>{values.data(), 1, get_local_entry_count(), get_local_entry_count()},
      first_entry_index_, global_entry_count_);
}

}  // namespace jaunt
