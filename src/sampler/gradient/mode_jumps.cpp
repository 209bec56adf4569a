#include "sampler/gradient/mode_jumps.hpp"

#include <cmath>
#include <numeric>
#include <vector>

#include "core/label_partition.hpp"
#include "core/numbers.hpp"

namespace jaunt {
namespace {

void transform_chains_by_mode(const ModeMixture& mixture,
                              void (ChainMode::*transform_points)(MatrixView<const double>,
                                                                  MatrixView<double>) const,
                              ChainView chains) {
  thread_local PaddedMatrix<double> points;
  for (std::size_t k = 0; k < mixture.modes.size(); ++k) {
    const std::vector<std::size_t> columns = find_mode_columns(chains, k);
    if (columns.empty()) continue;
    gather_columns(chains.get_z(), columns, points);
    (mixture.modes[k].*transform_points)(points, points);
    scatter_columns(points.get_view(), columns, chains.get_z());
  }
}

}  // namespace

void unwhiten_by_mode(const ModeMixture& mixture, ChainView chains) {
  transform_chains_by_mode(mixture, &ChainMode::unwhiten_points, chains);
}

std::vector<double> compute_log_density_ratios(const ModeMixture& mixture, ChainView chains) {
  const WalkerView walkers = chains.get_walkers();
  std::vector<double> values = mixture.compute_log_densities(walkers.get_z());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = walkers.get_log_prior()[i] + walkers.get_log_likelihood()[i] - values[i];
  return values;
}

void resample_mode_indices(const ModeMixture& mixture, const RandomKey& key, ChainView tile) {
  std::vector<RandomStream> streams;
  streams.reserve(tile.get_chain_count());
  for (std::size_t i = 0; i < tile.get_chain_count(); ++i) streams.push_back(tile.make_random_stream(key, i));
  std::vector<double> max_scores(tile.get_chain_count(), -kInfinity);  // The Gumbel-max method.
  for (std::size_t k = 0; k < mixture.modes.size(); ++k) {
    const std::vector<double> log_densities = mixture.modes[k].compute_log_densities(tile.get_z());
    for (std::size_t i = 0; i < tile.get_chain_count(); ++i) {
      const double score =
          log_densities[i] + std::log(mixture.modes[k].weight / -std::log(streams[i].draw_uniform()));
      if (!(score > max_scores[i])) continue;
      max_scores[i] = score;
      tile.get_walkers().get_mode_indices()[i] = static_cast<double>(k);
    }
  }
}

// The destination b is drawn with probability w_b / (1 - w_a). The Jacobian cancels q_b(z') / q_a(z) in the
// responsibilities, which leaves the ratio of posterior / mixture, times (1 - w_a) / (1 - w_b).
void run_affine_jumps(const Target& target, const ModeMixture& mixture, const RandomKey& key,
                      ChainView tile) {
  thread_local Chains proposal_storage;
  const ChainView proposals = proposal_storage.assign_columns(tile);
  transform_chains_by_mode(mixture, &ChainMode::whiten_points, proposals);
  std::vector<double> log_thresholds;
  for (std::size_t i = 0; i < tile.get_chain_count(); ++i) {
    RandomStream random = tile.make_random_stream(key, i);
    const std::size_t source = tile.get_mode_index(i);
    std::size_t destination = source;
    while (destination == source) destination = mixture.select_mode(random.draw_uniform());
    proposals.get_walkers().get_mode_indices()[i] = static_cast<double>(destination);
    log_thresholds.push_back(std::log(random.draw_uniform() * (1 - mixture.modes[destination].weight) /
                                      (1 - mixture.modes[source].weight)));
  }
  unwhiten_by_mode(mixture, proposals);
  target.evaluate_with_gradients(proposals.get_walkers(), proposals.get_gradients(),
                                 target.context.model.on_error);
  const std::vector<double> log_ratios = compute_log_density_ratios(mixture, tile),
                            proposed_log_ratios = compute_log_density_ratios(mixture, proposals);
  std::vector<std::size_t> columns(tile.get_chain_count()), accepted;
  std::iota(columns.begin(), columns.end(), 0);
  for (const std::size_t i : columns) {
    const bool is_accepted = log_thresholds[i] < proposed_log_ratios[i] - log_ratios[i];
    tile.get_jump_flags()[i] = is_accepted ? 1 : 0;
    if (is_accepted) accepted.push_back(i);
  }
  accept_proposals(proposals, accepted, columns, tile);
}

}  // namespace jaunt
