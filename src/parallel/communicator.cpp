#include "parallel/communicator.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <exception>
#include <numeric>
#include <utility>

#include "core/format.hpp"
#include "core/simd.hpp"
#include "jaunt/error.hpp"
#include "parallel/mpi.hpp"

namespace jaunt {
namespace {

int get_tree_depth(const Communicator& communicator) {
  return static_cast<int>(std::bit_width(communicator.get_rank_count() - 1U));
}

template <class T>
void all_reduce_in_place(const Communicator& communicator, std::span<T> values, MPI_Datatype type,
                         MPI_Op operation) {
  if (communicator.get_rank_count() == 1) return;
  const CommunicationTimer timer =
      CommunicationTimer::start_tree_collective(communicator, values.size_bytes());
  check_mpi_status(MPI_Allreduce(MPI_IN_PLACE, values.data(), to_mpi_count(values.size()), type, operation,
                                 get_native_handle(communicator)));
}

}  // namespace

void check_mpi_status(int status_code) {
  if (status_code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status_code, text, &length);
  throw RunError("MPI: " + std::string(text, length));
}

int to_mpi_count(std::size_t element_count) {
  if (!std::in_range<int>(element_count))
    throw RunError(format_text("an MPI message has {} elements, but the limit is 2147483647; use more ranks",
                               element_count));
  return static_cast<int>(element_count);
}

CommunicationTimer::CommunicationTimer(std::size_t message_count, std::size_t byte_count) {
  Profiler* profiler = Profiler::get_active();
  if (profiler != nullptr && message_count > 0) profiler->record_communication(message_count, byte_count);
}

CommunicationTimer CommunicationTimer::start_tree_collective(const Communicator& communicator,
                                                             std::size_t byte_count) {
  return CommunicationTimer(get_tree_depth(communicator), get_tree_depth(communicator) * byte_count);
}

Communicator Communicator::get_world() { return Communicator(MPI_Comm_c2f(MPI_COMM_WORLD)); }
Communicator Communicator::get_self() { return Communicator(MPI_Comm_c2f(MPI_COMM_SELF)); }

Communicator::Communicator(int handle) : handle_(handle) {
  check_mpi_status(MPI_Comm_rank(get_native_handle(*this), &rank_));
  check_mpi_status(MPI_Comm_size(get_native_handle(*this), &rank_count_));
}

void Communicator::all_reduce_sum(std::span<std::int64_t> values) const {
  all_reduce_in_place(*this, values, MPI_INT64_T, MPI_SUM);
}
void Communicator::all_reduce_max(std::span<double> values) const {
  all_reduce_in_place(*this, values, MPI_DOUBLE, MPI_MAX);
}

std::int64_t Communicator::all_reduce_sum(std::int64_t value) const {
  all_reduce_sum(std::span(&value, 1));
  return value;
}

double Communicator::all_reduce_max(double value) const {
  all_reduce_max(std::span(&value, 1));
  return value;
}

void Communicator::wait_at_barrier() const {
  const CommunicationTimer timer = CommunicationTimer::start_tree_collective(*this, 0);
  check_mpi_status(MPI_Barrier(get_native_handle(*this)));
}

void Communicator::broadcast_bytes(void* data, std::size_t byte_count, int root) const {
  const CommunicationTimer timer = CommunicationTimer::start_tree_collective(*this, byte_count);
  for (std::size_t offset = 0; offset < byte_count; offset += kMaxMessageBytes) {
    check_mpi_status(MPI_Bcast(static_cast<std::byte*>(data) + offset,
                               to_mpi_count(std::min(kMaxMessageBytes, byte_count - offset)), MPI_BYTE, root,
                               get_native_handle(*this)));
  }
}

void Communicator::all_gather_bytes(const void* local_values, std::size_t element_count,
                                    std::size_t element_size,
                                    const std::function<void*(std::size_t)>& allocate_output) const {
  const std::uint64_t local_byte_count = element_count * element_size;
  std::vector<std::uint64_t> byte_counts(rank_count_);
  {
    const CommunicationTimer timer(get_tree_depth(*this), (rank_count_ - 1) * sizeof local_byte_count);
    check_mpi_status(MPI_Allgather(&local_byte_count, 1, MPI_UINT64_T, byte_counts.data(), 1, MPI_UINT64_T,
                                   get_native_handle(*this)));
  }
  const std::size_t total_byte_count =
      std::accumulate(byte_counts.begin(), byte_counts.end(), std::size_t{0});
  auto* output = static_cast<std::byte*>(allocate_output(total_byte_count / element_size));
  if (total_byte_count == 0) return;
  if (!std::in_range<int>(total_byte_count)) {  // The displacements of MPI_Allgatherv would overflow.
    for (int rank = 0; rank < rank_count_; output += byte_counts[rank++]) {
      if (rank == rank_) std::copy_n(static_cast<const std::byte*>(local_values), local_byte_count, output);
      broadcast_bytes(output, byte_counts[rank], rank);
    }
    return;
  }
  std::vector<int> mpi_counts(rank_count_), displacements(rank_count_);
  std::ranges::transform(byte_counts, mpi_counts.begin(), to_mpi_count);
  std::exclusive_scan(mpi_counts.begin(), mpi_counts.end(), displacements.begin(), 0);
  const CommunicationTimer timer(get_tree_depth(*this), total_byte_count - local_byte_count);
  check_mpi_status(MPI_Allgatherv(local_values, mpi_counts[rank_], MPI_BYTE, output, mpi_counts.data(),
                                  displacements.data(), MPI_BYTE, get_native_handle(*this)));
}

void Communicator::run_and_propagate_errors(const std::function<void()>& callback) const {
  std::exception_ptr error;
  std::string message;  // The first character encodes the type: 'i' for InputError, 'r' for RunError.
  try {
    callback();
  } catch (const std::exception& exception) {
    error = std::current_exception();
    message =
        std::string(dynamic_cast<const InputError*>(&exception) != nullptr ? "i" : "r") + exception.what();
  }
  int first_failed_rank = error ? rank_ : rank_count_;
  all_reduce_in_place(*this, std::span(&first_failed_rank, 1), MPI_INT, MPI_MIN);
  if (first_failed_rank == rank_count_) return;
  broadcast_values(message, first_failed_rank);
  if (first_failed_rank == rank_) std::rethrow_exception(error);
  if (message.front() == 'i') throw InputError(message.substr(1));
  throw RunError(message.substr(1));
}

void Communicator::run_on_root(const std::function<void()>& callback) const {
  run_and_propagate_errors([&] {
    if (is_root()) callback();
  });
}

void Communicator::select_common_instruction_set() const {
  std::int64_t common_mask = get_supported_instruction_sets();
  all_reduce_in_place(*this, std::span(&common_mask, 1), MPI_INT64_T, MPI_BAND);
  restrict_instruction_sets(common_mask);
}

void Communicator::abort_job(int exit_status) const {
  if (rank_count_ > 1) MPI_Abort(get_native_handle(*this), exit_status);
  std::_Exit(exit_status);
}

}  // namespace jaunt
