#include "sampler/tempering/temperature_level.hpp"

#include <cmath>

#include "core/numbers.hpp"
#include "sampler/state/proposal_density.hpp"
#include "sampler/tempering/tempered_targets.hpp"

namespace jaunt {
namespace {

std::unique_ptr<const Target> make_tempered_target(const EvaluationContext& context,
                                                   const LaplaceMixture& modes, bool is_power_ladder,
                                                   double beta) {
  if (beta == 1) return std::make_unique<Target>(context, modes.parameterization);
  if (is_power_ladder) return std::make_unique<PowerTarget>(context, modes.parameterization, beta);
  return std::make_unique<HatTarget>(context, modes, beta);
}

}  // namespace

TemperatureLevel::TemperatureLevel(const EvaluationContext& context, const LaplaceMixture& modes,
                                   bool is_power_ladder, double beta, std::size_t walker_count)
    : beta(beta),
      target(make_tempered_target(context, modes, is_power_ladder, beta)),
      mixture(is_power_ladder ? modes.make_power_posterior_proposal(beta)
                              : modes.make_weight_preserving_proposal(beta)),
      ensemble(context, walker_count),
      modes_(modes),
      is_power_ladder_(is_power_ladder),
      mixture_weights_(mixture.compute_mixture_weights()) {
  for (const int h : {0, 1}) replica_states[h].rows.reshape(2, ensemble.get_half(h).get_point_count());
}

void TemperatureLevel::recompute_densities(WalkerView points) const {
  target->update_log_densities(points);
  evaluate_proposal_density(mixture, mixture_weights_, points);
}

void TemperatureLevel::propose_transition(const TemperatureLevel& source_level, WalkerView walkers,
                                          WalkerView proposals, double* log_corrections) const {
  if (is_power_ladder_) {
    copy_rows(walkers.matrix, proposals.matrix);
    recompute_densities(proposals);
    return;
  }
  const std::size_t walker_count = walkers.get_point_count();
  thread_local std::vector<int> mode_indices;
  thread_local PaddedMatrix<double> mode_transforms;
  mode_indices.assign(walkers.get_mode_indices(), walkers.get_mode_indices() + walker_count);
  mode_transforms.reshape(4, modes_.size());
  double *log_jacobian = mode_transforms[0], *scale = mode_transforms[1], *source_mean = mode_transforms[2],
         *destination_mean = mode_transforms[3];
  for (std::size_t k = 0; k < modes_.size(); ++k) {
    log_jacobian[k] = mixture.modes[k].gaussian.get_log_det_cholesky() -
                      source_level.mixture.modes[k].gaussian.get_log_det_cholesky();
    scale[k] = std::exp(log_jacobian[k] / walkers.dimension);
  }
  const int* mode_index = mode_indices.data();
  for (int r = 0; r < walkers.dimension; ++r) {
    for (std::size_t k = 0; k < modes_.size(); ++k) {
      source_mean[k] = source_level.mixture.modes[k].gaussian.get_mean()[r];
      destination_mean[k] = mixture.modes[k].gaussian.get_mean()[r];
    }
    const double* current = walkers.get_z()[r];
    double* proposed = proposals.get_z()[r];
    for (std::size_t i = 0; i < walker_count; ++i)
      proposed[i] =
          destination_mean[mode_index[i]] + scale[mode_index[i]] * (current[i] - source_mean[mode_index[i]]);
  }
  target->evaluate_points(proposals);
  evaluate_proposal_density(mixture, mixture_weights_, proposals);
  std::copy_n(walkers.get_may_be_duplicate_flags(), walker_count, proposals.get_may_be_duplicate_flags());
  for (std::size_t i = 0; i < walker_count; ++i)
    log_corrections[i] += proposals.get_mode_indices()[i] == walkers.get_mode_indices()[i]
                              ? log_jacobian[mode_index[i]]
                              : -kInfinity;
}

void TemperatureLevel::assign_walkers(const Tile& tile, WalkerView points, const double* mode_indices) const {
  for (std::size_t i = 0; i < points.get_point_count(); ++i) {
    if (points.get_log_density()[i] > -kInfinity) continue;
    copy_column(modes_.mode_centers.get_view().matrix, static_cast<std::size_t>(mode_indices[i]),
                points.matrix, i);
    points.get_may_be_duplicate_flags()[i] = 1;
  }
  recompute_densities(points);
  std::fill_n(points.get_consecutive_rejections(), points.get_point_count(), 0.0);
  copy_rows(points.matrix, tile.walkers.matrix);
}

void TemperatureLevel::initialize_from_level(TemperatureLevel& source_level) {
  replica_states = source_level.replica_states;
  ensemble.for_each_tile([&](const Tile& tile) {
    const WalkerView source_walkers = source_level.ensemble.get_half(tile.half_index)
                                          .slice_columns(tile.offset, tile.walkers.get_point_count());
    if (source_level.beta == beta) return copy_rows(source_walkers.matrix, tile.walkers.matrix);
    const ReplicatedPoints points(target->context.get_space(), source_walkers.get_point_count());
    propose_transition(source_level, source_walkers, points.get_view(),
                       std::vector(source_walkers.get_point_count(), 0.0).data());
    assign_walkers(tile, points.get_view(), source_walkers.get_mode_indices());
  });
}

void TemperatureLevel::serialize(Archive& archive) {
  if (move) archive("move", *move);
  if (ensemble.get_partition().get_walker_count() == 0) return;
  archive("ensemble", ensemble);
  for (const int h : {0, 1}) {
    const Partition& partition = ensemble.get_partition().halves[h];
    archive.serialize_distributed("tags" + std::to_string(h), replica_states[h].rows.get_view(),
                                  partition.get_first_index(), partition.get_total_count());
  }
}

}  // namespace jaunt
