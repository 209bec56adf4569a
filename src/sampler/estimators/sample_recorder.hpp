#pragma once

#include <span>
#include <vector>

#include "sampler/estimators/running_estimator.hpp"
#include "sampler/estimators/thinned_draw_buffer.hpp"
#include "sampler/state/result.hpp"

namespace jaunt {

/// Records the sweeps of an ensemble as running sums, stored draws and a mode history, and converts them to a
/// Result. All functions except the accessors are collective.
class SampleRecorder {
 public:
  /// `context`, `ensemble` and `adaptation` must outlive this object. The proposal of `adaptation` is unused.
  SampleRecorder(const EvaluationContext& context, Ensemble& ensemble, const AdaptationResult& adaptation,
                 std::size_t mode_count, std::size_t stored_draw_count, bool are_walkers_coupled);

  RunningEstimator& get_estimator() { return estimator_; }
  const RunningEstimator& get_estimator() const { return estimator_; }
  std::int64_t get_sweep_count() const { return estimator_.get_chain_accumulator().get_sweep_count(); }
  /// Returns the minimum number of recorded sweeps that the drift check requires.
  std::int64_t get_min_sweep_count() const {
    return estimator_.get_chain_accumulator().uses_batch_means() ? 64 : 4;
  }

  /// Records the walkers. The sweep must have begun in get_estimator().
  void record_sweep();

  /// Returns at most about `max_draw_count` stored draws, in the parameterization of the adaptation result.
  ReplicatedPoints gather_draws(std::size_t max_draw_count);

  /// Fills the estimates, the draws and the mode history of `result`, whose parameters must have their names.
  /// After too few sweeps, they are approximations from the walkers' positions. `mode_centers`, in sampler
  /// space, are reported as the modes' means until they have enough draws.
  void fill_result(const Points& mode_centers, bool may_have_transient, Result& result);

  void serialize(Archive& archive);

 private:
  RunningEstimator make_estimator(bool are_walkers_coupled) const;
  void record_mode_fractions();
  PosteriorEstimates estimate_from_initial_positions();

  const EvaluationContext& context_;
  Ensemble& ensemble_;
  const AdaptationResult& adaptation_;
  std::size_t mode_count_;
  bool are_walkers_coupled_;
  std::vector<QuantityTransform> quantity_transforms_;
  RunningEstimator estimator_;
  ThinnedDrawBuffer draw_buffer_;
  ModeHistory history_;
};

/// Returns an estimate for each free element, with its name and NaN values.
std::vector<Estimate> make_unknown_estimates(const ParameterSpace& space);

/// Sets the log evidence of `summary`, or its log normalizer if a prior of `space` is flat.
void set_log_evidence(const ParameterSpace& space, ValueWithError log_evidence, Summary& summary);

}  // namespace jaunt
