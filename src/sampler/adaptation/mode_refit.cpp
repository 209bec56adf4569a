#include "sampler/adaptation/mode_refit.hpp"

#include <cmath>

#include "parallel/distributed_map.hpp"
#include "sampler/adaptation/parameterization_selection.hpp"
#include "sampler/adaptation/stream_labels.hpp"
#include "stats/effective_sample_size.hpp"

namespace jaunt {
namespace {

constexpr double kMinNetworkMassFraction = 3e-4;  // A mode with a lower mass fraction gets no network.
// Above this dimension, a network has too many weights to train at an ESS of a few dozen, and retraining it
// in another parameterization is too slow.
constexpr int kMaxFastTrainingDimension = 56;
constexpr double kMinTrainingEss = 60;  // Of the square roots of the weights.
// Tempered weights keep at least this fraction of a mode's points, so that a large batch gives a precise
// step.
constexpr double kMinFitEssFraction = 0.06;
// Modes below these log mass fractions neither delay a change of parameterization, nor protect their networks
// from one, nor survive without a fit.
constexpr double kDelayingLogMassFraction = -7, kProtectedLogMassFraction = -4.5,
                 kSurvivingLogMassFraction = -5;
// Above this power of the weights, a network has learned more than a new parameterization would gain.
constexpr double kAdvancedTrainingPower = 0.25;
constexpr double kMaxLogMassMargin = 10;  // Plus the dimension.

// Assigns each buffered point to its mode, and returns the fitting weights of each mode.
std::vector<ImportanceWeights> compute_weights_by_mode(const MixtureProposal& proposal,
                                                       ImportanceSampleBuffer& sample_buffer) {
  const WalkerView points = sample_buffer.get_points().get_view();
  if (proposal.get_mode_count() > 1) {
    std::vector<double> unused(points.get_point_count());
    proposal.compute_log_density(proposal.compute_mixture_weights(), points.get_z(), unused.data(),
                                 points.get_mode_indices());
  } else {
    std::fill_n(points.get_mode_indices(), points.get_point_count(), 0.0);
  }
  std::vector<ImportanceWeights> weights_by_mode(proposal.get_mode_count());
  parallel_for(proposal.get_mode_count(), [&](std::size_t k) {
    const auto latest_point_count = static_cast<double>(
        sample_buffer.compute_latest_batch_weights(1, static_cast<int>(k), 0).columns.size());
    weights_by_mode[k] = sample_buffer.compute_fitting_weights(
        1, std::max(compute_min_fit_ess(points.dimension), kMinFitEssFraction * latest_point_count),
        static_cast<int>(k));
  });
  return weights_by_mode;
}

// Returns whether the parameterization changed. A change invalidates every mode proposal, so it is deferred
// until each significant mode has enough ESS for a new fit. Once the network training of a high-mass mode is
// advanced, only a branch cut that splits a mode justifies a change.
bool update_parameterization(const ParameterSpace& space, AdaptationState& state,
                             std::span<ImportanceWeights> weights_by_mode, double log_evidence,
                             const RandomKey& key) {
  bool should_keep_transforms = false;
  for (std::size_t k = 0; k < weights_by_mode.size(); ++k) {
    const bool has_sufficient_ess =
        weights_by_mode[k].ess > compute_min_covariance_ess(space.get_dimension());
    if (!has_sufficient_ess && weights_by_mode[k].log_mass + state.mode_set.modes[k].log_mass_margin >
                                   log_evidence + kDelayingLogMassFraction)
      return false;
    const bool is_training_advanced = weights_by_mode[k].power > kAdvancedTrainingPower ||
                                      space.get_dimension() > kMaxFastTrainingDimension;
    const bool has_high_mass = weights_by_mode[k].log_mass > log_evidence + kProtectedLogMassFraction;
    should_keep_transforms =
        should_keep_transforms || !has_sufficient_ess ||
        (state.mode_set.modes[k].fit.candidate_network && is_training_advanced && has_high_mass);
  }
  const Parameterization parameterization =
      select_parameterization(space, state.mode_set.parameterization, state.sample_buffer.get_points(),
                              weights_by_mode, should_keep_transforms, key);
  if (parameterization == state.mode_set.parameterization) return false;
  // log_volumes are in the units of the previous parameterization, and need its Jacobian.
  const WalkerView points = state.sample_buffer.get_points().get_view();
  const std::vector previous_log_proposal_density(
      points.get_log_proposal_density(), points.get_log_proposal_density() + points.get_point_count());
  state.reparameterize(space, parameterization);
  for (ImportanceWeights& importance_weights : weights_by_mode) {
    for (std::size_t i = 0; i < importance_weights.columns.size(); ++i)
      importance_weights.log_volumes[i] += previous_log_proposal_density[importance_weights.columns[i]] -
                                           points.get_log_proposal_density()[importance_weights.columns[i]];
  }
  return true;
}

std::optional<ModeProposalFit> refit_mode(const ModeSet& mode_set,
                                          const ImportanceSampleBuffer& sample_buffer, std::size_t k,
                                          const ModeProposalFit* previous_fit,
                                          const ImportanceWeights& importance_weights, double log_evidence,
                                          bool should_train_new_candidate, const RandomKey& key,
                                          const Communicator* communicator) {
  const TrainingSet points = sample_buffer.make_training_set(importance_weights);
  const double mass_fraction =
      std::exp(importance_weights.log_mass + mode_set.modes[k].log_mass_margin - log_evidence);
  if (!(mass_fraction > kMinNetworkMassFraction))
    return fit_mode_proposal(previous_fit, points, std::nullopt, key);
  if (importance_weights.power == 1)
    return fit_mode_proposal(previous_fit, points,
                             NetworkTrainingRequest{points, mass_fraction, should_train_new_candidate}, key,
                             communicator);
  TrainingSet untempered_points =
      sample_buffer.make_training_set(sample_buffer.compute_count_balanced_weights(static_cast<int>(k)));
  untempered_points.has_degenerate_weights = true;
  // If even the square roots of the weights have a low ESS, the network is trained and scored on the tempered
  // weights.
  std::vector<double> sqrt_weights = untempered_points.weights;
  for (double& sqrt_weight : sqrt_weights) sqrt_weight = std::sqrt(sqrt_weight);
  const int d = untempered_points.z.get_row_count();
  const bool is_trainable = compute_kish_ess(sqrt_weights) >
                            (d > kMaxFastTrainingDimension ? compute_min_fit_ess(d) : kMinTrainingEss);
  return fit_mode_proposal(previous_fit, points,
                           NetworkTrainingRequest{is_trainable ? untempered_points : points, mass_fraction,
                                                  should_train_new_candidate && is_trainable},
                           key, communicator);
}

}  // namespace

bool refit_modes(const EvaluationContext& context, AdaptationState& state, bool should_train_new_candidate,
                 const RandomKey& key) {
  std::vector<ImportanceWeights> weights_by_mode =
      compute_weights_by_mode(state.make_proposal(), state.sample_buffer);
  double log_evidence = -kInfinity;
  for (const ImportanceWeights& importance_weights : weights_by_mode)
    log_evidence = compute_log_add_exp(log_evidence, importance_weights.log_mass);
  const bool is_reparameterized = update_parameterization(context.get_space(), state, weights_by_mode,
                                                          log_evidence, key[kParameterizationStream]);
  const auto refit_mode_at = [&](std::size_t k, const Communicator* communicator) {
    return refit_mode(state.mode_set, state.sample_buffer, k,
                      is_reparameterized ? nullptr : &state.mode_set.modes[k].fit, weights_by_mode[k],
                      log_evidence, should_train_new_candidate, key[k], communicator);
  };
  // The ranks divide the modes or, if there is only one, its candidate networks.
  auto fits = weights_by_mode.size() == 1
                  ? std::vector{refit_mode_at(0, &context.communicator)}
                  : map_distributed(context.communicator, weights_by_mode.size(),
                                    [&](std::size_t k) { return refit_mode_at(k, nullptr); });
  std::vector<ModeFit> refitted_modes;
  for (std::size_t k = 0; k < weights_by_mode.size(); ++k) {
    const ImportanceWeights& importance_weights = weights_by_mode[k];
    // Remove a mode whose points have all been assigned to other modes.
    if (!fits[k] &&
        (is_reparameterized || importance_weights.log_mass < log_evidence + kSurvivingLogMassFraction))
      continue;
    // Weights that require the power p have a log variance near 1 / p^2, and the log of their sample mean is
    // too low by half of that.
    const double log_mass_margin = importance_weights.power < 1
                                       ? std::min(1 / square(importance_weights.power),
                                                  kMaxLogMassMargin + context.get_space().get_dimension())
                                       : 0;
    refitted_modes.push_back({fits[k] ? std::move(*fits[k]) : state.mode_set.modes[k].fit,
                              importance_weights.log_mass, log_mass_margin});
  }
  if (log_evidence > -kInfinity) state.mode_set.modes = std::move(refitted_modes);
  const bool is_reclustered = state.mode_set.recluster_modes();
  state.defensive_components.fit_to_sample_buffer(
      state.mode_set, state.sample_buffer, state.annealing_samples.prior_draws, key[kDefensiveFitStream]);
  return is_reclustered || is_reparameterized;
}

}  // namespace jaunt
