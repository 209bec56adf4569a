#include "sampler/adaptation/seed_sample.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace jaunt {

SeedSample::SeedSample(const ParameterSpace& space, const Settings& settings) : space_(&space) {
  Points draws;
  std::vector<double> log_densities;
  for (const auto& [point, log_density] : std::views::zip(settings.start, settings.start_log_densities)) {
    if (!std::isfinite(log_density)) continue;
    draws.push_back(point);
    log_densities.push_back(log_density);
  }
  if (draws.empty()) return;
  points_ = ReplicatedPoints(space, space.make_parameterization(TransformKind::identity), draws);
  std::ranges::copy(log_densities, points_.get_view().get_log_proposal_density());
}

BatchSequence SeedSample::run_step(AdaptationState& state, double min_ess, bool& is_adequate) const {
  PointBatch batch{state.mode_set.parameterization,
                   points_.copy_reparameterized(*space_, state.mode_set.parameterization)};
  co_yield batch;
  ImportanceSampleBuffer sample_buffer;
  sample_buffer.add_batch(batch.points.select_in_support(), points_.get_point_count());
  is_adequate = sample_buffer.estimate_ess(1) > min_ess;
  if (is_adequate) state.sample_buffer = std::move(sample_buffer);
}

}  // namespace jaunt
