#include "sampler/moves/move.hpp"

#include "sampler/state/tile_kernels.hpp"

namespace jaunt {

std::int64_t TileMove::run_sweep(Ensemble& ensemble, const Sweep& sweep) {
  std::atomic<std::int64_t> accepted_count = 0;
  for (const int moving_half_index : {0, 1}) {
    prepare_half(ensemble, moving_half_index, sweep);
    ensemble.for_each_tile(moving_half_index, [&](const Tile& tile) {
      thread_local PaddedMatrix<double> scratch;
      accepted_count += move_tile(
          tile,
          WalkerView::allocate_view(scratch, target_.context.get_space(), tile.walkers.get_point_count()),
          sweep);
    });
  }
  finish_sweep(ensemble, accepted_count);
  return accepted_count;
}

bool are_columns_equal(MatrixView<const double> a, std::size_t i, MatrixView<const double> b, std::size_t k) {
  for (int r = 0; r < a.row_count; ++r) {
    if (a[r][i] != b[r][k]) return false;
  }
  return true;
}

std::int64_t accept_or_reject(const Tile& tile, WalkerView proposals, const double* log_corrections,
                              const RandomKey& key) {
  const std::size_t walker_count = proposals.get_point_count();
  thread_local PaddedMatrix<float> log_uniforms;
  thread_local std::vector<double> acceptance_mask;
  log_uniforms.reshape(1, walker_count);
  fill_log_uniform(key["accept"], tile.first_index, log_uniforms);
  acceptance_mask.clear();
  if (log_corrections != nullptr) acceptance_mask.assign(log_corrections, log_corrections + walker_count);
  acceptance_mask.resize(pad_to_lanes(walker_count), 0.0);

  const double *current_log_density = tile.walkers.get_log_density(),
               *proposed_log_density = proposals.get_log_density();
  const float* log_uniform = log_uniforms[0];
  double *mask = acceptance_mask.data(), *consecutive_rejections = tile.walkers.get_consecutive_rejections();
  for (std::size_t i = 0; i < walker_count; ++i)
    mask[i] = proposed_log_density[i] - current_log_density[i] + mask[i] > log_uniform[i] ? 1 : 0;
  for (std::size_t i = 0; i < walker_count; ++i) consecutive_rejections[i] += 1;
  std::fill_n(proposals.get_consecutive_rejections(), walker_count, 0.0);
  copy_flagged_columns(mask, proposals.matrix, tile.walkers.matrix);
  return std::count(acceptance_mask.begin(), acceptance_mask.end(), 1.0);
}

}  // namespace jaunt
