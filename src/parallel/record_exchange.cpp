#include "parallel/record_exchange.hpp"

#include <numeric>

#include "parallel/mpi.hpp"

namespace jaunt {
namespace {

// The per-rank element counts and displacements of an MPI_Alltoallv buffer.
struct AllToAllLayout {
  std::vector<int> counts, displacements;

  AllToAllLayout(std::span<const std::size_t> offsets, std::size_t record_size) {
    for (std::size_t rank = 0; rank + 1 < offsets.size(); ++rank) {
      displacements.push_back(to_mpi_count(offsets[rank] * record_size));
      counts.push_back(to_mpi_count((offsets[rank + 1] - offsets[rank]) * record_size));
    }
  }
};

}  // namespace

RecordExchange::RecordExchange(const Communicator& communicator, std::span<const int> destination_ranks)
    : communicator_(communicator),
      send_offsets_(communicator.get_rank_count() + 1),
      receive_offsets_(communicator.get_rank_count() + 1) {
  for (const int rank : destination_ranks) ++send_offsets_[rank + 1];
  {
    const std::size_t peer_count = communicator.get_rank_count() - 1;
    const CommunicationTimer timer(peer_count, peer_count * sizeof(std::uint64_t));
    check_mpi_status(MPI_Alltoall(&send_offsets_[1], 1, MPI_UINT64_T, &receive_offsets_[1], 1, MPI_UINT64_T,
                                  get_native_handle(communicator)));
  }
  for (Offsets* offsets : {&send_offsets_, &receive_offsets_})
    std::partial_sum(offsets->begin(), offsets->end(), offsets->begin());
  Offsets next_indices = send_offsets_;
  buffer_indices_.reserve(destination_ranks.size());
  for (const int rank : destination_ranks) buffer_indices_.push_back(next_indices[rank]++);
}

void RecordExchange::exchange_words(const void* send_buffer, void* receive_buffer, std::size_t record_size,
                                    const Offsets& send_offsets, const Offsets& receive_offsets) const {
  const AllToAllLayout send_layout(send_offsets, record_size), receive_layout(receive_offsets, record_size);
  const CommunicationTimer timer(
      communicator_.get_rank_count() - 1,
      (send_offsets.back() * record_size - send_layout.counts[communicator_.get_rank()]) *
          sizeof(std::uint64_t));
  check_mpi_status(MPI_Alltoallv(send_buffer, send_layout.counts.data(), send_layout.displacements.data(),
                                 MPI_UINT64_T, receive_buffer, receive_layout.counts.data(),
                                 receive_layout.displacements.data(), MPI_UINT64_T,
                                 get_native_handle(communicator_)));
}

}  // namespace jaunt
