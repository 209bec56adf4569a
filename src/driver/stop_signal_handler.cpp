#include "driver/stop_signal_handler.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <format>

#include "driver/cancellation_policy.hpp"

namespace jaunt {
namespace {

// SIGXFSZ is ignored, so that exceeding the file size limit fails with EFBIG instead of terminating the
// process.
constexpr std::array kHandledSignals{SIGUSR1, SIGTERM, SIGINT, SIGXFSZ};

std::atomic<int> received_signal = 0;
std::atomic<int> nesting_depth = 0;
std::atomic<bool> is_acknowledgment_enabled = true;

struct sigaction previous_sigint_action;  // Saved by the outermost StopSignalHandler.

void acknowledge_signal(int signal) {
  std::array<char, 64> text;
  const char* clear_progress_line = isatty(STDERR_FILENO) != 0 ? "\r\033[K" : "";
  const char* end = std::format_to(text.data(), "{}jaunt: received {}; stopping\n", clear_progress_line,
                                   get_stop_signal_name(signal));
  [[maybe_unused]] const auto written_count = write(STDERR_FILENO, text.data(), end - text.data());
}

void handle_stop_signal(int signal) {
  const int interrupted_errno = errno;
  StopSignalHandler::record_signal(signal);
  if (signal == SIGINT && previous_sigint_action.sa_handler != SIG_IGN)
    sigaction(SIGINT, &previous_sigint_action, nullptr);
  errno = interrupted_errno;
}

}  // namespace

StopSignalHandler::StopSignalHandler() {
  if (nesting_depth++ == 0) sigaction(SIGINT, nullptr, &previous_sigint_action);
  for (std::size_t i = 0; i < kHandledSignals.size(); ++i) {
    struct sigaction action{};
    action.sa_handler = kHandledSignals[i] == SIGXFSZ ? SIG_IGN : handle_stop_signal;
    action.sa_flags = static_cast<int>(SA_RESTART | (kHandledSignals[i] == SIGINT ? SA_RESETHAND : 0));
    sigaction(kHandledSignals[i], &action, &previous_actions_[i]);
  }
}

StopSignalHandler::~StopSignalHandler() {
  for (std::size_t i = 0; i < kHandledSignals.size(); ++i)
    sigaction(kHandledSignals[i], &previous_actions_[i], nullptr);
  if (--nesting_depth > 0) return;
  received_signal = 0;
  reset_cancellation();
}

int StopSignalHandler::get_received_signal() { return received_signal; }

void StopSignalHandler::record_signal(int signal) {
  if (int no_signal = 0; !received_signal.compare_exchange_strong(no_signal, signal)) return;
  start_grace_period();
  if (is_acknowledgment_enabled) acknowledge_signal(signal);
}

void StopSignalHandler::enable_acknowledgment(bool is_enabled) { is_acknowledgment_enabled = is_enabled; }

std::string_view get_stop_signal_name(int signal) {
  return signal == SIGUSR1 ? "SIGUSR1" : signal == SIGTERM ? "SIGTERM" : "SIGINT";
}

}  // namespace jaunt
