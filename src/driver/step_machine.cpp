#include "driver/step_machine.hpp"

#include <array>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "core/format.hpp"
#include "driver/checkpoint_manager.hpp"
#include "driver/stop_signal_handler.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

constexpr double kProgressIntervalSeconds = 1;

/// Estimates the remaining time from the remaining work and an exponential moving average of the work rate.
class RemainingTimeEstimator {
 public:
  explicit RemainingTimeEstimator(const ProgressSnapshot& initial_progress)
      : last_completed_work_(initial_progress.completed_work) {}

  bool is_report_due(double current_time) const {
    return current_time - last_report_time_ >= kProgressIntervalSeconds;
  }

  std::optional<double> estimate_remaining_seconds(const ProgressSnapshot& progress, double current_time) {
    constexpr double kDecayFactor = 0.8;
    smoothed_work_ = kDecayFactor * smoothed_work_ + progress.completed_work -
                     std::exchange(last_completed_work_, progress.completed_work);
    smoothed_seconds_ =
        kDecayFactor * smoothed_seconds_ + current_time - std::exchange(last_report_time_, current_time);
    if (!progress.remaining_work || smoothed_work_ <= 0) return std::nullopt;
    return *progress.remaining_work * smoothed_seconds_ / smoothed_work_;
  }

 private:
  double last_completed_work_, last_report_time_ = read_clock_seconds();
  double smoothed_work_ = 0, smoothed_seconds_ = 0;
};

/// Creates the file that JAUNT_FRESH_MARKER names. It tells cluster/requeue that --fresh has taken effect.
void create_fresh_marker() {
  if (const char* path = std::getenv("JAUNT_FRESH_MARKER")) std::ofstream(path).close();
}

}  // namespace

void StorageOptions::validate_durations() const {
  for (const auto& [name, seconds] :
       {std::pair("max_seconds", max_seconds), std::pair("checkpoint_seconds", checkpoint_seconds)}) {
    if (seconds && !(*seconds >= 0))
      throw InputError(format_text("{} must not be negative or NaN, got {}", name, *seconds));
  }
}

StopStatus run_step_machine(const StepMachine& machine, const StorageOptions& storage,
                            const ProgressObserver& observer, const Communicator& communicator) {
  const StopSignalHandler signal_handler;
  std::optional<CheckpointManager> checkpoint_manager;
  if (!storage.output_path.empty()) checkpoint_manager.emplace(machine, storage, observer, communicator);
  RemainingTimeEstimator time_estimator(machine.get_progress());
  StepRollback* const rollback = machine.rollback;

  StopStatus stop_status;
  bool needs_snapshot = true, needs_fresh_marker = storage.fresh && communicator.is_root();
  while (!machine.is_finished() && !stop_status.is_stopped) {
    if (rollback != nullptr && needs_snapshot) rollback->update_snapshot();
    machine.step();

    // Clocks and signals differ between ranks, so one allreduce per step gives all ranks the same decisions.
    const double current_time = read_clock_seconds(), elapsed_seconds = current_time - storage.start_time;
    std::array<double, 6> requests{
        static_cast<double>(StopSignalHandler::get_received_signal()),
        static_cast<double>(storage.max_seconds && elapsed_seconds >= *storage.max_seconds),
        static_cast<double>(rollback != nullptr && rollback->is_step_cancelled()),
        static_cast<double>(rollback != nullptr && rollback->is_snapshot_due()),
        static_cast<double>(checkpoint_manager && checkpoint_manager->is_checkpoint_due(current_time)),
        static_cast<double>(time_estimator.is_report_due(current_time))};
    communicator.all_reduce_max(requests);
    const auto [signal, is_timed_out, is_cancelled, is_snapshot_due, is_checkpoint_due, is_report_due] =
        requests;
    needs_snapshot = is_snapshot_due + is_checkpoint_due > 0;
    // max_seconds stops only a run that has made progress, so that repeating the command finishes it.
    const bool has_progress = is_cancelled == 0 || rollback->restore_snapshot();
    if (checkpoint_manager) checkpoint_manager->record_step();
    if (std::exchange(needs_fresh_marker, false)) create_fresh_marker();
    if (machine.is_finished()) break;

    stop_status = {signal > 0 || (is_timed_out > 0 && has_progress), static_cast<int>(signal)};
    if (is_checkpoint_due > 0) checkpoint_manager->save_if_due(current_time);
    if (is_report_due > 0) {
      const ProgressSnapshot progress = machine.get_progress();
      const auto remaining_seconds = time_estimator.estimate_remaining_seconds(progress, current_time);
      if (communicator.is_root() && observer.report_progress)
        observer.report_progress(progress, elapsed_seconds, remaining_seconds);
    }
  }
  if (checkpoint_manager) checkpoint_manager->save_run();
  return stop_status;
}

}  // namespace jaunt
