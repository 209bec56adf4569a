#pragma once

#include <string>

#include "jaunt/settings.hpp"
#include "sampler/adaptation/annealing.hpp"
#include "sampler/adaptation/funnel_search.hpp"
#include "sampler/adaptation/mixture_refinement.hpp"
#include "sampler/adaptation/mode_search/mode_search.hpp"
#include "sampler/adaptation/prior_sampling.hpp"
#include "sampler/adaptation/seed_sample.hpp"
#include "sampler/state/adaptation_result.hpp"

namespace jaunt {

/// Finds the posterior's modes and fits their proposals. The fits use importance-weighted proposals and,
/// after resume_adaptation(), also the draws of the discarded walkers. No proposal changes while walkers draw
/// from it.
///
/// No stage calls the model. Each yields the batches that it needs, and its state is complete at every one.
/// So a step can stop before any batch, and the next step continues with the same result.
class WarmUp {
 public:
  WarmUp(const EvaluationContext& context, const Settings& settings);

  bool is_finished() const { return phase_ == Phase::finished; }
  /// Yields the batches of one step. Collective.
  BatchSequence run_step();
  /// Returns whether the last step was abandoned before its end.
  bool is_step_incomplete() const { return is_step_incomplete_; }
  /// Returns whether a finished warm-up is extending its mode search, and has found no new mode so far.
  bool is_extending_search() const { return phase_ == Phase::mode_search && refinement_.is_finished(); }

  /// Returns the current proposal and initial points, or nullopt before any mode is known.
  std::optional<AdaptationResult> get_result() const;
  /// Frees the points that only warm-up needs.
  void release_sample_buffer() { state_.sample_buffer = {}; }
  /// Resumes adaptation with a higher target ESS, and adds `walker_draws` to the sample buffer. Collective.
  void resume_adaptation(const ReplicatedPoints& walker_draws);

  /// Returns to the mode search, which must have found a mode, until it has doubled its evaluations.
  void prolong_mode_search() {
    mode_search_.double_effort();
    phase_ = Phase::mode_search;
  }

  std::string get_phase_name() const;
  std::string format_progress_detail() const;
  const ModeSearch& get_mode_search() const { return mode_search_; }
  double get_outside_support_fraction() const { return prior_sampling_.get_outside_support_fraction(); }
  std::int64_t get_prior_draw_count() const {
    return static_cast<std::int64_t>(prior_sampling_.get_draw_count());
  }
  /// Returns whether every point so far had zero density.
  bool is_support_unknown() const {
    return phase_ == Phase::prior_sampling && get_outside_support_fraction() == 1;
  }

  void serialize(Archive& archive);

 private:
  /// The values are stored in checkpoints.
  enum class Phase {
    prior_sampling,
    annealing,
    mode_search,
    refinement,
    finished,
    funnel_search,
    laplace_check,
    seed_sampling
  };

  BatchSequence run_phase(RandomKey key);
  Phase end_prior_sampling();
  Phase select_first_fit();
  Phase begin_annealing();
  Phase begin_mode_search();
  Phase select_phase_after_search();

  const EvaluationContext& context_;
  RandomKey key_;
  double target_ess_;
  Phase phase_ = Phase::prior_sampling;
  std::int64_t iteration_count_ = 0, funnel_search_count_ = 0;
  bool has_annealed_ = false, has_checked_approximations_ = false, is_step_incomplete_ = false,
       has_start_points_;
  AdaptationState state_;
  SeedSample seed_sample_;
  Annealing annealing_;
  PriorSampling prior_sampling_;
  ModeSearch mode_search_;
  MixtureRefinement refinement_;
  FunnelSearch funnel_search_;
};

}  // namespace jaunt
