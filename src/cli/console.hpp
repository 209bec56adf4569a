#pragma once

#include <string>
#include <string_view>

#include "driver/step_machine.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

enum ExitStatus : int {
  kExitSuccess = 0,
  kExitFailure = 1,
  kExitInputError = 2,
  kExitNotConverged = 3,
  kExitStopped = 75
};

/// A command's terminal output. The constructor redirects all other writes to standard output, including a
/// model's, to standard error.
class Console {
 public:
  explicit Console(const Communicator& communicator);

  const Communicator& get_communicator() const { return communicator_; }
  /// Returns the program's start time, from which max_seconds is measured.
  double get_start_time() const { return start_time_; }

  /// Writes `results` to the original standard output, on the root rank only.
  void print_results(std::string_view results) const;
  /// Writes `text` as one line to standard error, on the root rank only.
  void log_message(std::string_view text) const;

  /// Returns an observer that prints progress and log messages to standard error.
  ProgressObserver make_observer() const;

  /// Returns the exit status of a run. If the run was stopped, logs the cause and how to resume.
  ExitStatus report_exit_status(const StopStatus& stop_status, const StorageOptions& storage_options,
                                bool is_converged) const;

 private:
  Communicator communicator_;
  double start_time_ = read_clock_seconds();
  int results_descriptor_;
};

}  // namespace jaunt
