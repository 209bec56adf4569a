#include "sampler/adaptation/annealing.hpp"

#include <cmath>

#include "parallel/distributed_map.hpp"
#include "sampler/adaptation/batch_width.hpp"
#include "sampler/adaptation/parameterization_selection.hpp"
#include "sampler/adaptation/proposal_batch.hpp"
#include "sampler/adaptation/stream_labels.hpp"

namespace jaunt {
namespace {

// Larger batches allow larger steps in beta, but with diminishing returns.
constexpr double kDrawsPerEffectiveSample = 6;
// Older batches are too far from the current beta to add any ESS.
constexpr std::size_t kAnnealingBatchCount = 3;
// A long run can afford better fits: their ESS is this multiple of the root of the target, up to a limit.
constexpr double kFitEssPerRootTarget = 0.7, kMaxScaledTargetEss = 2e5;
// Beta advances only if the ESS exceeds the required one by this ratio. Otherwise the required ESS grows by
// it, up to what a mixture of several components needs.
constexpr double kFitEssGrowthRatio = 1.3, kMaxGrownFitEss = 400;
// Each step reduces the volume by a constant factor. This many cover any posterior that doubles can resolve.
constexpr int kMaxAnnealingIterationCount = 300;
// Under a flat prior the mixture may keep stalling, as on an improper posterior. Later stages diagnose that.
constexpr int kMaxFlatPriorStallCount = 40;
// If the last batch has fewer effective samples per draw, the masses may be off by a factor of e.
constexpr double kMinReliableEfficiency = 0.1;
// The defensive components are fitted to this many points of each temperature.
constexpr std::size_t kRetainedSamplesPerIteration = 100;
// Bounds the draws that are kept for the mode search. The early ones cover the most of the prior.
constexpr std::size_t kMaxUnscreenedValueCount = 200'000;
// Selecting a parameterization costs as much as a fit in 16 dimensions. Above that, it runs at this interval.
constexpr int kMaxCheapSelectionDimension = 16, kSelectionInterval = 8;

void append_annealing_samples(AnnealingSamples& samples, const ImportanceSampleBuffer& sample_buffer,
                              const ImportanceWeights& importance_weights, double beta,
                              const RandomKey& key) {
  samples.tempered_points.append_points(sample_buffer.get_points().select_columns(
      importance_weights.resample_columns(kRetainedSamplesPerIteration, RandomStream(key))));
  samples.betas.resize(samples.tempered_points.get_point_count(), beta);
}

}  // namespace

Annealing::Annealing(const EvaluationContext& context, double target_ess)
    : context_(&context),
      min_fit_ess_(std::max(compute_min_fit_ess(context.get_space().get_dimension()),
                            kFitEssPerRootTarget * std::sqrt(std::min(target_ess, kMaxScaledTargetEss)))),
      fit_ess_(min_fit_ess_),
      // A flat prior cannot be sampled, so beta starts at 1 and mirror descent starts from a broad Gaussian
      // in the normal scores.
      beta_(context.get_space().has_flat_prior() ? 1 : 0) {}

ImportanceWeights Annealing::advance_beta(const ImportanceSampleBuffer& buffer) {
  const auto increase_beta = [&](const std::function<double(double)>& compute_ess) {
    if (beta_ == 1) return;
    const double step =
        find_largest_step(1 - beta_, [&](double s) { return compute_ess(beta_ + s) >= fit_ess_; });
    beta_ = step == 1 - beta_ ? 1 : beta_ + step;
  };
  if (buffer.estimate_ess(beta_) > kFitEssGrowthRatio * fit_ess_) {
    stall_count_ = 0;
    increase_beta([&](double beta) { return buffer.estimate_ess(beta); });
    return buffer.compute_weights(beta_);
  }
  // The mixture fits poorly. A larger fit_ess_ allows more components; after two stalls, beta increases
  // regardless.
  if (++stall_count_ >= 2) {
    const double power = buffer.compute_fitting_weights(beta_, 2 * fit_ess_).power;
    increase_beta([&](double beta) { return buffer.compute_latest_batch_weights(beta, {}, power).ess; });
  }
  ImportanceWeights importance_weights = buffer.compute_fitting_weights(beta_, fit_ess_);
  fit_ess_ = std::min(kFitEssGrowthRatio * fit_ess_, std::max(min_fit_ess_, kMaxGrownFitEss));
  return importance_weights;
}

// Returns whether the weights sufficed for a fit.
bool Annealing::refit_mixture(AdaptationState& state, const ImportanceWeights& importance_weights,
                              const RandomKey& key) const {
  const ParameterSpace& space = context_->get_space();
  ModeSet& mode_set = state.mode_set;
  const Parameterization parameterization =
      space.get_dimension() <= kMaxCheapSelectionDimension || iteration_count_ % kSelectionInterval == 0
          ? select_parameterization(space, mode_set.parameterization, state.sample_buffer.get_points(),
                                    {&importance_weights, 1}, false, key[kParameterizationStream])
          : mode_set.parameterization;
  const ModeProposalFit* previous_fit =
      mode_set.modes.empty() || parameterization != mode_set.parameterization ? nullptr
                                                                              : &mode_set.modes[0].fit;
  if (parameterization != mode_set.parameterization) state.reparameterize(space, parameterization);
  const auto fit =
      map_distributed(context_->communicator, 1, [&](std::size_t) {
        return fit_mode_proposal(previous_fit, state.sample_buffer.make_training_set(importance_weights),
                                 std::nullopt, key["fit"]);
      }).front();
  if (!fit && previous_fit == nullptr) mode_set.modes.clear();
  if (fit) mode_set.modes = {{*fit, importance_weights.log_mass}};
  return fit.has_value();
}

BatchSequence Annealing::run_step(AdaptationState& state, RandomKey key, bool& is_finished) {
  const ParameterSpace& space = context_->get_space();
  if (!state.mode_set.modes.empty()) {
    const MixtureProposal proposal = state.make_proposal();
    ProposalBatch batch = draw_proposal_batch(space, state.mode_set.parameterization, proposal,
                                              proposal.compute_mixture_weights(),
                                              round_to_batch_width(kDrawsPerEffectiveSample * fit_ess_), key);
    co_yield batch;
    batch.remove_outside_support();
    state.sample_buffer.add_batch(batch.points, batch.draw_count, kAnnealingBatchCount);
    ReplicatedPoints& unscreened_points = state.annealing_samples.unscreened_points;
    if (unscreened_points.get_point_count() * space.get_dimension() < kMaxUnscreenedValueCount)
      unscreened_points.append_points(batch.points);
  }
  const ImportanceWeights importance_weights = advance_beta(state.sample_buffer);
  append_annealing_samples(state.annealing_samples, state.sample_buffer, importance_weights, beta_,
                           key[kAnnealingSubsampleStream]);
  const bool has_fit = refit_mixture(state, importance_weights, key);
  const bool has_reached_posterior =
      beta_ == 1 && (!space.has_flat_prior() || stall_count_ == 0 || stall_count_ > kMaxFlatPriorStallCount);
  is_finished = !has_fit || has_reached_posterior || ++iteration_count_ >= kMaxAnnealingIterationCount;
  if (!is_finished) co_return;
  if (beta_ < 1) state.mode_set.modes.clear();
  const double efficiency =
      state.sample_buffer.compute_latest_batch_weights(1).ess / (kDrawsPerEffectiveSample * fit_ess_);
  for (ModeFit& mode : state.mode_set.modes)
    mode.log_mass_margin = efficiency < kMinReliableEfficiency ? 1 : 0;
  state.mode_set.recluster_modes();
}

void Annealing::serialize(Archive& archive) {
  archive("least_size", min_fit_ess_);
  archive("size", fit_ess_);
  archive("beta", beta_);
  archive("rounds", iteration_count_);
  archive("stalls", stall_count_);
}

}  // namespace jaunt
