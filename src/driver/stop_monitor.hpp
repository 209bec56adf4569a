#pragma once

#include <memory>
#include <stop_token>
#include <thread>

#include "parallel/communicator.hpp"

namespace jaunt {

class FloodBroadcast;

/// A background thread that cancels model calls when the CancellationPolicy requires it. With
/// MPI_THREAD_MULTIPLE, it also relays a stop signal to all ranks while their main threads are in the model
/// or in MPI. Construction and destruction are collective, so it must outlive the handling of a single rank's
/// exception.
class StopMonitor {
 public:
  explicit StopMonitor(const Communicator& communicator);
  ~StopMonitor();
  StopMonitor(const StopMonitor&) = delete;
  StopMonitor& operator=(const StopMonitor&) = delete;

 private:
  void poll_until_stopped(const std::stop_token& stop_token);

  std::unique_ptr<FloodBroadcast> signal_relay_;
  std::jthread thread_;
};

}  // namespace jaunt
