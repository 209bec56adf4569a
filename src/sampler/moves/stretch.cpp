#include "sampler/moves/stretch.hpp"

#include <cmath>

#include "core/numbers.hpp"
#include "parallel/fetch_records.hpp"

namespace jaunt {
namespace {

/// Returns one factor per walker of `tile`, with a density proportional to 1 / sqrt(factor) on [1/2, 2]. The
/// result is valid until this thread's next call.
std::span<double> draw_stretch_factors(const Tile& tile, const Sweep& sweep) {
  thread_local PaddedMatrix<float> uniforms;
  thread_local std::vector<double> factors;
  factors.resize(tile.walkers.get_point_count());
  uniforms.reshape(1, factors.size());
  fill_uniform(sweep.key[0], tile.first_index, uniforms);
  for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = square(1.0 + uniforms[0][i]) / 2;
  return factors;
}

}  // namespace

void Stretch::prepare_half(Ensemble& ensemble, int moving_half_index, const Sweep& sweep) {
  const Partition& complementary_partition = ensemble.get_partition().halves[1 - moving_half_index];
  const RandomKey key = sweep.key["partners"];
  std::vector<std::size_t> requested_indices(ensemble.get_half(moving_half_index).get_point_count());
  for (std::size_t i = 0, first_index = ensemble.get_partition().get_first_index(moving_half_index);
       i < requested_indices.size(); ++i)
    requested_indices[i] =
        RandomStream(key, first_index + i).draw_index(complementary_partition.get_total_count());
  const MatrixView<const double> z = ensemble.get_half(1 - moving_half_index).get_z();
  partners_ = fetch_records(target_.context.communicator, complementary_partition, requested_indices,
                            z.row_count, [&](std::size_t i, double* point) {
                              for (int r = 0; r < z.row_count; ++r) point[r] = z[r][i];
                            });
}

double Stretch::compute_log_jacobian(double stretch_factor, int dimension) const {
  return (dimension - 1) * std::log(stretch_factor);
}

void Stretch::propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const {
  const std::span<const double> factors = draw_stretch_factors(tile, sweep);
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const double* partner = &partners_[(tile.offset + i) * z.row_count];
    for (int r = 0; r < z.row_count; ++r)
      z[r][i] = partner[r] + factors[i] * (tile.walkers.get_z()[r][i] - partner[r]);
  }
}

std::int64_t Stretch::accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const {
  const std::span<double> log_corrections = draw_stretch_factors(tile, sweep);
  for (double& value : log_corrections) value = compute_log_jacobian(value, proposals.dimension);
  return accept_or_reject(tile, proposals, log_corrections.data(), sweep.key);
}

}  // namespace jaunt
