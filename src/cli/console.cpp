#include "cli/console.hpp"

#include <cstdio>

#include "core/format.hpp"
#include "driver/stop_signal_handler.hpp"
#include "report/progress_printer.hpp"
#include "storage/file_descriptor.hpp"

namespace jaunt {

Console::Console(const Communicator& communicator)
    : communicator_(communicator), results_descriptor_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) {
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

void Console::print_results(std::string_view results) const {
  if (!communicator_.is_root()) return;
  ProgressPrinter::make_for_stderr().clear_line();
  try {
    while (!results.empty())
      results.remove_prefix(check_system_call(write(results_descriptor_, results.data(), results.size())));
  } catch (const RunError& error) {
    throw RunError(std::string("cannot write to standard output: ") + error.what());
  }
}

void Console::log_message(std::string_view text) const {
  if (communicator_.is_root()) ProgressPrinter::make_for_stderr().log_message(text);
}

ProgressObserver Console::make_observer() const { return ProgressPrinter::make_for_stderr().make_observer(); }

ExitStatus Console::report_exit_status(const StopStatus& stop_status, const StorageOptions& storage_options,
                                       bool is_converged) const {
  if (!stop_status.is_stopped) return is_converged ? kExitSuccess : kExitNotConverged;
  const std::string_view cause =
      stop_status.signal != 0 ? get_stop_signal_name(stop_status.signal) : "max_seconds";
  log_message(format_text("stopped by {}; {}", cause,
                          storage_options.output_path.empty()
                              ? "with --output, the same command would resume the run"
                          : storage_options.fresh ? "the same command without --fresh resumes the run"
                                                  : "the same command resumes the run"));
  return kExitStopped;
}

}  // namespace jaunt
