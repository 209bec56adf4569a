#include "sampler/tempering/mode_crossing_moves.hpp"

#include <cmath>

#include "core/numbers.hpp"
#include "sampler/moves/transform_by_mode.hpp"
#include "sampler/tempering/stream_labels.hpp"

namespace jaunt {
namespace {

/// Returns a uniformly chosen other mode for each walker of `tile`. The result is valid until this thread's
/// next call.
const double* draw_destination_modes(const Tile& tile, std::size_t mode_count, const Sweep& sweep) {
  thread_local std::vector<double> destination_modes;
  destination_modes.resize(tile.walkers.get_point_count());
  for (std::size_t i = 0; i < destination_modes.size(); ++i) {
    const std::size_t mode_offset =
        1 + RandomStream(sweep.key[kDestinationModeStream], tile.first_index + i).draw_index(mode_count - 1);
    destination_modes[i] = static_cast<double>(
        (static_cast<std::size_t>(tile.walkers.get_mode_indices()[i]) + mode_offset) % mode_count);
  }
  return destination_modes.data();
}

}  // namespace

void AffineModeJump::propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const {
  transform_by_mode(mixture_, tile.walkers.get_mode_indices(), &Gaussian::whiten, tile.walkers.get_z(), z);
  transform_by_mode(mixture_, draw_destination_modes(tile, mixture_.get_mode_count(), sweep),
                    &Gaussian::unwhiten, z, z);
}

std::int64_t AffineModeJump::accept_proposals(const Tile& tile, WalkerView proposals,
                                              const Sweep& sweep) const {
  const WalkerView walkers = tile.walkers;
  const std::size_t walker_count = walkers.get_point_count();
  const double* destination_modes = draw_destination_modes(tile, mixture_.get_mode_count(), sweep);
  thread_local std::vector<double> log_corrections;
  log_corrections.resize(walker_count);
  const auto get_log_det_cholesky = [&](double mode_index) {
    return mixture_.modes[static_cast<std::size_t>(mode_index)].gaussian.get_log_det_cholesky();
  };
  for (std::size_t i = 0; i < walker_count; ++i) {
    log_corrections[i] =
        proposals.get_mode_indices()[i] == destination_modes[i]
            ? get_log_det_cholesky(destination_modes[i]) - get_log_det_cholesky(walkers.get_mode_indices()[i])
            : -kInfinity;
  }
  return accept_or_reject(tile, proposals, log_corrections.data(), sweep.key);
}

void CrossScaleRandomWalk::propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const {
  const WalkerView walkers = tile.walkers;
  const std::size_t walker_count = walkers.get_point_count();
  thread_local PaddedMatrix<float> normals, uniforms;
  thread_local std::vector<double> mode_indices;
  normals.reshape(walkers.dimension, walker_count);
  uniforms.reshape(1, walker_count);
  mode_indices.resize(walker_count);
  fill_normal(sweep.key[0], tile.first_index, normals);
  fill_uniform(sweep.key[1], tile.first_index, uniforms);
  for (std::size_t i = 0; i < walker_count; ++i)
    mode_indices[i] = std::floor(uniforms[0][i] * static_cast<double>(mixture_.get_mode_count()));
  transform_by_mode(mixture_, mode_indices.data(), &Gaussian::unwhiten_displacements, normals.get_view(), z);
  const double scale = 1.5 / std::sqrt(walkers.dimension);
  for (int r = 0; r < walkers.dimension; ++r) {
    for (std::size_t i = 0; i < walker_count; ++i) z[r][i] = walkers.get_z()[r][i] + scale * z[r][i];
  }
}

std::int64_t CrossScaleRandomWalk::accept_proposals(const Tile& tile, WalkerView proposals,
                                                    const Sweep& sweep) const {
  return accept_or_reject(tile, proposals, nullptr, sweep.key);
}

}  // namespace jaunt
