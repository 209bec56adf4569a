#pragma once

#include <array>
#include <csignal>
#include <string_view>

namespace jaunt {

/// Scoped handler that makes SIGUSR1, SIGTERM and SIGINT request a stop instead of terminating the process. A
/// second SIGINT triggers the previous action. The destructor restores the previous handlers. Instances may
/// nest.
class StopSignalHandler {
 public:
  StopSignalHandler();
  ~StopSignalHandler();
  StopSignalHandler(const StopSignalHandler&) = delete;
  StopSignalHandler& operator=(const StopSignalHandler&) = delete;

  /// Returns the first stop signal that this process received, or 0 if there was none.
  static int get_received_signal();

  /// Acts as if this process had received `signal`. The first call starts the grace period of model calls,
  /// and acknowledges the signal on standard error. Async-signal-safe.
  static void record_signal(int signal);
  static void enable_acknowledgment(bool is_enabled);

 private:
  std::array<struct sigaction, 4> previous_actions_{};
};

/// Returns the name of a stop signal, such as "SIGUSR1".
std::string_view get_stop_signal_name(int signal);

}  // namespace jaunt
