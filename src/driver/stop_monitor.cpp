#include "driver/stop_monitor.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "driver/cancellation_policy.hpp"
#include "driver/stop_signal_handler.hpp"
#include "parallel/flood_broadcast.hpp"

namespace jaunt {

StopMonitor::StopMonitor(const Communicator& communicator) {
  if (communicator.get_rank_count() > 1 && FloodBroadcast::is_thread_safe(communicator))
    signal_relay_ = std::make_unique<FloodBroadcast>(communicator);
  StopSignalHandler::enable_acknowledgment(!signal_relay_ || communicator.is_root());
  thread_ = std::jthread([this](const std::stop_token& stop_token) { poll_until_stopped(stop_token); });
}

StopMonitor::~StopMonitor() = default;

void StopMonitor::poll_until_stopped(const std::stop_token& stop_token) {
  constexpr std::chrono::milliseconds kPollInterval(20);
  bool is_signal_relayed = false;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any timer;
  while (!timer.wait_for(lock, stop_token, kPollInterval, [&] { return stop_token.stop_requested(); })) {
    const int signal =
        signal_relay_ ? signal_relay_->poll_value(StopSignalHandler::get_received_signal()) : 0;
    if (signal != 0 && !std::exchange(is_signal_relayed, true)) StopSignalHandler::record_signal(signal);
    update_cancellation_flag();
  }
}

}  // namespace jaunt
