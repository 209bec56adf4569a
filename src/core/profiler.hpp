#pragma once

#include <array>
#include <cstddef>
#include <ctime>

namespace jaunt {

/// numerical_kernel covers proposal draws and densities in the sampler, and sparse products in SDP solvers.
enum class Activity { other, density_evaluation, numerical_kernel, communication, storage };

/// During its lifetime, accumulates the constructing thread's time per Activity and its message and byte
/// counts.
class Profiler {
 public:
  /// With more ranks than cores, only CLOCK_THREAD_CPUTIME_ID distinguishes computation from waiting.
  explicit Profiler(clockid_t clock = CLOCK_MONOTONIC);
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  /// Returns the calling thread's profiler, or null.
  static Profiler* get_active() { return active_profiler_; }

  /// Makes `activity` current. Adds the time since the last switch to the previous activity, and returns that
  /// activity.
  Activity switch_activity(Activity activity);
  /// Records one collective operation that sends `byte_count` bytes in `message_count` messages.
  void record_communication(std::size_t message_count, std::size_t byte_count);

  struct Totals {
    std::array<double, 5> seconds{};  ///< Indexed by Activity.
    double collective_count = 0, message_count = 0, byte_count = 0;
  };
  Totals get_totals();

 private:
  static inline thread_local Profiler* active_profiler_ = nullptr;

  clockid_t clock_;
  Activity current_activity_ = Activity::other;
  double last_switch_time_ = 0;
  Totals totals_;
};

/// Adds its lifetime, excluding that of nested ScopedTimers, to an activity. Valid inside or outside a
/// parallel loop. Costs one load when no Profiler is active.
class ScopedTimer {
 public:
  explicit ScopedTimer(Activity activity) : profiler_(Profiler::get_active()) {
    if (profiler_ != nullptr) previous_activity_ = profiler_->switch_activity(activity);
  }
  ~ScopedTimer() {
    if (profiler_ != nullptr) profiler_->switch_activity(previous_activity_);
  }
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;

 private:
  Profiler* profiler_;
  Activity previous_activity_ = Activity::other;
};

/// Returns the time of `clock` in seconds, from an arbitrary origin.
double read_clock_seconds(clockid_t clock = CLOCK_MONOTONIC);

}  // namespace jaunt
