#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/numbers.hpp"
#include "driver/step_machine.hpp"
#include "parallel/launch.hpp"
#include "sampler/sampler.hpp"
#include "services/cancellable_likelihood.hpp"

namespace jaunt {

/// A Sampler that stops calling the model within a second of a stop signal or of max_seconds. The cancelled
/// step is rolled back to an in-memory snapshot. All functions except the accessors are collective.
class CancellableSampler final : public StepRollback {
 public:
  /// `settings` and `storage` must outlive this object. `state_bytes` estimates this rank's part of the state
  /// after warm-up.
  CancellableSampler(const Model& model, const Settings& settings, const StorageOptions& storage,
                     double state_bytes, const Communicator& communicator);

  const Sampler& get_sampler() const { return *sampler_; }
  void step();
  /// Serializes the sampler and the evaluation journal.
  void serialize(Archive& archive);

  /// Calls `callback` with the model, between two steps. Returns false if a stop signal cancelled calls on
  /// any rank. Then the callback's results and errors are void, and later steps do nothing.
  bool call_with_model(const std::function<void(const Model&)>& callback, bool includes_derived = true);

  /// Returns the current result. If a stop signal cancels the derived quantities, it omits them and reports a
  /// problem.
  Result compute_result();
  bool is_result_complete() const { return is_result_complete_; }

  bool is_step_cancelled() const override { return is_step_cancelled_; }
  bool is_snapshot_due() const override;
  void update_snapshot() override;
  bool restore_snapshot() override;

 private:
  /// Returns whether `callback` received placeholder results on this rank.
  bool run_cancellable(const std::function<void()>& callback);
  bool are_next_calls_slow() const;
  double get_large_state_bytes() const;

  const Settings& settings_;
  const StorageOptions& storage_;
  double state_bytes_;
  std::size_t walker_count_;
  Communicator communicator_;
  FailureConsensus failure_consensus_;
  EvaluationJournal journal_;
  std::shared_ptr<CancellableLikelihood> likelihood_;
  Model model_;
  std::optional<Sampler> sampler_;

  std::optional<std::string> snapshot_;  ///< Without one, steps are not cancelled.
  double snapshot_time_ = 0, snapshot_seconds_ = 0;
  std::int64_t committed_step_count_ = 0, uncommitted_step_count_ = 0;  ///< Before and after the snapshot.
  double last_step_seconds_ = 0;
  double call_seconds_ = kInfinity;  ///< In the last step that had calls on this rank. Infinity until then.
  std::optional<double> step_deadline_;  ///< Clock time at which max_seconds cancels a step.
  bool is_step_cancelled_ = false, is_stopping_ = false, is_result_complete_ = true;
};

}  // namespace jaunt
