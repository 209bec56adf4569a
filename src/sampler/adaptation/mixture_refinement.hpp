#pragma once

#include "sampler/adaptation/adaptation_state.hpp"
#include "sampler/adaptation/proposal_batch.hpp"

namespace jaunt {

/// Refines the proposals and masses of the modes by adaptive importance sampling of the posterior. Each
/// iteration draws a batch from the proposal, with enough draws for every mode regardless of its estimated
/// mass, and refits each mode to its weighted points.
class MixtureRefinement {
 public:
  /// `target_ess` is the target effective sample size of the run.
  MixtureRefinement(const EvaluationContext& context, double target_ess)
      : context_(&context), target_ess_(target_ess) {}

  /// Runs one iteration. The fit is collective.
  BatchSequence run_step(AdaptationState& state, RandomKey key);
  /// Returns true once another iteration would cost more evaluations than it would save in sampling.
  bool is_finished() const { return is_finished_; }

  /// Requests at least two more iterations.
  void request_more_iterations();

  /// Calls refit_modes(), with should_train_new_candidate set on a fixed schedule. Collective.
  bool refit_proposal(AdaptationState& state, const RandomKey& key) const;

  /// Returns the number of proposals per effective sample in the latest batch.
  double get_proposals_per_ess() const { return cost_history_.empty() ? 1 : cost_history_.back(); }

  void serialize(Archive& archive);

 private:
  ProposalBatch draw_batch(const AdaptationState& state, std::span<const double> draw_counts,
                           const RandomKey& key) const;
  bool refit_to_batch(AdaptationState& state, const ProposalBatch& batch, std::span<const double> draw_counts,
                      const RandomKey& key);
  bool is_iteration_cost_effective(double evaluation_count) const;
  std::vector<double> allocate_draws(const ModeSet& mode_set) const;

  const EvaluationContext* context_;
  double target_ess_;
  double evaluation_count_ = 0;
  bool is_finished_ = false;
  int iteration_count_ = 0, reliable_iteration_count_ = 0;
  std::vector<double> cost_history_;
};

}  // namespace jaunt
