#include "sampler/gradient/annealed_teleport.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/numbers.hpp"
#include "sampler/gradient/hmc_transition.hpp"
#include "sampler/gradient/mode_jumps.hpp"

namespace jaunt {
namespace {

constexpr int kMaxAnnealingStepCount = 64;
// For the same cost, many short trajectories follow the changing density better than a few long ones.
constexpr double kAnnealingTimeFactor = 0.5;

/// posterior^beta q_k^(1 - beta). Times r_k^beta, it is proportional to q_k (posterior / mixture)^beta.
class AnnealedModeTarget final : public Target {
 public:
  AnnealedModeTarget(const Target& posterior, const ChainMode& mode)
      : Target(posterior.context, posterior.parameterization), mode_(mode) {}

  double beta = 1;

  void evaluate_with_gradients(WalkerView points, MatrixView<double> gradients,
                               ErrorPolicy policy) const override {
    Target::evaluate_with_gradients(points, gradients, policy);
    thread_local PaddedMatrix<double> potential_gradients;
    potential_gradients.reshape(points.dimension, points.get_point_count());
    mode_.compute_potential_gradients(points.get_z(), potential_gradients);
    const std::vector<double> log_densities = mode_.compute_log_densities(points.get_z());
    for (std::size_t i = 0; i < points.get_point_count(); ++i) {
      double& log_density = points.get_log_density()[i];
      if (log_density > -kInfinity) log_density = beta * log_density + (1 - beta) * log_densities[i];
    }
    for (int r = 0; r < points.dimension; ++r) {
      for (std::size_t i = 0; i < points.get_point_count(); ++i)
        gradients[r][i] = beta * gradients[r][i] - (1 - beta) * potential_gradients[r][i];
    }
  }

 private:
  const ChainMode& mode_;
};

// Level 0 is the mixture, and level_count + 1 the posterior. The levels are densest at both ends, where the
// tails of one density dominate the weights.
double compute_level_beta(int level, int level_count) {
  return square(std::sin(std::numbers::pi / 2 * level / (level_count + 1)));
}

// Moves the evaluated `chains` through the intermediate levels, and returns their log weights.
std::vector<double> anneal_chains(const Target& posterior, const ModeMixture& mixture, int level_count,
                                  bool is_forward, const RandomKey& key, ChainView chains) {
  std::vector<AnnealedModeTarget> targets;
  for (std::size_t k = 0; level_count > 0 && k < mixture.modes.size(); ++k)
    targets.emplace_back(posterior, mixture.modes[k]);
  std::vector<double> log_weights(chains.get_chain_count());
  for (int interval = 0;; ++interval) {
    const int lower_level = is_forward ? interval : level_count - interval;
    const double lower_beta = compute_level_beta(lower_level, level_count),
                 upper_beta = compute_level_beta(lower_level + 1, level_count);
    const std::vector<double> log_ratios = compute_log_density_ratios(mixture, chains);
    for (std::size_t i = 0; i < log_weights.size(); ++i)
      log_weights[i] += (upper_beta - lower_beta) * log_ratios[i];
    if (interval == level_count) return log_weights;

    const double beta = is_forward ? upper_beta : lower_beta;
    for (std::size_t k = 0; k < targets.size(); ++k) {
      thread_local Chains scratch;
      targets[k].beta = beta;
      const std::vector<std::size_t> columns = find_mode_columns(chains, k);
      const ChainView members = scratch.assign_columns(chains, columns);
      if (columns.empty()) continue;
      targets[k].evaluate_with_gradients(members.get_walkers(), members.get_gradients(),
                                         posterior.context.model.on_error);
      for (std::size_t c = 0; c < columns.size(); ++c)
        copy_column(members.matrix, c, chains.matrix, columns[c]);
    }
    run_hmc_transition([&](std::size_t k) -> const Target& { return targets[k]; }, mixture,
                       {.max_step_count = kMaxAnnealingStepCount,
                        .time_factor = kAnnealingTimeFactor,
                        .stability = TransitionOptions::Stability::reject,
                        .responsibility_exponent = beta},
                       key[interval], chains);
  }
}

}  // namespace

std::vector<PathWeights> run_annealed_teleports(const Target& target, const ModeMixture& mixture,
                                                int level_count, const RandomKey& key, ChainView tile) {
  thread_local Chains path_storage;
  thread_local PaddedMatrix<float> normals;
  const ChainView paths = path_storage.assign_columns(tile);
  const std::vector<double> reverse_weights =
      anneal_chains(target, mixture, level_count, false, key["reverse"], paths);

  draw_chain_normals(key["origins"], tile, normals);
  copy_rows(normals.get_view(), paths.get_z());
  std::vector<double> log_uniforms;
  const RandomKey uniform_key = key["uniforms"];
  for (std::size_t i = 0; i < tile.get_chain_count(); ++i) {
    RandomStream random = tile.make_random_stream(uniform_key, i);
    paths.get_walkers().get_mode_indices()[i] =
        static_cast<double>(mixture.select_mode(random.draw_uniform()));
    log_uniforms.push_back(std::log(random.draw_uniform()));
  }
  unwhiten_by_mode(mixture, paths);
  const auto evaluate_posterior = [&] {
    target.evaluate_with_gradients(paths.get_walkers(), paths.get_gradients(), target.context.model.on_error);
  };
  evaluate_posterior();
  const std::vector<double> forward_weights =
      anneal_chains(target, mixture, level_count, true, key["forward"], paths);
  if (level_count > 0) evaluate_posterior();

  std::vector<PathWeights> weights;
  std::vector<std::size_t> columns(tile.get_chain_count()), accepted;
  std::iota(columns.begin(), columns.end(), 0);
  for (const std::size_t i : columns) {
    weights.push_back({forward_weights[i], reverse_weights[i]});
    if (!(log_uniforms[i] < forward_weights[i] - reverse_weights[i])) continue;
    accepted.push_back(i);
    if (paths.get_mode_index(i) != tile.get_mode_index(i)) tile.get_jump_flags()[i] = 1;
    paths.get_walkers().get_consecutive_rejections()[i] = 0;
  }
  accept_proposals(paths, accepted, columns, tile);
  return weights;
}

}  // namespace jaunt
