#include "sampler/moves/serial_teleport.hpp"

#include <cmath>

#include "core/profiler.hpp"
#include "sampler/state/proposal_density.hpp"

namespace jaunt {
namespace {

// Weight of the defensive term of each KDE kernel. With narrow kernels only, an empty mode stays empty and no
// mode loses its last walker, which biases the weight of any mode with a small expected walker count.
constexpr double kDefensiveWeight = 1.0 / 8;

}  // namespace

SerialTeleport::SerialTeleport(const Target& target, const MixtureProposal& mixture, CoordinateSubset subset,
                               bool has_fixed_covariance)
    : target_(target),
      mixture_(mixture),
      subset_(std::move(subset)),
      has_fixed_covariance_(has_fixed_covariance),
      kde_(subset_.marginal_proposal.collect_components()),
      clone_(target.context.get_space(), 1) {}

void SerialTeleport::gather_ensemble(Ensemble& ensemble) {
  const WalkerView global_walkers = WalkerView::allocate_view(global_walkers_, target_.context.get_space(),
                                                              ensemble.get_partition().get_walker_count());
  std::size_t column = 0;
  for (const int h : {0, 1}) {
    const MatrixView<const double> local_walkers = ensemble.get_half(h).matrix;
    std::vector<double> packed;
    for (std::size_t i = 0; i < local_walkers.column_count; ++i) {
      for (int r = 0; r < local_walkers.row_count; ++r) packed.push_back(local_walkers[r][i]);
    }
    packed = target_.context.communicator.all_gather(packed);
    for (std::size_t offset = 0; offset < packed.size(); offset += local_walkers.row_count)
      copy_column(MatrixView<double>{&packed[offset], local_walkers.row_count, 1, 1}, 0,
                  global_walkers.matrix, column++);
  }
  subset_points_.reshape(subset_.size(), global_walkers.get_point_count());
  subset_.gather_rows(global_walkers.get_z(), subset_points_);
  const double d = subset_.size();
  const std::size_t walkers_per_component =
      (global_walkers.get_point_count() - 1) / kde_.get_component_count() + 1;
  kde_.assign_points(
      subset_points_,
      has_fixed_covariance_ ? 1 : 2.38 / std::sqrt(d) * std::pow(walkers_per_component, -1 / (d + 4)),
      kDefensiveWeight);
  subset_points_.reshape(subset_.size(), 1);
}

// Writes the clone's teleported coordinates to subset_points_ and returns the index of its parent.
std::size_t SerialTeleport::draw_clone(RandomStream& random) {
  const std::size_t parent_index = random.draw_index(global_walkers_.get_column_count());
  for (int r = 0; r < subset_.size(); ++r) subset_points_[r][0] = random.draw_normal();
  kde_.draw_from_kernel(parent_index, random.draw_uniform(), subset_points_);
  return parent_index;
}

void SerialTeleport::evaluate_speculative_clones(const RandomKey& key, std::size_t first_step_index,
                                                 std::size_t clone_count) {
  const WalkerView clones =
      WalkerView::allocate_view(speculative_clones_, target_.context.get_space(), clone_count);
  for (std::size_t i = 0; i < clone_count; ++i) {
    RandomStream random(key, first_step_index + i);
    draw_clone(random);
    copy_column(subset_points_.get_view(), 0, clones.get_z(), i);
  }
  target_.evaluate_distributed(clones, target_.context.model.on_error);
}

bool SerialTeleport::attempt_teleport(const RandomKey& key, std::size_t step_index,
                                      std::size_t speculative_index) {
  const WalkerView clone = clone_.get_view(), global_walkers{global_walkers_, clone.dimension},
                   speculative_clones{speculative_clones_, clone.dimension};
  RandomStream random(key, step_index);
  const std::size_t parent_index = draw_clone(random);
  const double clone_kernel_sum = kde_.evaluate_candidate(subset_points_);
  deletion_selector_.compute_weights(kde_.get_candidate_kernel_values(), kde_.get_kernel_sums(),
                                     global_walkers.get_log_density());
  const std::size_t deleted_index = select_deleted_walker(parent_index, random.draw_uniform());

  // Coordinates outside the subset keep the values of walker deleted_index.
  copy_column(global_walkers.get_z(), deleted_index, clone.get_z(), 0);
  subset_.scatter_rows(subset_points_, clone.get_z());
  if (subset_.is_full_space &&
      are_columns_equal(clone.get_z(), 0, speculative_clones.get_z(), speculative_index)) {
    copy_column(speculative_clones.matrix, speculative_index, clone.matrix, 0);
  } else {
    target_.evaluate_distributed(clone, target_.context.model.on_error);
  }
  if (!(deletion_selector_.compute_log_acceptance_ratio(
            deleted_index, clone_kernel_sum, clone.get_log_density()[0]) > std::log(random.draw_uniform())))
    return false;
  clone.get_consecutive_rejections()[0] = clone.get_may_be_duplicate_flags()[0] = 0;
  copy_column(clone.matrix, 0, global_walkers.matrix, deleted_index);
  kde_.replace_point(deleted_index);
  return true;
}

std::int64_t SerialTeleport::run_sweep(Ensemble& ensemble, const Sweep& sweep) {
  const ScopedTimer timer(Activity::numerical_kernel);
  gather_ensemble(ensemble);
  const WalkerView global_walkers{global_walkers_, clone_.get_view().dimension};
  for (double& consecutive_rejections :
       std::span(global_walkers.get_consecutive_rejections(), global_walkers.get_point_count()))
    consecutive_rejections += 1;
  // With this batch size, at most 1 speculative clone in 32 has its parent replaced before use and must be
  // evaluated again.
  const std::size_t speculative_batch_size = global_walkers.get_point_count() / 16 + 1;
  std::int64_t accepted_count = 0;
  for (std::size_t step_index = 0; step_index < global_walkers.get_point_count(); ++step_index) {
    if (subset_.is_full_space && step_index % speculative_batch_size == 0)
      evaluate_speculative_clones(
          sweep.key, step_index,
          std::min(speculative_batch_size, global_walkers.get_point_count() - step_index));
    accepted_count += attempt_teleport(sweep.key, step_index, step_index % speculative_batch_size) ? 1 : 0;
  }
  const std::vector<double> mixture_weights = mixture_.compute_mixture_weights();
  ensemble.for_each_tile([&](const Tile& tile) {
    copy_rows(global_walkers.matrix.slice_columns(tile.first_index, tile.walkers.get_point_count()),
              tile.walkers.matrix);
    evaluate_proposal_density(mixture_, mixture_weights, tile.walkers);
  });
  return target_.context.communicator.is_root() ? accepted_count : 0;
}

}  // namespace jaunt
