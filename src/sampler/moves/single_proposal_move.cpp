#include "sampler/moves/single_proposal_move.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <vector>

#include "sampler/state/proposal_density.hpp"
#include "target/batch_scheduler.hpp"

namespace jaunt {
namespace {

// Limits the memory of a batch. With more walkers per rank, uneven calls average out.
constexpr std::int64_t kMaxBatchedWalkersPerRank = 1 << 16;

}  // namespace

std::int64_t SingleProposalMove::run_sweep(Ensemble& ensemble, const Sweep& sweep) {
  const EvaluationContext& context = target_.context;
  if (!context.get_scheduler().may_calls_be_slow()) return run_sweep_by_tiles(ensemble, sweep);
  // The partition does not count transient walkers.
  std::array walker_counts{static_cast<std::int64_t>(ensemble.get_half(0).get_point_count()),
                           static_cast<std::int64_t>(ensemble.get_half(1).get_point_count())};
  context.communicator.all_reduce_sum(walker_counts);
  const std::int64_t total_count = walker_counts[0] + walker_counts[1];
  if (total_count > kMaxBatchedWalkersPerRank * context.communicator.get_rank_count())
    return TileMove::run_sweep(ensemble, sweep);

  std::int64_t accepted_count = 0;
  if (depends_on_complementary_half()) {
    for (const int h : {0, 1})
      accepted_count += move_halves_in_one_batch(ensemble, std::array{h}, walker_counts[h], sweep);
  } else {
    accepted_count = move_halves_in_one_batch(ensemble, std::array{0, 1}, total_count, sweep);
  }
  finish_sweep(ensemble, accepted_count);
  return accepted_count;
}

// A forecast from a pilot run on one core must count the batches that many cores would get.
std::int64_t SingleProposalMove::run_sweep_by_tiles(Ensemble& ensemble, const Sweep& sweep) {
  const std::size_t walker_count = ensemble.get_partition().get_walker_count();
  if (walker_count == 0 || depends_on_complementary_half() ||
      target_.context.model.likelihood->is_vectorized())
    return TileMove::run_sweep(ensemble, sweep);
  std::int64_t accepted_count = 0;
  target_.context.get_scheduler().count_as_one_batch(
      walker_count, [&] { accepted_count = TileMove::run_sweep(ensemble, sweep); });
  return accepted_count;
}

std::int64_t SingleProposalMove::move_tile(const Tile& tile, WalkerView proposals, const Sweep& sweep) const {
  propose_points(tile, proposals.get_z(), sweep);
  target_.evaluate_points(proposals);
  return finish_tile(tile, proposals, sweep);
}

std::int64_t SingleProposalMove::finish_tile(const Tile& tile, WalkerView proposals,
                                             const Sweep& sweep) const {
  evaluate_proposal_density(mixture_, mixture_weights_, proposals);
  std::copy_n(tile.walkers.get_may_be_duplicate_flags(), proposals.get_point_count(),
              proposals.get_may_be_duplicate_flags());
  return accept_proposals(tile, proposals, sweep);
}

std::int64_t SingleProposalMove::move_halves_in_one_batch(Ensemble& ensemble,
                                                          std::span<const int> half_indices,
                                                          std::size_t global_walker_count,
                                                          const Sweep& sweep) {
  const EvaluationContext& context = target_.context;
  std::array<std::size_t, 2> first_columns{};
  std::size_t column_count = 0;
  for (const int h : half_indices) {
    prepare_half(ensemble, h, sweep);
    first_columns[h] = column_count;
    column_count += ensemble.get_half(h).get_point_count();
  }
  PaddedMatrix<double> storage;
  const WalkerView batch = WalkerView::allocate_view(storage, context.get_space(), column_count);
  // SIMD routines write padding columns, so a tile works in a scratch buffer instead of its columns of
  // `batch`.
  const auto for_each_batch_tile = [&](const auto& callback) {
    for (const int h : half_indices) {
      ensemble.for_each_tile(h, [&](const Tile& tile) {
        thread_local PaddedMatrix<double> scratch;
        callback(tile, first_columns[h] + tile.offset,
                 WalkerView::allocate_view(scratch, context.get_space(), tile.walkers.get_point_count()));
      });
    }
  };

  std::vector<std::size_t> global_indices(column_count);
  for_each_batch_tile([&](const Tile& tile, std::size_t first_column, WalkerView proposals) {
    propose_points(tile, proposals.get_z(), sweep);
    context.get_space().to_model_space(target_.parameterization, proposals.get_z(), proposals.get_x(),
                                       proposals.get_log_prior());
    copy_rows(proposals.matrix, batch.matrix.slice_columns(first_column, proposals.get_point_count()));
    std::ranges::iota(std::span(global_indices).subspan(first_column, proposals.get_point_count()),
                      tile.first_index);
  });
  context.get_scheduler().evaluate_batch(
      {batch, global_walker_count, [&](std::size_t column) { return global_indices[column]; }},
      batch.get_log_likelihood(), nullptr, context.model.on_error);
  std::atomic<std::int64_t> accepted_count = 0;
  for_each_batch_tile([&](const Tile& tile, std::size_t first_column, WalkerView proposals) {
    copy_rows(batch.matrix.slice_columns(first_column, proposals.get_point_count()), proposals.matrix);
    target_.update_log_densities(proposals);
    accepted_count += finish_tile(tile, proposals, sweep);
  });
  return accepted_count;
}

}  // namespace jaunt
