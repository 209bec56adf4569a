#include "sampler/moves/pairwise_teleport.hpp"

#include <cmath>

#include "core/numbers.hpp"
#include "sampler/moves/stream_labels.hpp"

namespace jaunt {

// The KDE's coverage of the target degrades with the dimension, so mixture_fraction_ increases with it.
PairwiseTeleport::PairwiseTeleport(const Target& target, const MixtureProposal& mixture,
                                   CoordinateSubset subset)
    : SubsetTeleport(target, mixture, std::move(subset)),
      kde_(target.context.communicator, subset_.marginal_proposal.collect_components()),
      mixture_fraction_(std::clamp(subset_.size() - 3, 1, 8) / 16.0) {}

void PairwiseTeleport::prepare_half(Ensemble& ensemble, int moving_half_index, const Sweep& sweep) {
  Teleport::prepare_half(ensemble, moving_half_index, sweep);
  draw_and_evaluate_kde(ensemble, moving_half_index, 1 - moving_half_index, sweep);
}

void PairwiseTeleport::draw_and_evaluate_kde(Ensemble& ensemble, int moving_half_index,
                                             int complementary_half_index, const Sweep& sweep) {
  points_.reshape(subset_.size(), ensemble.get_half(complementary_half_index).get_point_count());
  subset_.gather_rows(ensemble.get_half(complementary_half_index).get_z(), points_);
  kde_.build_kernels(ensemble.get_partition().halves[complementary_half_index], points_);

  const std::size_t walker_count = ensemble.get_half(moving_half_index).get_point_count();
  points_.reshape(subset_.size(), 2 * walker_count);
  subset_.gather_rows(ensemble.get_half(moving_half_index).get_z(), points_);
  kde_.draw_points(sweep.key[kKdeDrawStream], ensemble.get_partition().get_first_index(moving_half_index),
                   points_.get_view().slice_columns(walker_count, walker_count));
  const RandomKey selection_key = sweep.key[kProposalSelectionStream];
  ensemble.for_each_tile(moving_half_index, [&](const Tile& tile) {
    thread_local PaddedMatrix<float> uniforms;
    thread_local PaddedMatrix<double> mixture_draws;
    uniforms.reshape(1, tile.walkers.get_point_count());
    mixture_draws.reshape(subset_.size(), uniforms.get_column_count());
    fill_uniform(selection_key, tile.first_index, uniforms);
    SubsetTeleport::draw_proposals(tile, sweep, mixture_draws);
    for (std::size_t i = 0; i < uniforms.get_column_count(); ++i) {
      if (uniforms[0][i] < mixture_fraction_)
        copy_column(mixture_draws.get_view(), i, points_.get_view(), get_first_column(tile, true) + i);
    }
  });
  log_kde_densities_.resize(points_.get_column_count());
  kde_.compute_log_density(points_, log_kde_densities_.data());
}

void PairwiseTeleport::draw_proposals(const Tile& tile, const Sweep& /*sweep*/,
                                      MatrixView<double> subset_points) const {
  copy_rows(points_.get_view().slice_columns(get_first_column(tile, true), subset_points.column_count),
            subset_points);
}

void PairwiseTeleport::compute_log_proposal_density(const Tile& tile, bool is_proposal,
                                                    MatrixView<const double> subset_points,
                                                    double* log_proposal_density) const {
  SubsetTeleport::compute_log_proposal_density(tile, is_proposal, subset_points, log_proposal_density);
  const double* log_kde_densities = &log_kde_densities_[get_first_column(tile, is_proposal)];
  const double log_mixture_fraction = std::log(mixture_fraction_),
               log_kde_fraction = std::log(1 - mixture_fraction_);
  for (std::size_t i = 0; i < subset_points.column_count; ++i)
    log_proposal_density[i] = compute_log_add_exp(log_proposal_density[i] + log_mixture_fraction,
                                                  log_kde_densities[i] + log_kde_fraction);
}

}  // namespace jaunt
