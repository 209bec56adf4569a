// Shared by the C++ library and the Python package: runs jaunt inside a host application's process.
#pragma once

#include <functional>

#include "config/run_file.hpp"
#include "jaunt/execution.hpp"
#include "report/progress_printer.hpp"
#include "results/gathered_result.hpp"

namespace jaunt {

/// The destinations of a library call's progress and error output.
struct OutputCallbacks {
  ProgressPrinter progress;
  /// Prints the current exception when it cannot be rethrown because other ranks are blocked.
  std::function<void()> report_fatal_error;
};

/// Initializes MPI unless the host application already has. Throws InputError if MPI has been finalized.
void initialize_mpi();

/// Calls `callback` with a duplicate of execution.communicator. Rethrows an exception that occurs on every
/// rank, and aborts the job if it occurs on only some. Returns the stop signal that any rank received during
/// the call, or 0. Collective.
int run_library_call(
    const Execution& execution, const OutputCallbacks& callbacks,
    const std::function<void(const StorageOptions&, const ProgressObserver&, const Communicator&)>& callback);

struct SamplingCallResult {
  GatheredResult run;
  int signal = 0;
};

/// Samples `likelihood` or, if it is null, the run file's compiled model. The run file supplies output,
/// max_seconds and checkpoint_seconds where `execution` does not set them. Collective.
SamplingCallResult sample_in_process(const std::function<RunFile()>& make_run_file,
                                     const std::shared_ptr<const Likelihood>& likelihood,
                                     const Execution& execution, const OutputCallbacks& callbacks);

}  // namespace jaunt
