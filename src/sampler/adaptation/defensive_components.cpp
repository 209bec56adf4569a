#include "sampler/adaptation/defensive_components.hpp"

#include <cmath>

#include "sampler/adaptation/proposal_batch.hpp"

namespace jaunt {
namespace {

// Mixture weights. They bound the importance weights, and cost about as large a fraction of the proposals.
constexpr double kPriorComponentWeight = 0.004, kTemperedComponentWeight = 0.025;
// At this beta the weights of posterior draws are still usable, and the tails have several times their mass.
constexpr double kTemperedComponentBeta = 0.7;
// The annealing samples in this range of beta reach the plateaus, and are narrower than the prior.
constexpr double kMinDefensiveBeta = 0.04, kMaxDefensiveBeta = 0.8;
constexpr int kMaxTemperedComponentCount = 6;
constexpr std::size_t kTemperedSubsampleSize = 1500;  // Enough for that many components.
// A component that is separated from a mode by less than this adds nothing to that mode's heavy tail.
constexpr double kConcentricSeparation = 0.15;

// In high dimensions a tempered posterior does not overlap the posterior, and a few components cannot follow
// the tails of many modes.
bool needs_tempered_components(const ModeSet& mode_set) {
  constexpr int kMaxDimension = 12;
  constexpr std::size_t kMaxModeCount = 4;
  return mode_set.get_dimension() <= kMaxDimension && mode_set.modes.size() <= kMaxModeCount;
}

std::vector<GaussianComponent> fit_broad_components(const ModeSet& mode_set,
                                                    const ReplicatedPoints& prior_draws,
                                                    const ReplicatedPoints& tempered_points,
                                                    std::span<const double> weights, const RandomKey& key) {
  std::vector<GaussianComponent> components;
  const ReplicatedPoints prior_points = prior_draws.select_in_support();
  if (const auto gaussian =
          fit_gaussian(prior_points.get_view().get_z(), std::vector(prior_points.get_point_count(), 1.0)))
    components.push_back({kPriorComponentWeight, *gaussian});
  const auto gaussian = tempered_points.get_point_count() == 0
                            ? std::nullopt
                            : fit_gaussian(tempered_points.get_view().get_z(), weights);
  if (!gaussian) return components;
  for (const GaussianComponent& component : fit_gaussian_mixture(
           *gaussian, {}, tempered_points.get_view().get_z(), weights, kMaxTemperedComponentCount, key)) {
    const auto is_concentric = [&](const ModeFit& mode) {
      return compute_separation(mode.get_gaussian(), component.gaussian, 1) < kConcentricSeparation;
    };
    if (std::ranges::none_of(mode_set.modes, is_concentric))
      components.push_back({kTemperedComponentWeight * std::sqrt(component.weight), component.gaussian});
  }
  return components;
}

// Multiplies each weight by the fourth power of its point's distance to the nearest mode, and truncates the
// largest weights so that the ESS suffices for a fit.
ImportanceWeights reweight_toward_tails(ImportanceWeights importance_weights, const ReplicatedPoints& points,
                                        const MixtureProposal& proposal, int dimension) {
  const std::vector<float> squared_distances =
      compute_nearest_mode_distances(proposal, points.get_view().get_z());
  std::vector<double>& weights = importance_weights.weights;
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] *= square(squared_distances[importance_weights.columns[i]]);
  const std::vector<std::size_t> top_indices =
      find_top_indices(weights, 1 + static_cast<std::size_t>(compute_min_fit_ess(dimension)));
  for (const std::size_t i : top_indices) weights[i] = weights[top_indices.back()];
  return importance_weights;
}

}  // namespace

void DefensiveComponents::fit_to_annealing_samples(const ModeSet& mode_set, const AnnealingSamples& samples,
                                                   const RandomKey& key) {
  if (!needs_tempered_components(mode_set)) {
    broad_components = fit_broad_components(mode_set, samples.prior_draws, {}, {}, key);
    return;
  }
  std::vector<double> weights = samples.betas;
  for (double& beta : weights) beta = beta > kMinDefensiveBeta && beta < kMaxDefensiveBeta ? 1 : 0;
  broad_components =
      fit_broad_components(mode_set, samples.prior_draws, samples.tempered_points, weights, key);
}

void DefensiveComponents::fit_to_sample_buffer(const ModeSet& mode_set,
                                               const ImportanceSampleBuffer& sample_buffer,
                                               const ReplicatedPoints& prior_draws, const RandomKey& key) {
  if (!needs_tempered_components(mode_set)) {
    broad_components = fit_broad_components(mode_set, prior_draws, {}, {}, key);
    return;
  }
  const ReplicatedPoints& points = sample_buffer.get_points();
  const ImportanceWeights tempered_weights = sample_buffer.compute_fitting_weights(
      kTemperedComponentBeta, 2 * compute_min_fit_ess(mode_set.get_dimension()));
  const WeightedSubsample subsample =
      reweight_toward_tails(tempered_weights, points, make_mixture_proposal(mode_set, *this),
                            mode_set.get_dimension())
          .draw_weighted_subsample(kTemperedSubsampleSize, RandomStream(key["thin"]));
  broad_components = fit_broad_components(
      mode_set, prior_draws, points.select_columns(subsample.column_indices), subsample.weights, key);
}

MixtureProposal make_mixture_proposal(const ModeSet& mode_set,
                                      const DefensiveComponents& defensive_components) {
  MixtureProposal proposal{{}, {}, defensive_components.broad_components};
  for (const Gaussian& gaussian : defensive_components.funnel_components)
    proposal.defensive_components.push_back({kFunnelComponentWeight, gaussian});
  const double log_evidence = mode_set.compute_log_evidence();
  for (const ModeFit& mode : mode_set.modes) {
    proposal.modes.push_back(mode.fit.proposal);
    proposal.mode_masses.push_back(std::exp(mode.log_mass - log_evidence));
  }
  return proposal;
}

}  // namespace jaunt
