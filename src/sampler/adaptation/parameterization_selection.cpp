#include "sampler/adaptation/parameterization_selection.hpp"

#include <array>
#include <cmath>

#include "core/numbers.hpp"
#include "stats/effective_sample_size.hpp"
#include "stats/resampling.hpp"

namespace jaunt {
namespace {

// Above this dimension, trying each parameter's transforms in turn costs more than it gains.
constexpr int kMaxCoordinateSearchDimension = 16;

// A smaller gain in the divergence is within its sampling noise, and a change discards the fits.
constexpr double kMinDivergenceGain = 0.03;
// A lighter mode has no influence on the choice.
constexpr double kMinSelectionMassFraction = 1e-3;
// A mode's subsample has enough points for a Gaussian fit, and more for a heavy mode.
constexpr double kBaseSelectionSampleSize = 100, kSelectionSampleSizePerDimension = 6,
                 kSelectionSampleSizePerMass = 300;

std::vector<WeightedModeSample> subsample_modes(const ReplicatedPoints& points,
                                                std::span<const ImportanceWeights> weights_by_mode,
                                                int dimension, const RandomKey& key) {
  double log_total_mass = -kInfinity;
  for (const ImportanceWeights& importance_weights : weights_by_mode)
    log_total_mass = compute_log_add_exp(log_total_mass, importance_weights.log_mass);
  std::vector<WeightedModeSample> samples;
  for (const ImportanceWeights& importance_weights : weights_by_mode) {
    const double mass_fraction = std::exp(importance_weights.log_mass - log_total_mass);
    if (!(mass_fraction > kMinSelectionMassFraction)) continue;
    WeightedSubsample subsample = importance_weights.draw_weighted_subsample(
        static_cast<std::size_t>(kBaseSelectionSampleSize + kSelectionSampleSizePerMass * mass_fraction +
                                 kSelectionSampleSizePerDimension * dimension),
        RandomStream(key, samples.size()));
    for (double& weight : subsample.weights) weight *= mass_fraction;
    samples.push_back({points.select_columns(subsample.column_indices), subsample.weights});
  }
  return samples;
}

// Returns the KL divergence from the modes to their fitted Gaussians, up to a constant that is independent of
// `parameterization`.
double compute_gaussian_divergence(const ParameterSpace& space, const Parameterization& parameterization,
                                   std::span<const WeightedModeSample> samples) {
  double sum = 0;
  for (const auto& [points, weights] : samples) {
    const WalkerView view = points.get_view();
    space.to_sampler_space(parameterization, view.get_x(), view.get_z(), view.get_log_prior());
    const auto gaussian = fit_gaussian(view.get_z(), weights);
    if (!gaussian && compute_kish_ess(weights) > compute_min_covariance_ess(view.dimension)) return kInfinity;
    for (std::size_t i = 0; gaussian && i < weights.size(); ++i)
      sum += weights[i] * (gaussian->get_log_det_cholesky() + view.get_log_prior()[i]);
  }
  return std::isfinite(sum) ? sum : kInfinity;
}

double select_branch_cut(const ParameterSpace::ParameterBlock& block, double origin, double branch_cut,
                         std::span<const WeightedModeSample> samples) {
  constexpr int kBinCount = 24;
  // Moving the cut discards the fits, so it stays unless its penalty is twice the least, plus this much.
  constexpr double kPenaltyTolerance = 0.02;
  const auto compute_bin_index = [&](double x) {
    const double phase = (x - origin) / block.period;
    return std::min(static_cast<int>((phase - std::floor(phase)) * kBinCount), kBinCount - 1);
  };
  // A point's penalty halves with each bin of distance, so that the branch cut falls in the middle of the
  // widest gap.
  std::array<double, kBinCount> bin_penalties{};
  for (const auto& [points, weights] : samples) {
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const int bin_index = compute_bin_index(points.get_view().get_x()[block.first_element][i]);
      for (int b = 0; b < kBinCount; ++b) {
        bin_penalties[b] += std::ldexp(weights[i], -std::min((b - bin_index + kBinCount) % kBinCount,
                                                             (bin_index - b + kBinCount) % kBinCount));
      }
    }
  }
  const auto* min_penalty = std::min_element(bin_penalties.begin(), bin_penalties.end());
  if (bin_penalties[compute_bin_index(branch_cut)] < 2 * *min_penalty + kPenaltyTolerance) return branch_cut;
  return origin + block.period * (static_cast<double>(min_penalty - bin_penalties.begin()) + 0.5) / kBinCount;
}

Parameterization replace_transform(Parameterization parameterization,
                                   const ParameterSpace::ParameterBlock& block, TransformKind transform) {
  std::fill_n(parameterization.transforms.begin() + block.first_coordinate, block.coordinate_count,
              transform);
  return parameterization;
}

}  // namespace

Parameterization select_branch_cuts(const ParameterSpace& space, Parameterization parameterization,
                                    std::span<const WeightedModeSample> samples) {
  const std::vector<double> origins = space.make_parameterization(TransformKind::identity).branch_cuts;
  for (const ParameterSpace::ParameterBlock& block : space.get_blocks()) {
    double& branch_cut = parameterization.branch_cuts[block.first_coordinate];
    if (block.period > 0)
      branch_cut = select_branch_cut(block, origins[block.first_coordinate], branch_cut, samples);
  }
  return parameterization;
}

Parameterization select_parameterization(const ParameterSpace& space, const Parameterization& current,
                                         const ReplicatedPoints& points,
                                         std::span<const ImportanceWeights> weights_by_mode,
                                         bool should_keep_transforms, const RandomKey& key) {
  const std::vector<WeightedModeSample> samples =
      subsample_modes(points, weights_by_mode, space.get_dimension(), key);
  Parameterization best_parameterization = select_branch_cuts(space, current, samples);
  if (should_keep_transforms && best_parameterization == current) return current;

  double min_divergence = compute_gaussian_divergence(space, best_parameterization, samples);
  const auto evaluate_candidate = [&](const Parameterization& parameterization) {
    const double divergence = parameterization == best_parameterization
                                  ? kInfinity
                                  : compute_gaussian_divergence(space, parameterization, samples);
    if (divergence > min_divergence - kMinDivergenceGain) return;
    min_divergence = divergence;
    best_parameterization = parameterization;
  };
  // A curved ridge becomes linear only when the transforms of all its parameters change together.
  evaluate_candidate(
      {space.make_parameterization(TransformKind::identity).transforms, best_parameterization.branch_cuts});
  evaluate_candidate({space.make_parameterization(TransformKind::normal_score).transforms,
                      best_parameterization.branch_cuts});
  for (const ParameterSpace::ParameterBlock& block : space.get_blocks()) {
    if (space.get_dimension() > kMaxCoordinateSearchDimension) break;
    for (const TransformKind transform : block.allowed_transforms)
      evaluate_candidate(replace_transform(best_parameterization, block, transform));
  }
  return best_parameterization;
}

}  // namespace jaunt
