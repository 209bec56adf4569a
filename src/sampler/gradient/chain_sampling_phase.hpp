#pragma once

#include <cstdint>

#include "sampler/diagnostics/convergence_report.hpp"
#include "sampler/estimators/sample_recorder.hpp"
#include "sampler/gradient/bridge_estimator.hpp"
#include "sampler/gradient/chain_warm_up.hpp"
#include "sampler/gradient/mode_moments.hpp"

namespace jaunt {

/// Returns the warm-up chains as initial points, without a proposal.
AdaptationResult make_adaptation_result(const Target& target, ChainView chains);

/// Runs independent chains with a fixed tuning: a burn-in if they need one, then recorded sweeps. A sweep is
/// one Hamiltonian transition, a jump between modes, and at times an annealed teleport. The chains are
/// partitioned over the ranks as an Ensemble is. All functions except the accessors are collective.
class ChainSamplingPhase {
 public:
  struct Options {
    std::size_t chain_count, stored_draw_count;
    int max_step_count;
  };

  /// `target` must outlive this object. Does not evaluate the model.
  ChainSamplingPhase(const Target& target, const ChainPopulation& population, const Options& options,
                     const RandomKey& key);
  ChainSamplingPhase(const ChainSamplingPhase&) = delete;
  ChainSamplingPhase& operator=(const ChainSamplingPhase&) = delete;

  void run_sweep();

  const AdaptationResult& get_adaptation_result() const { return adaptation_result_; }
  const SampleRecorder& get_recorder() const { return recorder_; }
  const ModeMoments& get_mode_moments() const { return mode_moments_; }
  /// Returns the number of sweeps since the end of burn-in.
  std::int64_t get_sweep_count() const { return recorder_.get_sweep_count(); }
  std::int64_t get_divergence_count() const { return divergence_count_; }
  /// Returns the mean evaluation count of a sweep so far.
  double compute_sweep_cost() const;
  Ensemble& get_ensemble() { return ensemble_; }

  /// Returns at most `max_chain_count` of the chains, replicated on every rank.
  Chains gather_chains(std::size_t max_chain_count) const;
  void fill_result(Result& result);

  void serialize(Archive& archive);

 private:
  ChainView get_half(int half_index) const;
  void initialize_chains(const ChainPopulation& population);
  void copy_chains_to_ensemble();
  bool is_burn_in_complete() const;
  bool are_affine_jumps_failing() const;
  void run_teleports(const RandomKey& key);

  const Target& target_;
  const Options options_;
  const RandomKey key_;
  const ModeMixture mixture_;
  const AdaptationResult adaptation_result_;
  Ensemble ensemble_;  ///< A copy of the chains' walker rows, which the recorder reads.
  Chains chains_;      ///< This rank's chains of the first half of the ensemble, then those of the second.
  SampleRecorder recorder_;
  ModeMoments mode_moments_;
  BridgeEstimator bridge_estimator_;
  std::int64_t sweep_index_ = 0, accepted_count_ = 0, divergence_count_ = 0;
  std::int64_t jump_count_ = 0, affine_jump_count_ = 0;
  double independent_jump_count_ = 0;  ///< The jumps that independent draws of the mode would have made.
  std::int64_t evaluation_count_ = 0, teleport_evaluation_count_ = 0;
};

}  // namespace jaunt
