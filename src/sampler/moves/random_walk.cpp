#include "sampler/moves/random_walk.hpp"

#include <cmath>

#include "core/numbers.hpp"
#include "sampler/moves/transform_by_mode.hpp"

namespace jaunt {
namespace {

// Returns the log density, up to a constant, of the displacement in column i under `gaussian` scaled by
// `scale`.
double compute_log_step_density(const Gaussian& gaussian, double scale, WalkerView current,
                                WalkerView proposed, std::size_t i) {
  thread_local PaddedMatrix<double> displacement;
  displacement.reshape(current.dimension, 1);
  for (int r = 0; r < current.dimension; ++r)
    displacement[r][0] = (proposed.get_z()[r][i] - current.get_z()[r][i]) / scale;
  gaussian.whiten_displacements(displacement, displacement);
  double log_density = -gaussian.get_log_det_cholesky();
  for (int r = 0; r < current.dimension; ++r) log_density -= square(displacement[r][0]) / 2;
  return log_density;
}

}  // namespace

const float* RandomWalk::draw_scales(const Tile& tile, const Sweep& sweep) const {
  thread_local PaddedMatrix<float> scales;
  scales.reshape(1, tile.walkers.get_point_count());
  fill_uniform(sweep.key[1], tile.first_index, scales);
  // Most scales are near 2.38 / sqrt(d), the optimum for a Gaussian target. A sufficient fraction is much
  // smaller, for targets with narrow regions.
  const auto max_scale = static_cast<float>(3.2 / std::sqrt(tile.walkers.dimension));
  for (float& scale : std::span(scales[0], scales.get_column_count()))
    scale = has_fixed_scale_ ? 1 : max_scale * scale * (0.2F + 0.8F * scale);
  return scales[0];
}

void RandomWalk::propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const {
  thread_local PaddedMatrix<float> normals;
  normals.reshape(z.row_count, z.column_count);
  fill_normal(sweep.key[0], tile.first_index, normals);
  const float* scales = draw_scales(tile, sweep);
  transform_by_mode(mixture_, tile.walkers.get_mode_indices(), &Gaussian::unwhiten_displacements,
                    normals.get_view(), z);
  for (int r = 0; r < z.row_count; ++r) {
    double* proposed = z[r];
    const double* current = tile.walkers.get_z()[r];
    for (std::size_t i = 0; i < z.column_count; ++i) proposed[i] = current[i] + scales[i] * proposed[i];
  }
}

std::int64_t RandomWalk::accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const {
  if (mixture_.get_mode_count() == 1) return accept_or_reject(tile, proposals, nullptr, sweep.key);
  const WalkerView walkers = tile.walkers;
  const std::size_t walker_count = walkers.get_point_count();
  const float* scales = draw_scales(tile, sweep);
  thread_local std::vector<double> log_corrections;
  log_corrections.assign(walker_count, 0.0);
  for (std::size_t i = 0; i < walker_count; ++i) {
    if (proposals.get_mode_indices()[i] == walkers.get_mode_indices()[i]) continue;
    const auto compute_log_density_from = [&](WalkerView origin) {
      const Gaussian& gaussian =
          mixture_.modes[static_cast<std::size_t>(origin.get_mode_indices()[i])].gaussian;
      return compute_log_step_density(gaussian, scales[i], walkers, proposals, i);
    };
    log_corrections[i] = compute_log_density_from(proposals) - compute_log_density_from(walkers);
  }
  return accept_or_reject(tile, proposals, log_corrections.data(), sweep.key);
}

}  // namespace jaunt
