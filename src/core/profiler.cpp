#include "core/profiler.hpp"

#include <utility>

namespace jaunt {

double read_clock_seconds(clockid_t clock) {
  timespec current_time{};
  clock_gettime(clock, &current_time);
  return static_cast<double>(current_time.tv_sec) + 1e-9 * static_cast<double>(current_time.tv_nsec);
}

Profiler::Profiler(clockid_t clock) : clock_(clock), last_switch_time_(read_clock_seconds(clock)) {
  active_profiler_ = this;
}
Profiler::~Profiler() { active_profiler_ = nullptr; }

Activity Profiler::switch_activity(Activity activity) {
  const double current_time = read_clock_seconds(clock_);
  totals_.seconds[static_cast<int>(current_activity_)] +=
      current_time - std::exchange(last_switch_time_, current_time);
  return std::exchange(current_activity_, activity);
}

void Profiler::record_communication(std::size_t message_count, std::size_t byte_count) {
  totals_.collective_count += 1;
  totals_.message_count += static_cast<double>(message_count);
  totals_.byte_count += static_cast<double>(byte_count);
}

Profiler::Totals Profiler::get_totals() {
  switch_activity(current_activity_);
  return totals_;
}

}  // namespace jaunt
