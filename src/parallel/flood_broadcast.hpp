#pragma once

#include <mpi.h>

#include <vector>

#include "parallel/launch.hpp"

namespace jaunt {

/// Spreads one nonzero value from any rank to all ranks along a tree, without a collective call. Construction
/// and destruction are collective.
class FloodBroadcast {
 public:
  explicit FloodBroadcast(const Communicator& communicator);
  ~FloodBroadcast();
  FloodBroadcast(const FloodBroadcast&) = delete;
  FloodBroadcast& operator=(const FloodBroadcast&) = delete;

  /// Returns whether MPI allows poll_value() on another thread than the main one, on all ranks. Collective.
  static bool is_thread_safe(const Communicator& communicator);

  /// Forwards `local_value` if it is nonzero, or else a value that has arrived. Returns the forwarded value,
  /// or 0 if there is none yet. Does not block, so every rank must call it repeatedly.
  int poll_value(int local_value);

 private:
  void send_to_neighbors();

  DuplicatedCommunicator communicator_;
  // Exactly one message goes to each neighbor: the value, or 0 on destruction.
  std::vector<int> neighbor_ranks_, received_values_;
  std::vector<MPI_Request> receive_requests_, send_requests_;
  int value_ = 0;
};

}  // namespace jaunt
