#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "driver/step_machine.hpp"
#include "services/cancellable_sampler.hpp"
#include "services/fingerprint_tracker.hpp"
#include "services/reference_evaluations.hpp"

namespace jaunt {

/// Stores in a checkpoint what identifies the model, and rejects a checkpoint of a different model. That is
/// its fingerprints, and its values at points of the prior and of the posterior.
///
/// The fingerprints may change if $JAUNT_ALLOW_MODEL_EDIT is 1, or if the model failed since the checkpoint
/// was written. The empty file OUTPUT.failed records such a failure.
class ModelChangeDetector {
 public:
  /// Does nothing if `output_path` is empty. The other arguments must outlive this object.
  ModelChangeDetector(const Model& model, const Settings& settings, CancellableSampler& sampler,
                      const std::filesystem::path& output_path, const ProgressObserver& observer,
                      const Communicator& communicator);
  ~ModelChangeDetector();
  ModelChangeDetector(const ModelChangeDetector&) = delete;
  ModelChangeDetector& operator=(const ModelChangeDetector&) = delete;

  /// Makes the evaluations that are due, because a stop signal may leave no time for them. Collective.
  void prepare_step();

  /// Calls `callback`, which evaluates the model. Records a failure if it throws RunError.
  void record_failures(const std::function<void()>& callback) const;

  /// On load, throws InputError if the model has changed. Collective.
  void serialize(Archive& archive);

  /// True if the loaded fingerprints were replaced by those of an edited model. Identical on every rank.
  bool has_accepted_edit() const { return has_accepted_edit_; }

  /// Call once the current state is on disk. Removes the failure marker.
  void confirm_checkpoint();

 private:
  void enable_failure_marker();
  void update_posterior_references();
  void verify_model();
  /// Compares `current`, which precedes the reference evaluations, with the stored fingerprints and replaces
  /// them.
  void update_fingerprints(FingerprintTracker current, bool allows_edit);

  const Model& model_;
  const Settings& settings_;
  CancellableSampler& sampler_;
  const ProgressObserver& observer_;
  Communicator communicator_;
  std::filesystem::path output_path_, failure_marker_path_;

  PriorReferences prior_references_;
  PosteriorReferences posterior_references_;  ///< Only the root rank's values are saved.
  FingerprintTracker fingerprints_;           ///< Only the root rank's values are saved.
  std::int64_t step_count_ = 0;               ///< In this process.
  bool is_loaded_ = false, has_checkpoint_ = false, has_sampling_references_ = false;
  bool has_accepted_edit_ = false;
  bool is_outdated_ = false;  ///< A step has begun since the last save.
  bool is_verified_ = true;   ///< False if a stop signal cancelled the comparison with the checkpoint.
};

}  // namespace jaunt
