#include "parallel/root_transfer.hpp"

#include <algorithm>
#include <cstdint>

#include "parallel/mpi.hpp"

namespace jaunt {
namespace {

constexpr int kRootTransferTag = 17;

}  // namespace

void send_bytes(const Communicator& communicator, int target_rank, const void* data, std::size_t byte_count) {
  const CommunicationTimer timer(2, byte_count);
  const std::uint64_t header = byte_count;
  check_mpi_status(
      MPI_Send(&header, 1, MPI_UINT64_T, target_rank, kRootTransferTag, get_native_handle(communicator)));
  for (std::size_t offset = 0; offset < byte_count; offset += kMaxMessageBytes) {
    check_mpi_status(MPI_Send(static_cast<const std::byte*>(data) + offset,
                              to_mpi_count(std::min(kMaxMessageBytes, byte_count - offset)), MPI_BYTE,
                              target_rank, kRootTransferTag, get_native_handle(communicator)));
  }
}

void receive_bytes(const Communicator& communicator, int source_rank,
                   const std::function<void*(std::size_t)>& allocate_output) {
  const CommunicationTimer timer(0, 0);
  std::uint64_t byte_count = 0;
  check_mpi_status(MPI_Recv(&byte_count, 1, MPI_UINT64_T, source_rank, kRootTransferTag,
                            get_native_handle(communicator), MPI_STATUS_IGNORE));
  auto* output = static_cast<std::byte*>(allocate_output(byte_count));
  for (std::size_t offset = 0; offset < byte_count; offset += kMaxMessageBytes) {
    check_mpi_status(MPI_Recv(
        output + offset, to_mpi_count(std::min<std::size_t>(kMaxMessageBytes, byte_count - offset)), MPI_BYTE,
        source_rank, kRootTransferTag, get_native_handle(communicator), MPI_STATUS_IGNORE));
  }
}

}  // namespace jaunt
