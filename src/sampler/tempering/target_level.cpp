#include "sampler/tempering/target_level.hpp"

#include "core/numbers.hpp"
#include "sampler/state/proposal_density.hpp"
#include "sampler/state/tile_kernels.hpp"

namespace jaunt {
namespace {

// Copies walkers from the parameterization of `source_target` to that of `destination_target`. With
// `should_copy_moved_only`, skips walkers that have not moved and walkers that round onto a support boundary.
void convert_walkers(WalkerView input, const Target& source_target, WalkerView output,
                     const Target& destination_target, const MixtureProposal& mixture,
                     bool should_copy_moved_only) {
  thread_local PaddedMatrix<double> scratch;
  thread_local std::vector<double> copy_mask;
  const ParameterSpace& space = destination_target.context.get_space();
  const WalkerView points = WalkerView::allocate_view(scratch, space, input.get_point_count());
  copy_rows(input.matrix, points.matrix);
  if (source_target.parameterization != destination_target.parameterization)
    space.to_sampler_space(destination_target.parameterization, points.get_x(), points.get_z(),
                           points.get_log_prior());
  destination_target.update_log_densities(points);
  evaluate_proposal_density(mixture, mixture.compute_mixture_weights(), points);
  copy_mask.assign(pad_to_lanes(input.get_point_count()), 0.0);
  for (std::size_t i = 0; i < input.get_point_count(); ++i)
    copy_mask[i] = !should_copy_moved_only || (points.get_consecutive_rejections()[i] == 0 &&
                                               points.get_log_density()[i] > -kInfinity)
                       ? 1
                       : 0;
  copy_flagged_columns(copy_mask.data(), points.matrix, output.matrix);
}

}  // namespace

ReplicatedPoints select_mode_start_points(const Target& target, const AdaptationResult& adaptation,
                                          const Points& user_modes) {
  const ParameterSpace& space = target.context.get_space();
  const std::size_t mode_count = adaptation.proposal.get_mode_count();
  const ReplicatedPoints best_points(space, mode_count);
  for (std::size_t k = 0; k < mode_count; ++k) {
    for (int r = 0; r < space.get_dimension(); ++r)
      best_points.get_view().get_z()[r][k] = adaptation.proposal.modes[k].gaussian.get_mean()[r];
  }
  target.evaluate_distributed(best_points.get_view(), ErrorPolicy::reject);
  const WalkerView points = adaptation.initial_points.get_view();
  for (std::size_t i = 0; i < points.get_point_count(); ++i) {
    const auto k = static_cast<std::size_t>(points.get_mode_indices()[i]);
    if (points.get_log_density()[i] > best_points.get_view().get_log_density()[k])
      copy_column(points.matrix, i, best_points.get_view().matrix, k);
  }
  ReplicatedPoints start_points(space, target.parameterization, user_modes);
  start_points.append_points(best_points.select_in_support());
  return start_points;
}

void copy_to_target_level(Ensemble& ensemble, const Target& target, TemperatureLevel& target_level) {
  target_level.ensemble.for_each_tile([&](const Tile& tile) {
    const std::size_t walker_count = tile.walkers.get_point_count();
    convert_walkers(ensemble.get_half(tile.half_index).slice_columns(tile.offset, walker_count), target,
                    tile.walkers, *target_level.target, target_level.mixture, false);
    std::fill_n(tile.walkers.get_consecutive_rejections(), walker_count, 1.0);
  });
}

void copy_from_target_level(TemperatureLevel& target_level, Ensemble& ensemble, const Target& target,
                            const MixtureProposal& mixture) {
  ensemble.for_each_tile([&](const Tile& tile) {
    convert_walkers(target_level.ensemble.get_half(tile.half_index)
                        .slice_columns(tile.offset, tile.walkers.get_point_count()),
                    *target_level.target, tile.walkers, target, mixture, true);
  });
}

void assign_walkers_to_modes(TemperatureLevel& target_level, const RandomKey& key) {
  const ParameterSpace& space = target_level.target->context.get_space();
  const std::size_t mode_count = target_level.mixture.get_mode_count();
  target_level.ensemble.for_each_tile([&](const Tile& tile) {
    for (std::size_t i = 0; i < tile.walkers.get_point_count(); ++i) {
      const std::size_t walker_index = tile.first_index + i, mode_index = walker_index / 2 % mode_count;
      if (mode_count > 1 && walker_index % 2 == 1) {
        const ReplicatedPoints buffer(space, 1);
        const WalkerView point = buffer.get_view();
        RandomStream random(key, walker_index);
        for (int r = 0; r < point.dimension; ++r) point.get_z()[r][0] = random.draw_normal();
        target_level.mixture.modes[mode_index].gaussian.unwhiten(point.get_z(), point.get_z());
        target_level.target->evaluate_points(point);
        point.get_may_be_duplicate_flags()[0] = 1;
        const auto mode_label = static_cast<double>(mode_index);
        target_level.assign_walkers(
            {tile.walkers.slice_columns(i, 1), tile.half_index, tile.offset + i, walker_index}, point,
            &mode_label);
      }
      target_level.replica_states[tile.half_index].get_initial_modes()[tile.offset + i] =
          static_cast<std::int32_t>(tile.walkers.get_mode_indices()[i]);
    }
  });
}

}  // namespace jaunt
