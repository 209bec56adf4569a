#include "parallel/halo_exchange.hpp"

#include <algorithm>
#include <cstring>

#include "parallel/mpi.hpp"

namespace jaunt {

void Halo::exchange_rows(const Communicator& communicator, const std::byte* local_rows,
                         std::byte* receive_buffer, std::size_t row_bytes,
                         std::vector<std::byte>& send_buffer) const {
  if (sources.empty() && targets.empty()) return;
  constexpr int kHaloMessageTag = 1;
  constexpr std::size_t kPrefetchDistance = 12;
  const CommunicationTimer timer(targets.size(), send_row_indices.size() * row_bytes);
  std::vector<MPI_Request> requests;
  const auto start_transfer = [&](auto mpi_function, auto* buffer, const Peer& peer) {
    const std::size_t byte_count = peer.row_count * row_bytes;
    for (std::size_t offset = 0; offset < byte_count; offset += kMaxMessageBytes) {
      check_mpi_status(mpi_function(
          buffer + offset, to_mpi_count(std::min(kMaxMessageBytes, byte_count - offset)), MPI_BYTE, peer.rank,
          kHaloMessageTag, get_native_handle(communicator), &requests.emplace_back()));
    }
  };
  for (const Peer& source : sources) {
    start_transfer(MPI_Irecv, receive_buffer, source);
    receive_buffer += source.row_count * row_bytes;
  }
  if (send_buffer.size() < send_row_indices.size() * row_bytes)
    send_buffer.resize(send_row_indices.size() * row_bytes);
  std::size_t send_index = 0;
  for (const Peer& target : targets) {
    const std::byte* message = &send_buffer[send_index * row_bytes];
    for (const std::size_t end_index = send_index + target.row_count; send_index < end_index; ++send_index) {
      if (send_index + kPrefetchDistance < send_row_indices.size())
        __builtin_prefetch(local_rows + send_row_indices[send_index + kPrefetchDistance] * row_bytes);
      std::memcpy(&send_buffer[send_index * row_bytes], local_rows + send_row_indices[send_index] * row_bytes,
                  row_bytes);
    }
    start_transfer(MPI_Isend, message, target);
  }
  check_mpi_status(MPI_Waitall(to_mpi_count(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
}

}  // namespace jaunt
