#include "sampler/estimators/running_estimator.hpp"

#include <cmath>

#include "core/numbers.hpp"
#include "sampler/state/tile_kernels.hpp"

namespace jaunt {
namespace {

enum WeightStatistic { kProposalCount, kSquaredWeightSum, kFourthPowerWeightSum, kWeightStatisticCount };

CenteringOffsets transform_offsets(CenteringOffsets offsets, std::span<const QuantityTransform> transforms) {
  for (const QuantityTransform& transform : transforms)
    offsets.means[transform.quantity_index] = transform.mean;
  return offsets;
}

// Walkers that start where the proposal exceeds the posterior dominate the denominator of the bridge
// estimate, long after their effect on the moments is negligible. Discarding the early sweeps without need
// only widens the standard error, so the threshold is low.
MomentAccumulator::SweepRange select_stationary_range(const MomentAccumulator& bridge_accumulator,
                                                      const Communicator& communicator) {
  using enum MomentAccumulator::SweepRange;
  constexpr double kMaxZScore = 2;
  const ValueWithError early_ratio =
                           bridge_accumulator.compute_averages(communicator, early).auxiliary_means[0],
                       late_ratio =
                           bridge_accumulator.compute_averages(communicator, late).auxiliary_means[0];
  return std::abs(early_ratio.value - late_ratio.value) >
                 kMaxZScore * std::hypot(early_ratio.error, late_ratio.error)
             ? late
             : all;
}

}  // namespace

RunningEstimator::RunningEstimator(const EvaluationContext& context, const EnsemblePartition& partition,
                                   CenteringOffsets offsets, int mode_count, bool are_walkers_coupled,
                                   std::vector<QuantityTransform> transforms)
    : context_(&context),
      transforms_(std::move(transforms)),
      offsets_(transform_offsets(std::move(offsets), transforms_)),
      chain_accumulator_(partition, offsets_.means, mode_count, 0, are_walkers_coupled),
      importance_accumulator_(partition, offsets_.means, mode_count, kWeightStatisticCount,
                              are_walkers_coupled),
      bridge_accumulator_(partition, {}, 0, 1, are_walkers_coupled) {}

void RunningEstimator::begin_sweep(bool is_burn_in_complete) {
  is_burn_in_complete_ = is_burn_in_complete;
  importance_accumulator_.begin_sweep();
  if (!is_burn_in_complete) return;
  chain_accumulator_.begin_sweep();
  bridge_accumulator_.begin_sweep();
}

std::span<const double* const> RunningEstimator::get_quantity_rows(WalkerView points) const {
  thread_local std::vector<const double*> rows;
  rows.clear();
  for (const int element : context_->get_space().get_free_elements()) rows.push_back(points.get_x()[element]);
  rows.push_back(points.get_log_density());
  thread_local PaddedMatrix<double> transformed_rows;
  transformed_rows.reshape(static_cast<int>(transforms_.size()), points.get_point_count());
  for (int t = 0; t < std::ssize(transforms_); ++t) {
    const double*& row = rows[transforms_[t].quantity_index];
    std::transform(row, row + points.get_point_count(), transformed_rows[t],
                   [transform = transforms_[t]](double x) { return transform.transform_value(x); });
    row = transformed_rows[t];
  }
  return rows;
}

void RunningEstimator::add_proposals(const Tile& tile, WalkerView proposals) {
  const std::size_t point_count = proposals.get_point_count();
  thread_local PaddedMatrix<double> scratch;
  scratch.reshape(2, point_count);
  double *weights = scratch[0], *transformed_weights = scratch[1];
  const auto compute_weights = [&](WalkerView points) {
    compute_importance_weights(points.get_log_density(), points.get_log_proposal_density(),
                               offsets_.log_evidence, point_count, weights);
  };
  compute_weights(proposals);
  importance_accumulator_.add_columns(tile.half_index, tile.offset, point_count, weights,
                                      get_quantity_rows(proposals), proposals.get_mode_indices());
  importance_accumulator_.add_auxiliary_values(tile.half_index, tile.offset, point_count, kProposalCount,
                                               get_unit_weights(point_count));
  std::transform(weights, weights + point_count, transformed_weights, square);
  importance_accumulator_.add_auxiliary_values(tile.half_index, tile.offset, point_count, kSquaredWeightSum,
                                               transformed_weights);
  std::transform(transformed_weights, transformed_weights + point_count, transformed_weights, square);
  importance_accumulator_.add_auxiliary_values(tile.half_index, tile.offset, point_count,
                                               kFourthPowerWeightSum, transformed_weights);
  if (!is_burn_in_complete_) return;

  // Bridge sampling: Z / exp(offsets_.log_evidence) = E_g[w / (1 + w)] / E_pi[1 / (1 + w)].
  for (std::size_t i = 0; i < point_count; ++i) transformed_weights[i] = weights[i] / (1 + weights[i]);
  bridge_accumulator_.add_auxiliary_values(tile.half_index, tile.offset, point_count, 0, transformed_weights);
  compute_weights(tile.walkers);
  for (std::size_t i = 0; i < point_count; ++i) weights[i] = 1 / (1 + weights[i]);
  bridge_accumulator_.add_columns(tile.half_index, tile.offset, point_count, weights, {}, nullptr);
}

void RunningEstimator::add_walkers(const Tile& tile) {
  const std::size_t point_count = tile.walkers.get_point_count();
  chain_accumulator_.add_columns(tile.half_index, tile.offset, point_count, get_unit_weights(point_count),
                                 get_quantity_rows(tile.walkers), tile.walkers.get_mode_indices());
}

PosteriorEstimates RunningEstimator::compute_estimates(bool may_have_transient) const {
  const Communicator& communicator = context_->communicator;
  const std::size_t parameter_count = context_->get_space().get_free_elements().size();
  const auto convert_to_log_evidence = [&](ValueWithError ratio, double sign) {
    return ValueWithError{offsets_.log_evidence + sign * std::log(ratio.value), ratio.error / ratio.value};
  };
  PosteriorEstimates estimates{chain_accumulator_.compute_averages(communicator), {}, {}};
  estimates.ess = estimates.chain.compute_min_ess(parameter_count);
  if (const WeightedAverages bridge = bridge_accumulator_.compute_averages(
          communicator, may_have_transient ? select_stationary_range(bridge_accumulator_, communicator)
                                           : MomentAccumulator::SweepRange::all);
      bridge.total_weight > 0 && bridge.auxiliary_means[0].value > 0) {
    estimates.bridge_log_evidence = convert_to_log_evidence(bridge.auxiliary_means[0], 1);
  }
  if (const WeightedAverages sums = importance_accumulator_.compute_averages(communicator);
      sums.total_weight > 0) {
    const double variance_ess = sums.total_weight * square(sums.auxiliary_means[kSquaredWeightSum].value) /
                                sums.auxiliary_means[kFourthPowerWeightSum].value;
    const double log_max_weight = 0.5 * std::log(sums.auxiliary_means[kFourthPowerWeightSum].value /
                                                 sums.auxiliary_means[kSquaredWeightSum].value);
    estimates.importance = {sums, convert_to_log_evidence(sums.auxiliary_means[kProposalCount], -1),
                            sums.total_weight * sums.auxiliary_means[kProposalCount].value,
                            offsets_.log_evidence + log_max_weight, variance_ess};
    estimates.uses_importance_estimates = estimates.importance->has_reliable_variance() &&
                                          sums.compute_min_ess(parameter_count) > 0.8 * estimates.ess;
    if (estimates.uses_importance_estimates) estimates.ess = sums.compute_min_ess(parameter_count);
  }
  return estimates;
}

void RunningEstimator::serialize(Archive& archive) {
  archive("chain", chain_accumulator_);
  archive("weighted", importance_accumulator_);
  archive("bridge", bridge_accumulator_);
}

}  // namespace jaunt
