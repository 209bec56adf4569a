#include "driver/cancellation_policy.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/cancellation.hpp"
#include "core/profiler.hpp"

namespace jaunt {
namespace {

std::mutex policy_mutex;  // Keeps an outdated policy from setting the flag. Not used in signal handlers.
std::atomic<double> signal_grace_seconds = CancellationPolicy().signal_grace_seconds;
std::atomic<double> cancellation_deadline = kInfinity, stop_signal_time = kInfinity;
std::atomic<bool> were_children_signaled = false;
std::atomic<long> ignored_child_fault_count = 0;

/// Returns the page faults of all reaped children. Every child increases it.
long count_child_page_faults() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage.ru_minflt;
}

bool uses_child_processes() {
  siginfo_t child_info{};
  return waitid(P_ALL, 0, &child_info, WEXITED | WNOHANG | WNOWAIT) == 0 ||
         count_child_page_faults() > ignored_child_fault_count;
}

bool is_cancellation_due() {
  if (were_children_signaled && signal_grace_seconds < kInfinity) return true;
  const double due_time = std::min(stop_signal_time + signal_grace_seconds, cancellation_deadline.load());
  return due_time < kInfinity && read_clock_seconds() >= due_time;
}

}  // namespace

void set_cancellation_policy(const CancellationPolicy& policy) {
  const std::scoped_lock lock(policy_mutex);
  signal_grace_seconds = policy.signal_grace_seconds;
  cancellation_deadline = policy.deadline;
  // Cleared first, so that the store of a concurrent signal handler is not lost.
  if (are_model_calls_cancelled()) model_cancellation_flag = false;
  if (is_cancellation_due()) model_cancellation_flag = true;
}

void update_cancellation_flag() {
  const std::scoped_lock lock(policy_mutex);
  if (is_cancellation_due()) model_cancellation_flag = true;
}

void start_grace_period() {
  stop_signal_time = read_clock_seconds();
  were_children_signaled = uses_child_processes();
  if (were_children_signaled && signal_grace_seconds < kInfinity) model_cancellation_flag = true;
}

std::optional<double> get_child_termination_time() {
  return were_children_signaled ? std::optional(stop_signal_time.load()) : std::nullopt;
}

void ignore_exited_children() { ignored_child_fault_count = count_child_page_faults(); }

void reset_cancellation() {
  stop_signal_time = kInfinity;
  were_children_signaled = false;
  set_cancellation_policy({});
}

}  // namespace jaunt
