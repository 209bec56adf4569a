#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/archive.hpp"
#include "core/profiler.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

/// Progress of a run. `completed_work` and `remaining_work` are in the same, arbitrary unit.
struct ProgressSnapshot {
  std::string phase;
  std::string detail{};
  double completed_work = 0;
  std::optional<double> remaining_work{};
};

/// Maps the name of each input that must be unchanged on resume to its value as text.
using Fingerprints = std::map<std::string, std::string>;

/// Undoes a step during which model calls were cancelled.
class StepRollback {
 public:
  virtual ~StepRollback() = default;

  /// Called after each step. The answers may differ between ranks; true on any rank applies to all.
  virtual bool is_step_cancelled() const = 0;
  virtual bool is_snapshot_due() const = 0;

  /// Called before a step: at the start, after a checkpoint, and if a snapshot is due. Collective.
  virtual void update_snapshot() = 0;
  /// Returns false if that undoes all progress since the start. Afterwards, max_seconds cancels no step.
  /// Collective.
  virtual bool restore_snapshot() = 0;
};

/// A computation in short steps that can be checkpointed between any two. Each callback is called on every
/// rank.
struct StepMachine {
  std::function<bool()> is_finished;
  std::function<void()> step;
  std::function<ProgressSnapshot()> get_progress;
  /// Called twice consecutively per save. On load, it may throw InputError to reject the checkpoint.
  std::function<void(Archive&)> serialize;
  /// Writes the current results (see write_file_atomically). Called after each checkpoint and when the run
  /// ends.
  std::function<void(const std::filesystem::path& output_path)> write_results;
  Fingerprints fingerprints{};
  StepRollback* rollback = nullptr;  ///< Null if steps are never cancelled.
  /// Optional. True if loading changed the state, so that it must be saved even if no step follows.
  std::function<bool()> is_modified_by_load{};
};

/// Output path, time limit and checkpoint interval of a run. None of these options affects its results.
struct StorageOptions {
  std::filesystem::path output_path{};  ///< If empty, no file is read or written.
  bool fresh = false;  ///< Rename an existing run's files to backup names instead of resuming it.
  std::optional<double> max_seconds{};
  /// Checkpoint interval. Default: 60 s, or longer if needed to keep checkpointing within 1% of the run time.
  std::optional<double> checkpoint_seconds{};
  double start_time = read_clock_seconds();  ///< Clock time from which max_seconds is measured.

  /// Throws InputError if max_seconds or checkpoint_seconds is negative or NaN.
  void validate_durations() const;
};

/// Optional callbacks, called on the root rank only.
struct ProgressObserver {
  /// Called about once per second, starting after the first second.
  std::function<void(const ProgressSnapshot&, double elapsed_seconds,
                     std::optional<double> remaining_seconds)>
      report_progress{};
  /// Receives informational messages for the user, such as that the run resumes.
  std::function<void(const std::string&)> log_message{};
};

/// Whether and why a run stopped early. Identical on every rank.
struct StopStatus {
  /// Stopped before finishing. If output_path is set, repeating the call resumes the run.
  bool is_stopped = false;
  int signal = 0;  ///< Number of the signal that stopped the run, or 0 if max_seconds did.
};

/// Resumes `machine` from its checkpoint, if any, and steps it until it finishes, any rank receives SIGUSR1,
/// SIGTERM or SIGINT, or storage.max_seconds elapses. Prints only the acknowledgment of a signal. Modifies no
/// file if it throws InputError. Collective.
StopStatus run_step_machine(const StepMachine& machine, const StorageOptions& storage,
                            const ProgressObserver& observer, const Communicator& communicator);

}  // namespace jaunt
