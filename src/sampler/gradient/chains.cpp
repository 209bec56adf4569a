#include "sampler/gradient/chains.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "core/label_partition.hpp"
#include "parallel/partition.hpp"

namespace jaunt {

Chains::Chains(const ParameterSpace& space, std::size_t chain_count)
    : matrix_(ChainView::kBookkeepingRowCount + space.get_dimension() + WalkerView::get_row_count(space),
              chain_count),
      dimension_(space.get_dimension()) {
  reset_indices();
}

ChainView Chains::assign_columns(ChainView source) {
  dimension_ = source.dimension;
  matrix_.reshape(source.matrix.row_count, source.get_chain_count());
  copy_rows(source.matrix, matrix_.get_view());
  return get_view();
}

ChainView Chains::assign_columns(ChainView source, std::span<const std::size_t> columns) {
  dimension_ = source.dimension;
  gather_columns(source.matrix, columns, matrix_);
  return get_view();
}

void Chains::append_columns(ChainView other) {
  if (other.get_chain_count() == 0) return;
  PaddedMatrix<double> concatenated(other.matrix.row_count, get_chain_count() + other.get_chain_count());
  copy_rows(matrix_.get_view(), concatenated.get_view());
  copy_rows(other.matrix, concatenated.get_view().slice_columns(get_chain_count(), other.get_chain_count()));
  matrix_ = std::move(concatenated);
  dimension_ = other.dimension;
}

void Chains::reset_indices() {
  std::iota(get_view().get_indices(), get_view().get_indices() + get_chain_count(), 0.0);
}

void for_each_chain_tile(const EvaluationContext& context, ChainView chains,
                         const std::function<void(ChainView)>& callback) {
  // A tile is a whole SIMD vector wide, unless threads would then be idle.
  const std::size_t min_tile_width = std::bit_floor(
      std::clamp<std::size_t>(chains.get_chain_count() / context.get_thread_count(), 1, kLanes));
  // In many dimensions, only a narrow tile's trajectories stay in the cache.
  constexpr int kMinNarrowTileDimension = 64;
  const std::size_t max_tile_width =
      chains.dimension < kMinNarrowTileDimension || context.model.likelihood->is_vectorized()
          ? chains.get_chain_count()
          : kLanes;
  context.for_each_tile(
      chains.get_chain_count(), min_tile_width, [&](std::size_t first_index, std::size_t chain_count) {
        thread_local Chains scratch;
        for (std::size_t offset = 0; offset < chain_count; offset += max_tile_width) {
          const ChainView tile =
              chains.slice_columns(first_index + offset, std::min(max_tile_width, chain_count - offset));
          callback(scratch.assign_columns(tile));
          copy_rows(scratch.get_view().matrix, tile.matrix);
        }
      });
}

void for_each_replicated_chain_tile(const EvaluationContext& context, ChainView chains,
                                    const std::function<void(ChainView)>& callback) {
  const Partition partition(chains.get_chain_count(), context.communicator);
  const ChainView local = chains.slice_columns(partition.get_first_index(), partition.get_local_count());
  for_each_chain_tile(context, local, callback);
  if (context.communicator.get_rank_count() > 1)
    copy_rows(all_gather_chains(context, local).get_view().matrix, chains.matrix);
}

Chains all_gather_chains(const EvaluationContext& context, ChainView local) {
  const int row_count = local.matrix.row_count;
  std::vector<double> values(row_count * local.get_chain_count());
  for (std::size_t i = 0; i < local.get_chain_count(); ++i)
    copy_column(local.matrix, i, MatrixView<double>{&values[i * row_count], row_count, 1, 1}, 0);
  values = context.communicator.all_gather(values);
  Chains gathered(context.get_space(), values.size() / row_count);
  for (std::size_t i = 0; i < gathered.get_chain_count(); ++i)
    copy_column(MatrixView<double>{&values[i * row_count], row_count, 1, 1}, 0, gathered.get_view().matrix,
                i);
  return gathered;
}

// Each run of consecutive indices is one SIMD fill, and the next run overwrites its padding.
void draw_chain_normals(const RandomKey& key, ChainView chains, PaddedMatrix<float>& normals) {
  normals.reshape(chains.dimension, chains.get_chain_count());
  const double* indices = chains.get_indices();
  for (std::size_t begin = 0, end = 1; begin < chains.get_chain_count(); begin = end++) {
    while (end < chains.get_chain_count() && indices[end] == indices[end - 1] + 1) ++end;
    fill_normal(key, static_cast<std::uint64_t>(indices[begin]),
                normals.get_view().slice_columns(begin, end - begin));
  }
}

void accept_proposals(ChainView proposals, std::span<const std::size_t> accepted,
                      std::span<const std::size_t> columns, ChainView chains) {
  const MatrixView<double> source = proposals.get_state(), destination = chains.get_state();
  for (int r = 0; r < source.row_count; ++r) {
    for (const std::size_t c : accepted) destination[r][columns[c]] = source[r][c];
  }
}

std::vector<std::size_t> find_mode_columns(ChainView chains, std::size_t mode_index) {
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < chains.get_chain_count(); ++i) {
    if (chains.get_mode_index(i) == mode_index) columns.push_back(i);
  }
  return columns;
}

}  // namespace jaunt
