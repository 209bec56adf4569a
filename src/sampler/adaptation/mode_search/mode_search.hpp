#pragma once

#include "jaunt/summary.hpp"
#include "sampler/adaptation/adaptation_state.hpp"
#include "sampler/adaptation/mode_search/candidate_generator.hpp"
#include "sampler/adaptation/mode_search/restart_pool.hpp"
#include "sampler/adaptation/mode_search/valley_descent.hpp"

namespace jaunt {

/// Multistart optimization in wide batches. Each batch merges the requests of all candidate sets, valley
/// descents, restarts and Laplace fits in progress, and a task that ends is replaced in the next one.
class ModeSearch {
 public:
  /// `space` must outlive this object.
  ModeSearch(const ParameterSpace& space, bool has_gradient, const Settings& settings, const RandomKey& key);
  ModeSearch(const ModeSearch&) = delete;
  ModeSearch& operator=(const ModeSearch&) = delete;

  /// Starts a restart at each of `points`, of which only x is read. The modes that they reach need no
  /// confirmation.
  void add_given_points(const ReplicatedPoints& points);
  /// Starts restarts at the densest of many completions of `partial_points`, which have NaN for each element
  /// that is not given. They count as given points.
  void add_partial_points(const Points& partial_points);
  /// Uses the evaluated `draws` as the starts from the prior, where fresh draws would mostly miss the
  /// support.
  void set_prior_draws(const ReplicatedPoints& draws, double outside_support_fraction);

  /// Starts restarts at those of `points` that are densest relative to the known modes. Annealing's draws
  /// cover every scale around its modes, and cost no further evaluation.
  void screen_evaluated_points(const ReplicatedPoints& points);

  /// Makes the modes of `mode_set` known. Call it whenever another stage has changed them.
  void import_modes(const ModeSet& mode_set);
  /// Makes the search continue to twice its evaluations so far, as after a discovery. Requires a mode.
  void double_effort();
  /// Adds the modes that `state` lacks. Returns whether there were any.
  bool export_modes(AdaptationState& state);

  /// Yields some batches. `mode_set` is the argument of the last import_modes(). If the sequence is
  /// abandoned, the next one continues it.
  BatchSequence run_step(const ModeSet& mode_set);
  /// Yields one batch, and decides whether the Laplace approximations can start refinement.
  BatchSequence check_approximations(bool& are_adequate) const;

  bool is_finished() const { return !has_tasks() && !should_launch_trial(); }
  /// Returns whether the first restarts from the prior have ended, and their optima are fitted.
  bool has_first_results() const;
  /// Returns whether many optima appear to be segments of one ridge, which only refinement can join.
  bool has_ridge_segments() const;
  std::int64_t get_restart_count() const { return restart_count_; }
  std::size_t get_mode_count() const { return catalog_.get_modes().size(); }
  const OptimumCatalog& get_catalog() const { return catalog_; }
  const SearchSpace& get_space() const { return space_; }

  void update_summary(Summary& summary) const;
  /// Returns a description if the search has ended without evidence of being complete.
  std::optional<std::string> find_problem() const;

  void serialize(Archive& archive);
  /// Loads the search of checkpoint formats 1 and 2. If `has_ended`, it keeps that search's verdict.
  void migrate_released_state(Archive& archive, bool has_ended);

 private:
  std::size_t count_tasks() const {
    return restarts_.get_task_count() + descents_.size() + candidate_sets_.size();
  }
  bool has_tasks() const { return count_tasks() > 0; }
  bool is_skipped() const { return requested_evaluation_count_ == 0 && restart_count_ == 0; }
  bool is_budget_spent() const;
  bool should_launch_trial() const;
  bool should_descend_gaussians(RandomStream& random) const;
  void launch_trials();
  void launch_prior_restart();
  void add_restart(RestartPool::Origin origin, OptimizerStart start);
  void follow_candidates(const CandidateSet& candidates);
  void resume_tasks(const ModeSet& mode_set);

  SearchSpace space_;
  bool has_gradient_;
  std::optional<std::int64_t> requested_evaluation_count_;  ///< search_evaluations
  double batch_width_;
  RandomKey key_;
  OptimumCatalog catalog_{space_};
  CandidateGenerator generator_{space_, catalog_, key_["candidates"]};
  SearchSchedule schedule_;
  RestartPool restarts_{space_, has_gradient_, catalog_, schedule_};
  std::vector<CandidateSet> candidate_sets_;
  std::vector<ValleyDescent> descents_;

  /// A moving average of CandidateSelection::predicted_fraction. It is near 1 if the modes are Gaussian far
  /// out.
  double predicted_fraction_ = 0;
  Eigen::MatrixXd prior_draws_;
  std::vector<int> fitted_optimum_indices_;
  std::int64_t batch_count_ = 0, step_end_batch_count_ = 0, restart_count_ = 0,
               evaluation_count_at_export_ = 0;
  std::int64_t released_evaluation_count_ = 0;  ///< Only reported: the stopping rule needs trials of its own.
  /// Set for a search that a released version finished: whether it was still finding modes.
  std::optional<bool> was_released_search_incomplete_;
};

}  // namespace jaunt
