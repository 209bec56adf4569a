#include "sampler/tempering/parallel_tempering.hpp"

#include "sampler/state/tile_kernels.hpp"

namespace jaunt {

void swap_adjacent_levels(TemperatureLevels& levels, std::size_t level_index, const RandomKey& key,
                          LadderCounters& counters) {
  TemperatureLevel &inner_level = levels[level_index], &outer_level = levels[level_index + 1];
  const ParameterSpace& space = inner_level.target->context.get_space();
  inner_level.ensemble.for_each_tile([&](const Tile& tile) {
    const std::size_t walker_count = tile.walkers.get_point_count();
    const WalkerView partners =
        outer_level.ensemble.get_half(tile.half_index).slice_columns(tile.offset, walker_count);
    thread_local std::array<PaddedMatrix<double>, 2> scratch;
    thread_local std::vector<double> scratch_row;
    const WalkerView inner_proposals = WalkerView::allocate_view(scratch[0], space, walker_count);
    const WalkerView outer_proposals = WalkerView::allocate_view(scratch[1], space, walker_count);
    scratch_row.assign(pad_to_lanes(walker_count), 0.0);
    inner_level.propose_transition(outer_level, partners, inner_proposals, scratch_row.data());
    outer_level.propose_transition(inner_level, tile.walkers, outer_proposals, scratch_row.data());
    for (std::size_t i = 0; i < walker_count; ++i)
      scratch_row[i] += outer_proposals.get_log_density()[i] - partners.get_log_density()[i];
    counters.record_transitions(level_index, level_index + 1, walker_count,
                                accept_or_reject(tile, inner_proposals, scratch_row.data(), key));

    for (std::size_t i = 0; i < walker_count; ++i)
      scratch_row[i] = tile.walkers.get_consecutive_rejections()[i] == 0 ? 1 : 0;
    std::fill_n(outer_proposals.get_consecutive_rejections(), walker_count, 0.0);
    copy_flagged_columns(scratch_row.data(), outer_proposals.matrix, partners.matrix);
    for (const int r : {0, 1}) {
      std::int32_t* inner_state = inner_level.replica_states[tile.half_index].rows[r] + tile.offset;
      std::int32_t* outer_state = outer_level.replica_states[tile.half_index].rows[r] + tile.offset;
      for (std::size_t i = 0; i < walker_count; ++i) {
        const std::int32_t swap_mask = scratch_row[i] != 0 ? inner_state[i] ^ outer_state[i] : 0;
        inner_state[i] ^= swap_mask;
        outer_state[i] ^= swap_mask;
      }
    }
  });
}

void count_round_trips(TemperatureLevels& levels, LadderCounters& counters) {
  for (const int h : {0, 1}) {
    const std::size_t walker_count = levels.front().replica_states[h].rows.get_column_count();
    const std::span target_level_directions(levels.front().replica_states[h].get_directions(), walker_count),
        last_level_directions(levels.back().replica_states[h].get_directions(), walker_count);
    counters.increment_counter(LadderCounters::kRoundTrips,
                               std::ranges::count(target_level_directions, ReplicaState::kTowardTarget));
    std::ranges::fill(target_level_directions, ReplicaState::kAwayFromTarget);
    std::ranges::replace(last_level_directions, ReplicaState::kAwayFromTarget, ReplicaState::kTowardTarget);
  }
}

void ParallelTempering::run_sweep(TemperatureLadder& ladder, const Sweep& sweep, LadderCounters& counters,
                                  SteppingStoneEstimator* evidence_estimator) const {
  TemperatureLevels& levels = ladder.get_levels();
  for (std::size_t k = 0; k < levels.size(); ++k) {
    ladder.sweep_level(k, sweep.derive_substream(k), counters);
    for (int h = 0; evidence_estimator != nullptr && k > 0 && h < 2; ++h)
      evidence_estimator->add_samples(k, h, levels[k].ensemble.get_half(h));
  }
  for (std::size_t k = includes_target_level(ladder, sweep.index) ? 0 : 1; k + 1 < levels.size(); k += 2)
    swap_adjacent_levels(levels, k, sweep.key["swap"][k], counters);
  if (levels.size() > 1) count_round_trips(levels, counters);
}

}  // namespace jaunt
