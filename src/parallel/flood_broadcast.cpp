#include "parallel/flood_broadcast.hpp"

#include <algorithm>

#include "parallel/mpi.hpp"

namespace jaunt {

FloodBroadcast::FloodBroadcast(const Communicator& communicator) : communicator_(communicator) {
  constexpr int kTreeDegree = 32;  // At most 6 hops on 32,768 ranks.
  const int rank = communicator.get_rank();
  if (rank > 0) neighbor_ranks_.push_back((rank - 1) / kTreeDegree);
  for (int child = rank * kTreeDegree + 1;
       child < std::min((rank + 1) * kTreeDegree + 1, communicator.get_rank_count()); ++child)
    neighbor_ranks_.push_back(child);
  received_values_.resize(neighbor_ranks_.size());
  receive_requests_.resize(neighbor_ranks_.size(), MPI_REQUEST_NULL);
  send_requests_.resize(neighbor_ranks_.size(), MPI_REQUEST_NULL);
  for (std::size_t i = 0; i < neighbor_ranks_.size(); ++i) {
    check_mpi_status(MPI_Irecv(&received_values_[i], 1, MPI_INT, neighbor_ranks_[i], 0,
                               get_native_handle(communicator_), &receive_requests_[i]));
  }
}

FloodBroadcast::~FloodBroadcast() {
  if (value_ == 0) send_to_neighbors();
  for (std::vector<MPI_Request>* requests : {&receive_requests_, &send_requests_})
    MPI_Waitall(static_cast<int>(requests->size()), requests->data(), MPI_STATUSES_IGNORE);
}

bool FloodBroadcast::is_thread_safe(const Communicator& communicator) {
  int thread_level = 0;
  check_mpi_status(MPI_Query_thread(&thread_level));
  return !communicator.all_reduce_or(thread_level < MPI_THREAD_MULTIPLE);
}

int FloodBroadcast::poll_value(int local_value) {
  const int request_count = static_cast<int>(neighbor_ranks_.size());
  int index = MPI_UNDEFINED, is_complete = 0;
  if (value_ != 0) {  // A send may need further MPI calls to make progress.
    check_mpi_status(MPI_Testall(request_count, send_requests_.data(), &is_complete, MPI_STATUSES_IGNORE));
    return value_;
  }
  check_mpi_status(
      MPI_Testany(request_count, receive_requests_.data(), &index, &is_complete, MPI_STATUS_IGNORE));
  value_ = local_value == 0 && index != MPI_UNDEFINED ? received_values_[index] : local_value;
  if (value_ != 0) send_to_neighbors();
  return value_;
}

void FloodBroadcast::send_to_neighbors() {
  for (std::size_t i = 0; i < neighbor_ranks_.size(); ++i)
    MPI_Isend(&value_, 1, MPI_INT, neighbor_ranks_[i], 0, get_native_handle(communicator_),
              &send_requests_[i]);
}

}  // namespace jaunt
