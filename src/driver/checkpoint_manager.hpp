#pragma once

#include <optional>
#include <string>

#include "driver/step_machine.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/output_lock.hpp"

namespace jaunt {

/// Holds the output lock of a run, and loads and saves its checkpoints and results.
class CheckpointManager {
 public:
  CheckpointManager(const StepMachine& machine, const StorageOptions& storage,
                    const ProgressObserver& observer, const Communicator& communicator);

  /// Call after each step. An existing run is backed up only after the first step, which may throw
  /// InputError.
  void record_step();

  bool is_checkpoint_due(double current_time) const;

  /// Until a save has been timed, estimates its duration from the checkpoint size, which may postpone the
  /// save.
  void save_if_due(double current_time);

  void save_run();

 private:
  void log_message(const std::string& message) const;
  void back_up_existing_run();
  void serialize(Archive& archive) const;

  const StepMachine& machine_;
  const StorageOptions& storage_;
  const ProgressObserver& observer_;
  Communicator communicator_;
  std::optional<OutputLock> lock_;
  CheckpointStore checkpoints_;
  bool is_backup_pending_, is_saved_ = false;
  double last_save_time_ = 0, save_seconds_ = 0;
};

}  // namespace jaunt
