#include "sampler/gradient/mode_moments.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/numbers.hpp"

namespace jaunt {

ModeMoments::ModeMoments(const EnsemblePartition& partition, const ModeMixture& mixture) {
  if (mixture.modes.size() == 1) return;
  for (const ChainMode& mode : mixture.modes) accumulators_.emplace_back(partition, mode.mean, 0, 0, false);
}

void ModeMoments::record_sweep(Ensemble& ensemble) {
  if (accumulators_.empty()) return;
  for (MomentAccumulator& accumulator : accumulators_) accumulator.begin_sweep();
  ensemble.for_each_tile([&](const Tile& tile) {
    const std::size_t walker_count = tile.walkers.get_point_count();
    std::vector<const double*> rows(tile.walkers.dimension);
    for (int r = 0; r < tile.walkers.dimension; ++r) rows[r] = tile.walkers.get_z()[r];
    std::vector<double> weights(pad_to_lanes(walker_count + 1));
    for (std::size_t k = 0; k < accumulators_.size(); ++k) {
      for (std::size_t i = 0; i < walker_count; ++i)
        weights[i] = tile.walkers.get_mode_indices()[i] == static_cast<double>(k) ? 1 : 0;
      accumulators_[k].add_columns(tile.half_index, tile.offset, walker_count, weights.data(), rows, nullptr);
    }
  });
}

std::vector<double> ModeMoments::compute_nested_r_hats(const Communicator& communicator) const {
  constexpr double kMinModeDrawCount = 200;  // With fewer, a superchain may have no variance.
  std::vector<double> draw_counts, max_r_hats;
  draw_counts.reserve(accumulators_.size());
  for (const MomentAccumulator& accumulator : accumulators_)
    draw_counts.push_back(accumulator.compute_averages(communicator).total_weight);
  const double total_count = std::ranges::fold_left(draw_counts, 0.0, std::plus());
  for (std::size_t k = 0; k < accumulators_.size(); ++k) {
    if (draw_counts[k] < kMinModeDrawCount) continue;
    const std::vector<double> r_hats = accumulators_[k].compute_nested_r_hats(communicator);
    max_r_hats.resize(std::max(max_r_hats.size(), r_hats.size()), 1);
    for (std::size_t r = 0; r < r_hats.size(); ++r)
      max_r_hats[r] =
          std::max(max_r_hats[r], std::sqrt(1 + (square(r_hats[r]) - 1) * draw_counts[k] / total_count));
  }
  return max_r_hats;
}

void ModeMoments::serialize(Archive& archive) {
  for (std::size_t k = 0; k < accumulators_.size(); ++k) archive(format_text("mode{}", k), accumulators_[k]);
}

}  // namespace jaunt
