#include "sampler/moves/gradient_move.hpp"

#include <cmath>

#include "core/label_partition.hpp"
#include "core/numbers.hpp"
#include "sampler/state/proposal_density.hpp"

namespace jaunt {
namespace {

// Probability that a walker uses the metric of a uniformly chosen mode instead of its own. If it were 0, a
// trajectory that ends in another mode would not be reversible.
constexpr double kRandomMetricProbability = 1.0 / 16;
constexpr double kMaxLocalMoveEnergyRange = 100;

}  // namespace

GradientMove::GradientMove(const Target& target, const MixtureProposal& mixture, AdaptiveStepSize step_size)
    : TileMove(target, mixture), step_size_(step_size) {
  for (const ModeProposal& mode_proposal : mixture.modes) metrics_.emplace_back(mode_proposal.gaussian);
}

double GradientMove::compute_log_metric_probability(double metric_index, double mode_index) const {
  return metric_index == mode_index
             ? std::log1p((1 / kRandomMetricProbability - 1) * static_cast<double>(mixture_.get_mode_count()))
             : 0;
}

void GradientMove::reset_gradient_cache(std::size_t walker_count) {
  partition_ = EnsemblePartition(walker_count, target_.context.communicator);
  for (const int h : {0, 1}) {
    gradient_cache_[h].reshape(2 * target_.context.get_space().get_dimension(),
                               partition_.halves[h].get_local_count());
    gradient_cache_[h].fill(kInfinity);
  }
}

void GradientMove::prepare_half(Ensemble& ensemble, int /*moving_half_index*/, const Sweep& /*sweep*/) {
  if (partition_.get_walker_count() != ensemble.get_partition().get_walker_count())
    reset_gradient_cache(ensemble.get_partition().get_walker_count());
  if (partition_.get_walker_count() > 0) return;
  // The walkers of a temporary ensemble (simulated tempering) have no stable index, so their cache entries
  // are invalidated.
  gradient_cache_[0].reshape(2 * target_.context.get_space().get_dimension(),
                             ensemble.get_half(0).get_point_count());
  gradient_cache_[0].fill(kInfinity);
}

MatrixView<double> GradientMove::refresh_gradient_cache(const Tile& tile) const {
  const int d = tile.walkers.dimension;
  const MatrixView<double> cache =
      gradient_cache_[tile.half_index].get_view().slice_columns(tile.offset, tile.walkers.get_point_count());
  thread_local std::vector<std::size_t> stale_indices;
  thread_local PaddedMatrix<double> points, gradients;
  stale_indices.clear();
  for (std::size_t i = 0; i < cache.column_count; ++i) {
    if (!are_columns_equal(tile.walkers.get_z(), i, cache, i)) stale_indices.push_back(i);
  }
  if (stale_indices.empty()) return cache;
  gather_columns(tile.walkers.matrix, stale_indices, points);
  gradients.reshape(d, stale_indices.size());
  target_.evaluate_with_gradients({points, d}, gradients, target_.context.model.on_error);
  scatter_columns(gradients.get_view(), stale_indices, cache.slice_rows(d, d));
  copy_rows(tile.walkers.get_z(), cache);
  return cache;
}

std::int64_t GradientMove::move_tile(const Tile& tile, WalkerView proposals, const Sweep& sweep) const {
  const WalkerView walkers = tile.walkers;
  const std::size_t walker_count = walkers.get_point_count();
  const int d = walkers.dimension;
  thread_local PaddedMatrix<float> normals, uniforms;
  thread_local PaddedMatrix<double> gradients, end_points, end_gradients, momenta, step_sizes;
  thread_local std::vector<double> metric_indices, log_corrections;
  thread_local LabelPartition metric_partition;
  normals.reshape(d, walker_count);
  uniforms.reshape(3, walker_count);
  gradients.reshape(d, walker_count);
  metric_indices.resize(walker_count);
  log_corrections.resize(walker_count);
  fill_normal(sweep.key[0], tile.first_index, normals);
  fill_uniform(sweep.key[1], tile.first_index, uniforms);
  for (std::size_t i = 0; i < walker_count; ++i) {
    const double random_mode_index =
        std::floor(uniforms[1][i] * static_cast<double>(mixture_.get_mode_count()));
    metric_indices[i] =
        uniforms[0][i] < kRandomMetricProbability ? random_mode_index : walkers.get_mode_indices()[i];
    // Jitter the step size by a factor with mean 1. This avoids resonances, and the rare small steps can
    // enter high-curvature regions.
    uniforms[2][i] = static_cast<float>(step_size_.get_value()) * std::cbrt(uniforms[2][i]) * 4 / 3;
  }

  const MatrixView<double> cache = refresh_gradient_cache(tile);
  metric_partition.partition_columns<double>(metric_indices, mixture_.get_mode_count());
  for (std::size_t k = 0; k < mixture_.get_mode_count(); ++k) {
    const auto columns = metric_partition.get_columns(k);
    if (columns.empty()) continue;
    gather_columns(walkers.matrix, columns, end_points);
    gather_columns(cache.slice_rows(d, d), columns, end_gradients);
    gather_columns(normals.get_view(), columns, momenta);
    metrics_[k].unwhiten_momenta(momenta, momenta);
    gather_columns(uniforms.get_view().slice_rows(2, 1), columns, step_sizes);
    const int step_count = compute_step_count(step_size_.get_value());
    const std::vector<TrajectoryOutcome> outcomes =
        integrate_trajectories(target_, metrics_[k], step_count, {kMaxLocalMoveEnergyRange, step_count == 1},
                               {{end_points, d}, end_gradients, momenta, {step_sizes[0], columns.size()}});
    scatter_columns(end_points.get_view(), columns, proposals.matrix);
    scatter_columns(end_gradients.get_view(), columns, gradients.get_view());
    for (std::size_t c = 0; c < columns.size(); ++c)
      log_corrections[columns[c]] = outcomes[c].kinetic_energy_decrease;
  }
  evaluate_proposal_density(mixture_, mixture_weights_, proposals);
  for (std::size_t i = 0; mixture_.get_mode_count() > 1 && i < walker_count; ++i)
    log_corrections[i] += compute_log_metric_probability(metric_indices[i], proposals.get_mode_indices()[i]) -
                          compute_log_metric_probability(metric_indices[i], walkers.get_mode_indices()[i]);
  std::copy_n(walkers.get_may_be_duplicate_flags(), walker_count, proposals.get_may_be_duplicate_flags());
  const std::int64_t accepted_count = accept_or_reject(tile, proposals, log_corrections.data(), sweep.key);
  for (std::size_t i = 0; i < walker_count; ++i) {
    if (walkers.get_consecutive_rejections()[i] > 0) continue;
    copy_column(walkers.get_z(), i, cache, i);
    copy_column(gradients.get_view(), i, cache.slice_rows(d, d), i);
  }
  return accepted_count;
}

void GradientMove::finish_sweep(Ensemble& ensemble, std::int64_t accepted_count) {
  if (is_tuned()) return;
  std::array counts{accepted_count, static_cast<std::int64_t>(ensemble.get_half(0).get_point_count() +
                                                              ensemble.get_half(1).get_point_count())};
  target_.context.communicator.all_reduce_sum(counts);
  step_size_.adapt_to_counts(counts[0], counts[1]);
}

void GradientMove::serialize(Archive& archive) {
  archive("size", step_size_);
  std::size_t walker_count = partition_.get_walker_count();
  archive("walkers", walker_count);
  if (archive.is_loading()) reset_gradient_cache(walker_count);
  for (int h = 0; h < 2 && walker_count > 0; ++h) {
    archive.serialize_distributed("memory" + std::to_string(h), gradient_cache_[h].get_view(),
                                  partition_.halves[h].get_first_index(),
                                  partition_.halves[h].get_total_count());
  }
}

}  // namespace jaunt
