// Transfers between the root rank and the others, for data that only the root holds in full.
#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <vector>

#include "parallel/communicator.hpp"

namespace jaunt {

void send_bytes(const Communicator& communicator, int target_rank, const void* data, std::size_t byte_count);
/// Receives the data of send_bytes() into the buffer that allocate_output(byte_count) returns.
void receive_bytes(const Communicator& communicator, int source_rank,
                   const std::function<void*(std::size_t)>& allocate_output);

template <class Vector>
void send_values(const Communicator& communicator, int target_rank, const Vector& values) {
  send_bytes(communicator, target_rank, values.data(), values.size() * sizeof values[0]);
}

/// Appends the values of the matching send_values() to `values`.
template <class Vector>
void receive_values(const Communicator& communicator, int source_rank, Vector& values) {
  receive_bytes(communicator, source_rank, [&](std::size_t byte_count) -> void* {
    const std::size_t old_size = values.size();
    values.resize(old_size + byte_count / sizeof values[0]);
    return values.data() + old_size;
  });
}

/// Returns the vectors of all ranks, concatenated in rank order, on the root, and an empty vector elsewhere.
/// Collective.
template <class Vector>
Vector gather_on_root(const Communicator& communicator, Vector values) {
  if (!communicator.is_root()) {
    send_values(communicator, 0, values);
    return {};
  }
  for (int rank = 1; rank < communicator.get_rank_count(); ++rank) receive_values(communicator, rank, values);
  return values;
}

/// Returns the root's `value` on every rank. Collective.
template <class T>
  requires std::is_trivially_copyable_v<T>
T broadcast_value(const Communicator& communicator, const T& value) {
  std::vector<T> values{value};
  communicator.broadcast_values(values);
  return values.front();
}

}  // namespace jaunt
