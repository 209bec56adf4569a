// Internal to src/parallel, except for code that passes a native MPI communicator to a library.
#pragma once

#include <mpi.h>

#include "core/profiler.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

inline MPI_Comm get_native_handle(const Communicator& communicator) {
  return MPI_Comm_f2c(communicator.get_handle());
}

/// Throws RunError unless `status_code` is MPI_SUCCESS.
void check_mpi_status(int status_code);

/// MPI counts are int, so a longer buffer is sent as several messages of at most this size.
inline constexpr std::size_t kMaxMessageBytes = 1 << 30;

/// Converts `element_count` to MPI's int. Throws RunError on overflow.
int to_mpi_count(std::size_t element_count);

/// Construct one in the scope of every communicating MPI call. Times the call, and records this rank's
/// message and byte counts.
class CommunicationTimer {
 public:
  CommunicationTimer(std::size_t message_count, std::size_t byte_count);
  /// Records a reduction or broadcast of `byte_count` bytes as log2(rank count) messages of that size.
  static CommunicationTimer start_tree_collective(const Communicator& communicator, std::size_t byte_count);

 private:
  ScopedTimer timer_{Activity::communication};
};

}  // namespace jaunt
