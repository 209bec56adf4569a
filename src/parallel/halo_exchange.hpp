#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "parallel/communicator.hpp"

namespace jaunt {

/// The rows of a distributed array that this rank sends and receives in one halo exchange.
struct Halo {
  struct Peer {
    int rank;
    std::size_t row_count;
  };
  std::vector<Peer> sources, targets;
  std::vector<std::int32_t> send_row_indices;  ///< Local row indices, concatenated in the order of `targets`.

  /// Sends from `local_rows`, and writes the received rows to `receive_buffer` in the order of `sources`.
  /// `send_buffer` is scratch space. Every peer must make the matching call.
  void exchange_rows(const Communicator& communicator, const std::byte* local_rows, std::byte* receive_buffer,
                     std::size_t row_bytes, std::vector<std::byte>& send_buffer) const;
};

}  // namespace jaunt
