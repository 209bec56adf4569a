#include "sampler/gradient/hmc_transition.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <ranges>
#include <vector>

#include "core/label_partition.hpp"
#include "sampler/moves/leapfrog.hpp"

namespace jaunt {
namespace {

// The divisors of the step size. Most unstable trajectories need only the second.
constexpr std::array kRefinementFactors{1, 2, 8, 32};
// Beyond this range a trajectory is rarely accepted, and a smaller step size is cheaper than waiting.
constexpr double kMaxStableEnergyRange = 8;
constexpr double kMaxDescentEnergyIncrease = 100;
constexpr double kStepJitter = 0.3;

/// The random numbers of one transition, by column of the tile.
struct TransitionDraws {
  PaddedMatrix<float> normals;
  std::vector<double> step_factors, log_uniforms;
};

/// The transition of the chains of one mode.
class ModeTransition {
 public:
  ModeTransition(const Target& target, const ModeMixture& mixture, std::size_t mode_index,
                 const TransitionOptions& options, const TransitionDraws& draws, ChainView tile)
      : target_(target),
        mixture_(mixture),
        mode_index_(mode_index),
        mode_(mixture.modes[mode_index]),
        options_(options),
        draws_(draws),
        tile_(tile) {}

  /// Proposes a trajectory at refinement `level` to the chains in `columns`. Returns the unstable ones.
  std::vector<std::size_t> run_level(std::size_t level, std::span<const std::size_t> columns) const {
    thread_local Chains proposal_storage;
    thread_local PaddedMatrix<double> momenta;
    const ChainView proposals = proposal_storage.assign_columns(tile_, columns);
    gather_columns(draws_.normals.get_view(), columns, momenta);
    mode_.metric.unwhiten_momenta(momenta, momenta);
    const std::vector<double> initial_log_densities = compute_log_densities(proposals);
    const std::vector<TrajectoryOutcome> outcomes = integrate_level(level, proposals, momenta, columns);
    const std::vector<double> log_densities = compute_log_densities(proposals);

    std::vector<std::size_t> unstable_columns, accepted;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (outcomes[c].status == TrajectoryOutcome::Status::unstable) unstable_columns.push_back(columns[c]);
      const double log_ratio =
          log_densities[c] - initial_log_densities[c] + outcomes[c].kinetic_energy_decrease;
      if (draws_.log_uniforms[columns[c]] < log_ratio) accepted.push_back(c);
      if (level > 0) continue;
      tile_.get_acceptance_probabilities()[columns[c]] =
          std::isnan(log_ratio) ? 0 : std::exp(std::min(log_ratio, 0.0));
      tile_.get_outside_support_flags()[columns[c]] =
          outcomes[c].status == TrajectoryOutcome::Status::outside_support ? 1 : 0;
    }
    for (std::size_t coarse_level = 0; coarse_level < level && !accepted.empty(); ++coarse_level)
      accepted = select_unstable_reversals(coarse_level, proposals, momenta, columns, accepted);
    for (const std::size_t c : accepted) proposals.get_walkers().get_consecutive_rejections()[c] = 0;
    accept_proposals(proposals, accepted, columns, tile_);
    return unstable_columns;
  }

 private:
  std::vector<double> compute_log_densities(ChainView chains) const {
    const double* target_values = chains.get_walkers().get_log_density();
    if (options_.responsibility_exponent == 0)
      return {target_values, target_values + chains.get_chain_count()};
    std::vector<double> values = mixture_.compute_log_responsibilities(mode_index_, chains.get_z());
    for (std::size_t c = 0; c < values.size(); ++c)
      values[c] = options_.responsibility_exponent * values[c] + target_values[c];
    return values;
  }

  // Chain c of `chains` has the step size of column columns[c] of the tile.
  std::vector<TrajectoryOutcome> integrate_level(std::size_t level, ChainView chains,
                                                 MatrixView<double> momenta,
                                                 std::span<const std::size_t> columns) const {
    std::vector<double> step_sizes;
    for (const std::size_t column : columns)
      step_sizes.push_back(mode_.step_size * draws_.step_factors[column] / kRefinementFactors[level]);
    const auto step_count =
        static_cast<int>(std::clamp(options_.time_factor * mode_.integration_time / mode_.step_size + 0.5,
                                    1.0, static_cast<double>(options_.max_step_count)));
    const StabilityCriterion criterion = options_.stability == TransitionOptions::Stability::allow_descent
                                             ? StabilityCriterion{kMaxDescentEnergyIncrease, true}
                                             : StabilityCriterion{kMaxStableEnergyRange};
    return integrate_trajectories(target_, mode_.metric, step_count * kRefinementFactors[level], criterion,
                                  {chains.get_walkers(), chains.get_gradients(), momenta, step_sizes});
  }

  // Returns the `candidates`, indices into `proposals`, whose reverse trajectory is unstable at `level`.
  std::vector<std::size_t> select_unstable_reversals(std::size_t level, ChainView proposals,
                                                     MatrixView<double> final_momenta,
                                                     std::span<const std::size_t> columns,
                                                     std::span<const std::size_t> candidates) const {
    thread_local Chains reversals;
    thread_local PaddedMatrix<double> momenta;
    gather_columns(final_momenta, candidates, momenta);
    for (int r = 0; r < momenta.get_row_count(); ++r)
      std::transform(momenta[r], momenta[r] + candidates.size(), momenta[r], std::negate());
    std::vector<std::size_t> candidate_columns, selected;
    for (const std::size_t c : candidates) candidate_columns.push_back(columns[c]);
    const std::vector<TrajectoryOutcome> outcomes =
        integrate_level(level, reversals.assign_columns(proposals, candidates), momenta, candidate_columns);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (outcomes[i].status == TrajectoryOutcome::Status::unstable) selected.push_back(candidates[i]);
    }
    return selected;
  }

  const Target& target_;
  const ModeMixture& mixture_;
  std::size_t mode_index_;
  const ChainMode& mode_;
  const TransitionOptions& options_;
  const TransitionDraws& draws_;
  ChainView tile_;
};

}  // namespace

double get_time_factor(std::int64_t iteration_index) {
  constexpr double kSpread = 0.6;
  return 1 - kSpread +
         2 * kSpread * std::fmod(0.5 + std::numbers::phi * static_cast<double>(iteration_index), 1.0);
}

void run_hmc_transition(const ModeTargets& get_target, const ModeMixture& mixture,
                        const TransitionOptions& options, const RandomKey& key, ChainView tile) {
  thread_local TransitionDraws draws;
  draw_chain_normals(key["momenta"], tile, draws.normals);
  draws.step_factors.clear();
  draws.log_uniforms.clear();
  const RandomKey uniform_key = key["uniforms"];
  for (std::size_t i = 0; i < tile.get_chain_count(); ++i) {
    RandomStream random = tile.make_random_stream(uniform_key, i);
    draws.step_factors.push_back(tile.get_step_factors()[i] *
                                 (1 + kStepJitter * (2 * random.draw_uniform() - 1)));
    draws.log_uniforms.push_back(std::log(random.draw_uniform()));
    ++tile.get_walkers().get_consecutive_rejections()[i];
    tile.get_divergence_flags()[i] = 0;
  }
  const std::size_t level_count =
      options.stability == TransitionOptions::Stability::refine_step_size ? kRefinementFactors.size() : 1;
  for (std::size_t k = 0; k < mixture.modes.size(); ++k) {
    const ModeTransition transition(get_target(k), mixture, k, options, draws, tile);
    std::vector<std::size_t> columns = find_mode_columns(tile, k);
    for (std::size_t level = 0; level < level_count && !columns.empty(); ++level)
      columns = transition.run_level(level, columns);
    for (const std::size_t column : columns) tile.get_divergence_flags()[column] = 1;
  }
}

}  // namespace jaunt
