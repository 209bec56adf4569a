#include "sampler/adaptation/mixture_refinement.hpp"

#include <cmath>
#include <numeric>

#include "sampler/adaptation/batch_width.hpp"
#include "sampler/adaptation/mode_refit.hpp"
#include "sampler/adaptation/stream_labels.hpp"

namespace jaunt {
namespace {

// A batch has this many draws for each effective sample that a mode's Gaussian fit needs.
constexpr double kDrawsPerFitEss = 5;
// A run's sampling cost is proportional to its target ESS, and the error of a fit to the inverse of its
// draws. So the best batch size is proportional to the root of the target. It grows by a ratio after two
// iterations.
constexpr double kFirstDrawsPerRootEss = 12, kMaxDrawsPerRootEss = 50, kDrawGrowthRatio = 1.2;
// These bound the time and the memory of the fits, for one mode and for all.
constexpr double kMaxDrawsPerMode = 20'000, kMaxDrawsPerIteration = 60'000;
constexpr double kMinFullyDrawnModeCount = 8;  // The limit never takes draws from this few modes.
// Older batches come from worse proposals. Half as many are kept if they are large.
constexpr std::size_t kRefinementBatchCount = 4;
// A mode below the first log mass fraction gets half of the draws. One below the second need not be reliable.
constexpr double kLowLogMassFraction = -6, kUnimportantLogMassFraction = -5;
// Modes with a lower mass fraction take too few proposals for their cost to matter.
constexpr double kMinCostMassFraction = 2e-3;

// Until a network fits the bulk, the tails and the defensive components get more draws than in sampling, so
// that they have training points. After that, oversampling supplies those.
constexpr double kTrainingTailWeight = 0.12, kOversampledTailWeight = 0.02, kTrainingDefensiveRatio = 3;
constexpr int kTailOversamplingFactor = 6;
// New networks are tried at the first interval, and after kEarlyIterationCount at the second.
constexpr int kEarlyCandidateInterval = 3, kLateCandidateInterval = 6, kEarlyIterationCount = 10;

// Mirror descent from a poor approximation takes longer in more dimensions.
constexpr int kBaseRefinementIterationLimit = 30, kDimensionsPerExtraIteration = 4;
// The evidence has converged if it changes by less than this, or than twice its standard error.
constexpr double kMaxLogEvidenceChange = 0.03;
// Limits on the iterations with reliable masses: for waiting on the mode structure, and in all.
constexpr int kMaxStructureIterationCount = 8, kMaxReliableIterationCount = 15;
// A mode that costs more proposals per effective sample than both of these may span two modes.
constexpr double kMaxModeCost = 5, kMaxModeCostRatio = 3;
// The proposals per effective sample of a perfect fit, given the defensive components, and the error of an
// estimate from one batch.
constexpr double kIdealCost = 1.4, kCostUncertainty = 0.5;
// Refinement has stalled if this many iterations did not reduce the cost to this fraction. It then ends once
// it has spent the given fraction of the excess evaluations.
constexpr int kStallIterationCount = 3;
constexpr double kStallCostRatio = 0.85, kStalledEffortFraction = 0.25;

struct SamplingCost {
  double mean = 0;
  double maximum = 0;  // Over the modes above kMinCostMassFraction.
};

// Returns the proposals per effective sample for the mean of the worst coordinate in the latest batch, with
// each mode drawn in proportion to its mass. Large weights far from the mean contribute more than in Kish's
// formula.
SamplingCost estimate_sampling_cost(const MixtureProposal& proposal,
                                    const ImportanceSampleBuffer& sample_buffer,
                                    std::span<const double> draw_counts, const ProposalBatch& batch) {
  const MatrixView<double> z = sample_buffer.get_points().get_view().get_z();
  const double oversampling_factor =
      static_cast<double>(batch.draw_count) / std::accumulate(draw_counts.begin(), draw_counts.end(), 0.0);
  SamplingCost cost;
  for (std::size_t k = 0; k < proposal.get_mode_count(); ++k) {
    const ImportanceWeights latest_weights =
        sample_buffer.compute_latest_batch_weights(1, static_cast<int>(k));
    const Gaussian& gaussian = proposal.modes[k].gaussian;
    // A point retained with probability p represents 1 / p points, each with p times its weight.
    std::vector<double> scaled_weights = latest_weights.weights;
    for (std::size_t i = 0; i < scaled_weights.size(); ++i)
      scaled_weights[i] *=
          batch.retention_probabilities[latest_weights.columns[i] + batch.retention_probabilities.size() -
                                        z.column_count];
    double max_relative_variance = scaled_weights.empty()
                                       ? 1
                                       : std::inner_product(scaled_weights.begin(), scaled_weights.end(),
                                                            latest_weights.weights.begin(), 0.0);
    for (int r = 0; r < z.row_count; ++r) {
      double variance = 0, estimator_variance = 0;
      for (std::size_t i = 0; i < latest_weights.columns.size(); ++i) {
        const double term =
            latest_weights.weights[i] * square(z[r][latest_weights.columns[i]] - gaussian.get_mean()[r]);
        variance += term;
        estimator_variance += term * scaled_weights[i];
      }
      if (variance > 0)
        max_relative_variance = std::max(max_relative_variance, estimator_variance / variance);
    }
    cost.mean += proposal.mode_masses[k] * oversampling_factor * draw_counts[k] * max_relative_variance;
    if (proposal.mode_masses[k] > kMinCostMassFraction)
      cost.maximum = std::max(cost.maximum, oversampling_factor * draw_counts[k] * max_relative_variance);
  }
  return cost;
}

}  // namespace

// Every mode gets the draws that a Gaussian fit requires. Later batches are larger, and the additional draws
// are allocated by mass.
std::vector<double> MixtureRefinement::allocate_draws(const ModeSet& mode_set) const {
  const double growth_factor = std::pow(kDrawGrowthRatio, std::max(iteration_count_ - 1, 0));
  const double min_draw_count = kDrawsPerFitEss * compute_min_fit_ess(context_->get_space().get_dimension());
  const double scaled_draw_count = std::min(
      {growth_factor * std::max(min_draw_count, kFirstDrawsPerRootEss * std::sqrt(target_ess_)),
       std::max(2 * min_draw_count, kMaxDrawsPerRootEss * std::sqrt(target_ess_)), kMaxDrawsPerMode});
  const double log_evidence = mode_set.compute_log_evidence();
  std::vector<double> draw_counts;
  for (const ModeFit& mode : mode_set.modes) {
    // The margin of a Laplace approximation is a bound for the worst case, so the first batch ignores it.
    const double log_mass_fraction =
        std::min(mode.log_mass + (iteration_count_ > 0 ? mode.log_mass_margin : 0) - log_evidence, 0.0);
    draw_counts.push_back(
        mode.log_mass + mode.log_mass_margin < log_evidence + kLowLogMassFraction
            ? min_draw_count / 2
            : std::max(min_draw_count, scaled_draw_count * std::exp(log_mass_fraction / 2)));
  }
  // The limit never leaves a mode without the draws for a fit.
  const double total_count = std::accumulate(draw_counts.begin(), draw_counts.end(), 0.0),
               limit = std::max(kMaxDrawsPerIteration,
                                min_draw_count * std::max(kMinFullyDrawnModeCount,
                                                          static_cast<double>(draw_counts.size()) / 2));
  const double scale = static_cast<double>(round_to_batch_width(std::min(total_count, limit))) / total_count;
  for (double& draw_count : draw_counts) draw_count *= scale;
  return draw_counts;
}

void MixtureRefinement::request_more_iterations() {
  is_finished_ = false;
  reliable_iteration_count_ = 0;
  iteration_count_ = std::min(iteration_count_, kMaxStructureIterationCount);
}

bool MixtureRefinement::refit_proposal(AdaptationState& state, const RandomKey& key) const {
  const int interval =
      iteration_count_ < kEarlyIterationCount ? kEarlyCandidateInterval : kLateCandidateInterval;
  return refit_modes(*context_, state, reliable_iteration_count_ == 1 || iteration_count_ % interval == 0,
                     key);
}

ProposalBatch MixtureRefinement::draw_batch(const AdaptationState& state, std::span<const double> draw_counts,
                                            const RandomKey& key) const {
  const double draw_count = std::accumulate(draw_counts.begin(), draw_counts.end(), 0.0);
  std::vector mixture_weights(std::from_range, draw_counts);
  for (double& mixture_weight : mixture_weights) mixture_weight /= draw_count;
  MixtureProposal proposal = state.make_proposal();
  const bool oversamples_tails =
      reliable_iteration_count_ > 0 && std::ranges::any_of(proposal.modes, [](const ModeProposal& mode) {
        return mode.autoregressive.has_value();
      });
  for (GaussianComponent& component : proposal.defensive_components)
    component.weight *= oversamples_tails ? 1 : kTrainingDefensiveRatio;
  for (ModeProposal& mode : proposal.modes)
    mode.tail_weight = oversamples_tails ? kOversampledTailWeight : kTrainingTailWeight;
  return draw_proposal_batch(context_->get_space(), state.mode_set.parameterization, proposal,
                             mixture_weights, std::lround(draw_count), key,
                             oversamples_tails ? kTailOversamplingFactor : 1);
}

BatchSequence MixtureRefinement::run_step(AdaptationState& state, RandomKey key) {
  if (iteration_count_ == 0)
    state.defensive_components.fit_to_annealing_samples(state.mode_set, state.annealing_samples,
                                                        key[kDefensiveFitStream]);
  const std::vector<double> draw_counts = allocate_draws(state.mode_set);
  ProposalBatch batch = draw_batch(state, draw_counts, key);
  co_yield batch;
  batch.remove_outside_support();
  ++iteration_count_;
  is_finished_ = refit_to_batch(state, batch, draw_counts, key["fit"]);
}

// Returns whether refinement is finished.
bool MixtureRefinement::refit_to_batch(AdaptationState& state, const ProposalBatch& batch,
                                       std::span<const double> draw_counts, const RandomKey& key) {
  const double draw_count = std::accumulate(draw_counts.begin(), draw_counts.end(), 0.0);
  state.sample_buffer.add_batch(batch.points, batch.draw_count,
                                kRefinementBatchCount / (draw_count > kMaxDrawsPerMode ? 2 : 1));
  evaluation_count_ += draw_count;
  const SamplingCost latest_cost =
      estimate_sampling_cost(state.make_proposal(), state.sample_buffer, draw_counts, batch);
  cost_history_.push_back(latest_cost.mean);

  const double previous_log_evidence = state.mode_set.compute_log_evidence();
  const bool has_structure_changed = refit_proposal(state, key);
  const double log_evidence = state.mode_set.compute_log_evidence();
  const bool are_masses_reliable = std::ranges::none_of(state.mode_set.modes, [&](const ModeFit& mode) {
    return mode.log_mass_margin > 0 &&
           mode.log_mass + mode.log_mass_margin > log_evidence + kUnimportantLogMassFraction;
  });
  if (are_masses_reliable) ++reliable_iteration_count_;
  if (state.mode_set.modes.empty() ||
      iteration_count_ >= kBaseRefinementIterationLimit +
                              context_->get_space().get_dimension() / kDimensionsPerExtraIteration)
    return true;
  const bool is_evidence_changing = std::abs(log_evidence - previous_log_evidence) >
                                    std::max(kMaxLogEvidenceChange, 2 / std::sqrt(draw_count));
  if (!are_masses_reliable || reliable_iteration_count_ < 2 || is_evidence_changing) return false;
  // A component that spans two modes costs few evaluations, but assigns part of one mode's weight to the
  // other.
  if (reliable_iteration_count_ < kMaxStructureIterationCount &&
      (has_structure_changed ||
       latest_cost.maximum > std::max(kMaxModeCost, kMaxModeCostRatio * latest_cost.mean)))
    return false;
  return !is_iteration_cost_effective(draw_count);
}

// Compares `evaluation_count` with the excess evaluations that sampling would need with the current proposal,
// and checks whether the last iterations reduced them.
bool MixtureRefinement::is_iteration_cost_effective(double evaluation_count) const {
  const double recent_cost =
      std::max(get_proposals_per_ess(), cost_history_[cost_history_.size() - 2] - kCostUncertainty);
  const double excess_evaluation_count = target_ess_ * (recent_cost - kIdealCost);
  const bool has_stalled =
      reliable_iteration_count_ > kStallIterationCount + 1 &&
      *std::min_element(cost_history_.end() - kStallIterationCount, cost_history_.end()) >
          kStallCostRatio *
              *std::min_element(cost_history_.begin(), cost_history_.end() - kStallIterationCount);
  return !(excess_evaluation_count < 2 * evaluation_count ||
           (has_stalled && evaluation_count_ > kStalledEffortFraction * excess_evaluation_count) ||
           reliable_iteration_count_ >= kMaxReliableIterationCount);
}

void MixtureRefinement::serialize(Archive& archive) {
  archive("effort", target_ess_);
  archive("spent", evaluation_count_);
  archive("done", is_finished_);
  archive("rounds", iteration_count_);
  archive("sure_rounds", reliable_iteration_count_);
  archive("costs", cost_history_);
}

}  // namespace jaunt
