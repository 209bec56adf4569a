#include "sampler/moves/axis_step.hpp"

#include <cmath>

namespace jaunt {

void AxisStep::propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const {
  copy_rows(tile.walkers.get_z(), z);
  const Gaussian& gaussian = mixture_.modes.front().gaussian;
  for (std::size_t i = 0; i < z.column_count; ++i) {
    RandomStream random(sweep.key, tile.first_index + i);
    const auto coordinate = static_cast<int>(random.draw_index(z.row_count));
    const double scale = gaussian.get_marginal_sd(coordinate) * std::exp2(1 + 5 * random.draw_uniform());
    z[coordinate][i] += scale * random.draw_normal();
  }
}

std::int64_t AxisStep::accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const {
  return accept_or_reject(tile, proposals, nullptr, sweep.key);
}

}  // namespace jaunt
