#include "model/crash_handler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <format>
#include <vector>

namespace jaunt {
namespace {

constexpr std::array kCrashSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

struct ActiveModelCall {
  const ParameterSpace* space = nullptr;
  std::span<const double> points;
  const double* current_point = nullptr;
  const double* points_copy = nullptr;  ///< A copy of `points` that stays valid during exit().
};

thread_local ActiveModelCall active_call;
std::atomic<bool> are_crash_handlers_installed = false;
pid_t installing_process_id = 0;
std::atomic<const char*> crash_marker_path = nullptr;
std::array<struct sigaction, NSIG> previous_handlers;

/// False in a child process that the model forked, which inherits the handlers and `active_call`.
bool is_model_call_active() { return active_call.space != nullptr && getpid() == installing_process_id; }

/// Does not allocate, because a crash may have left the heap corrupted or locked.
template <class... Arguments>
void write_to_stderr(std::format_string<Arguments...> format_string, Arguments&&... arguments) {
  std::array<char, 512> buffer;
  const char* end =
      std::format_to_n(buffer.data(), buffer.size(), format_string, std::forward<Arguments>(arguments)...)
          .out;
  if (write(STDERR_FILENO, buffer.data(), end - buffer.data()) < 0) std::_Exit(1);
}

[[noreturn]] void report_crash_and_exit(std::string_view cause) {
  static std::atomic_flag report_started;
  while (report_started.test_and_set())
    pause();  // Another thread is reporting and will terminate the process.
  const std::size_t element_count = active_call.space->get_element_count(),
                    point_count = active_call.points.size() / element_count;
  write_to_stderr("jaunt: the model {} ", cause);
  if (point_count == 0) {
    write_to_stderr("while it was being opened");
  } else {
    const double* x =
        active_call.points_copy +
        (active_call.current_point != nullptr ? active_call.current_point - active_call.points.data() : 0);
    if (active_call.current_point == nullptr && point_count > 1)
      write_to_stderr("in a batch of {} points, of which the first is ", point_count);
    for (std::size_t i = 0; i < element_count; ++i)
      write_to_stderr("{}{} = {}", i == 0 ? "at " : ", ", active_call.space->get_element_names()[i], x[i]);
  }
  write_to_stderr("\n");
  if (const char* path = crash_marker_path) close(creat(path, 0666));
  std::_Exit(1);
}

void handle_exit() {
  if (!is_model_call_active()) return;
  std::fflush(nullptr);
  report_crash_and_exit("terminated the process, by exit or STOP,");
}

void handle_crash_signal(int signal) {
  if (is_model_call_active()) {
    report_crash_and_exit(signal == SIGABRT  ? "aborted"
                          : signal == SIGFPE ? "crashed (arithmetic error)"
                          : signal == SIGILL ? "crashed (illegal instruction)"
                          : signal == SIGBUS ? "crashed (bus error)"
                                             : "crashed (segmentation fault)");
  }
  sigaction(signal, &previous_handlers[signal], nullptr);
  std::raise(signal);
}

/// Per-thread buffers of the crash handler: an alternate signal stack, for stack overflows in the model, and
/// a copy of the points, because exit() frees the thread's other buffers first.
struct CrashBuffers {
  CrashBuffers() {
    const stack_t signal_stack{.ss_sp = stack_memory.data(), .ss_flags = 0, .ss_size = stack_memory.size()};
    sigaltstack(&signal_stack, &previous_stack);
  }
  ~CrashBuffers() {  // NOLINT(bugprone-exception-escape): format strings are checked at compile time.
    handle_exit();
    sigaltstack(&previous_stack, nullptr);
  }

  std::vector<char> stack_memory = std::vector<char>(1 << 16);
  std::vector<double> points;
  stack_t previous_stack{};
};

}  // namespace

void set_crash_marker_path(const char* path) { crash_marker_path = path; }

void install_crash_handlers() {
  installing_process_id = getpid();
  if (are_crash_handlers_installed.exchange(true)) return;

  struct sigaction action{};
  action.sa_handler = handle_crash_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : kCrashSignals) sigaction(signal, &action, &previous_handlers[signal]);
}

ModelCallScope::ModelCallScope(const ParameterSpace& space, std::span<const double> points) {
  active_call = {&space, points, nullptr, points.data()};
  if (!are_crash_handlers_installed.load(std::memory_order_relaxed)) return;
  thread_local CrashBuffers crash_buffers;
  crash_buffers.points.assign(points.begin(), points.end());
  active_call.points_copy = crash_buffers.points.data();
}

ModelCallScope::~ModelCallScope() { active_call = {}; }

const double*& ModelCallScope::get_current_point() { return active_call.current_point; }

}  // namespace jaunt
