#include "bindings/common/library_call.hpp"

#include <atomic>
#include <tuple>

#include "config/backends/function_backend.hpp"
#include "config/settings_schema.hpp"
#include "driver/stop_monitor.hpp"
#include "driver/stop_signal_handler.hpp"
#include "jaunt/error.hpp"
#include "parallel/launch.hpp"
#include "parallel/mpi.hpp"
#include "services/open_model.hpp"
#include "services/sampling_run.hpp"
#include "storage/file_descriptor.hpp"

namespace jaunt {
namespace {

/// Rejects concurrent or nested runs, because MPI, HDF5 and the signal handlers are process-wide state.
struct ExclusiveRunGuard {
  ExclusiveRunGuard() {
    if (is_running.exchange(true))
      throw InputError("jaunt is already running in this process; use another process");
  }
  ~ExclusiveRunGuard() { is_running = false; }
  static inline std::atomic<bool> is_running = false;
};

/// Restores the host application's working directory, which a model may change.
class WorkingDirectoryGuard {
 public:
  ~WorkingDirectoryGuard() { std::ignore = fchdir(initial_directory_); }

 private:
  FileDescriptor initial_directory_{".", O_PATH | O_DIRECTORY};
};

}  // namespace

void initialize_mpi() {
  int is_finalized = 0;
  check_mpi_status(MPI_Finalized(&is_finalized));
  if (is_finalized != 0) throw InputError("MPI has been finalized, and cannot be initialized again");
  static const MpiSession session;
}

int run_library_call(const Execution& execution, const OutputCallbacks& callbacks,
                     const std::function<void(const StorageOptions&, const ProgressObserver&,
                                              const Communicator&)>& callback) {
  if (execution.communicator == MPI_COMM_NULL) throw InputError("communicator must not be MPI_COMM_NULL");
  const StorageOptions storage_options{execution.output, execution.fresh, execution.max_seconds,
                                       execution.checkpoint_seconds};
  storage_options.validate_durations();
  const ExclusiveRunGuard guard;
  const WorkingDirectoryGuard directory_guard;
  initialize_mpi();
  const DuplicatedCommunicator communicator{Communicator(MPI_Comm_c2f(execution.communicator))};
  const FailureConsensus consensus(communicator);
  const ProgressObserver observer =
      execution.progress ? callbacks.progress.make_observer() : ProgressObserver();
  const StopSignalHandler signals;
  const StopMonitor stop_monitor(communicator);
  try {
    if (execution.communicator == MPI_COMM_WORLD) {
      for (const std::string& warning : check_launch(communicator)) {
        if (communicator.is_root() && observer.log_message) observer.log_message("warning: " + warning);
      }
    }
    communicator.select_common_instruction_set();
    callback(storage_options, observer, communicator);
    if (execution.progress && communicator.is_root()) callbacks.progress.clear_line();
    return static_cast<int>(communicator.all_reduce_max(StopSignalHandler::get_received_signal()));
  } catch (...) {
    if (consensus.have_all_ranks_failed()) throw;
    callbacks.report_fatal_error();
    communicator.abort_job(1);
  }
}

SamplingCallResult sample_in_process(const std::function<RunFile()>& make_run_file,
                                     const std::shared_ptr<const Likelihood>& likelihood,
                                     const Execution& execution, const OutputCallbacks& callbacks) {
  SamplingCallResult result;
  result.signal = run_library_call(
      execution, callbacks,
      [&](StorageOptions storage_options, const ProgressObserver& observer,
          const Communicator& communicator) {
        RunFile run;
        communicator.run_and_propagate_errors([&] {
          run = make_run_file();
          validate_settings(run.settings);
          if (likelihood) run.model.backend = std::make_shared<FunctionBackend>(likelihood);
        });
        if (storage_options.output_path.empty()) storage_options.output_path = run.output_path;
        if (!storage_options.output_path.empty())  // The model may call chdir.
          storage_options.output_path = std::filesystem::absolute(storage_options.output_path);
        if (!storage_options.max_seconds) storage_options.max_seconds = run.max_seconds;
        if (!storage_options.checkpoint_seconds) storage_options.checkpoint_seconds = run.checkpoint_seconds;
        const Model model = open_model(run, communicator);
        result.run =
            gather_result(run_sampler(model, run, storage_options, observer, communicator), communicator);
      });
  return result;
}

}  // namespace jaunt
