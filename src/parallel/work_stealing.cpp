#include "parallel/work_stealing.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <utility>

#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "parallel/mpi.hpp"
#include "parallel/threads.hpp"

namespace jaunt {
namespace {

constexpr int kWorkStealingTag = 0x57ea;
// Termination takes 2 log2(rank count) polls, which is about 1% of the duration at this rate.
constexpr double kPollsPerDuration = 512;
constexpr double kMinPollSeconds = 20e-6, kMaxPollSeconds = 5e-3;
// A poll preempts a task if the rank has no idle thread, so it is less frequent by this factor.
constexpr double kBusyPollFactor = 4;
constexpr double kInterruptionIndex = -1;  // Precedes every task.

/// A message is its kind, the lowest failed index that its sender knows, and then any records.
enum StealMessageKind { kStealRequest, kStolenTasks, kTaskOutputs };
constexpr std::size_t kStealHeaderSize = 2;
/// A task record is these fields, and then the input. An output record is the local index, and then the
/// output.
enum TaskField { kOwnerRankField, kLocalIndexField, kGlobalIndexField, kTaskFieldCount };

/// One rank's state during run_with_work_stealing().
class WorkStealingRank {
 public:
  WorkStealingRank(const Communicator& communicator, const TaskList& tasks, int thread_count)
      : communicator_(communicator),
        tasks_(tasks),
        idle_thread_count_(thread_count),
        unfinished_count_(tasks.global_indices.size()),
        outputs_(unfinished_count_ * tasks.output_size),
        victim_generator_(communicator.get_rank()) {
    for (std::size_t i = 0; i < unfinished_count_; ++i) {
      queue_
          .emplace_back(std::vector{static_cast<double>(communicator.get_rank()), static_cast<double>(i),
                                    static_cast<double>(tasks.global_indices[i])})
          .append_range(std::span(tasks.inputs).subspan(i * tasks.input_size, tasks.input_size));
    }
  }

  /// The loop of a worker thread. Returns after stop_workers().
  void run_tasks(const TaskFunction& run_task) {
    std::vector<double> output(tasks_.output_size);
    std::unique_lock lock(mutex_);
    while (true) {
      if (queue_.empty()) idle_condition_.notify_one();
      task_condition_.wait(lock, [&] { return is_stopped_ || !queue_.empty(); });
      if (is_stopped_) return;
      const std::vector<double> task = std::move(queue_.front());
      queue_.pop_front();
      if (task[kGlobalIndexField] < first_failed_index_) execute_task(run_task, task, output, lock);
      const auto owner_rank = static_cast<int>(task[kOwnerRankField]);
      std::vector<double>& records = finished_records_[owner_rank];
      records.push_back(task[kLocalIndexField]);
      records.append_range(output);
    }
  }

  /// The loop of the communication thread. The first barrier completes once every rank has its outputs, and
  /// the second once every steal request is answered, so that no message remains.
  void exchange_messages(double expected_seconds) {
    const double start_time = read_clock_seconds();
    MPI_Request barrier = MPI_REQUEST_NULL;
    for (int completed_barrier_count = 0; completed_barrier_count < 2;) {
      receive_messages();
      std::unique_lock lock(mutex_);
      deliver_outputs();
      if (completed_barrier_count == 0 && !is_awaiting_tasks_ && count_surplus_tasks() < 0) request_tasks();
      const bool can_enter_barrier =
          completed_barrier_count == 0 ? unfinished_count_ == 0 : !is_awaiting_tasks_;
      lock.unlock();  // An MPI test may yield the core, which must not delay the workers.
      std::erase_if(pending_sends_, [](PendingSend& send) { return test_request(send.request); });
      if (barrier == MPI_REQUEST_NULL && can_enter_barrier)
        check_mpi_status(MPI_Ibarrier(get_native_handle(communicator_), &barrier));
      if (barrier != MPI_REQUEST_NULL && test_request(barrier)) {
        ++completed_barrier_count;
        continue;
      }
      const double poll_seconds =
          std::clamp(std::max(expected_seconds, read_clock_seconds() - start_time) / kPollsPerDuration,
                     kMinPollSeconds, kMaxPollSeconds);
      lock.lock();
      idle_condition_.wait_for(lock, std::chrono::duration<double>(
                                         poll_seconds * (count_surplus_tasks() < 0 ? 1 : kBusyPollFactor)));
    }
    for (PendingSend& send : pending_sends_) check_mpi_status(MPI_Wait(&send.request, MPI_STATUS_IGNORE));
  }

  void stop_workers() {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
    task_condition_.notify_all();
  }

  /// Call after all threads have returned. Collective.
  std::vector<double> take_outputs_or_throw(const TaskFunction& run_task) {
    const CommunicationTimer timer(message_count_, byte_count_);
    const double failed_index = -communicator_.all_reduce_max(-local_failed_index_);
    if (failed_index == kInfinity) return std::move(outputs_);
    const bool has_failed = local_failed_index_ == failed_index;
    const auto failed_rank =
        static_cast<int>(communicator_.all_reduce_max(has_failed ? communicator_.get_rank() : 0));
    communicator_.broadcast_values(failed_input_, failed_rank);
    communicator_.broadcast_values(error_message_, failed_rank);
    if (has_failed) std::rethrow_exception(local_error_);
    // An exception object cannot be sent, and the caller may catch it by its type on every rank.
    std::vector<double> output(tasks_.output_size);
    run_task(failed_input_, output);
    throw RunError(error_message_);
  }

 private:
  struct PendingSend {
    std::vector<double> message;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static bool test_request(MPI_Request& request) {
    int is_complete = 0;
    check_mpi_status(MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE));
    return is_complete != 0;
  }

  /// Negative if a thread has no task to start.
  std::ptrdiff_t count_surplus_tasks() const { return std::ssize(queue_) - idle_thread_count_; }

  void execute_task(const TaskFunction& run_task, std::span<const double> task, std::span<double> output,
                    std::unique_lock<std::mutex>& lock) {
    --idle_thread_count_;
    lock.unlock();
    std::exception_ptr error;
    std::string message;
    double failed_index = kInfinity;
    try {
      run_task(task.subspan(kTaskFieldCount), output);
    } catch (const std::exception& exception) {
      message = exception.what();
      error = std::current_exception();
      failed_index = task[kGlobalIndexField];
    } catch (...) {
      message = "the run was interrupted on another rank";
      error = std::current_exception();
      failed_index = kInterruptionIndex;
    }
    lock.lock();
    ++idle_thread_count_;
    if (failed_index >= local_failed_index_) return;
    local_error_ = error;
    error_message_ = std::move(message);
    failed_input_.assign_range(task.subspan(kTaskFieldCount));
    local_failed_index_ = failed_index;
    first_failed_index_ = std::min(first_failed_index_, failed_index);
  }

  void send_message(int rank, StealMessageKind kind, std::span<const double> records) {
    PendingSend& send =
        pending_sends_.emplace_back(std::vector{static_cast<double>(kind), first_failed_index_});
    send.message.append_range(records);
    check_mpi_status(MPI_Isend(send.message.data(), to_mpi_count(send.message.size()), MPI_DOUBLE, rank,
                               kWorkStealingTag, get_native_handle(communicator_), &send.request));
    ++message_count_;
    byte_count_ += send.message.size() * sizeof(double);
  }

  void request_tasks() {
    const int rank_count = communicator_.get_rank_count();
    const int rank_offset = std::uniform_int_distribution(1, rank_count - 1)(victim_generator_);
    send_message((communicator_.get_rank() + rank_offset) % rank_count, kStealRequest, {});
    is_awaiting_tasks_ = true;
  }

  void give_tasks(int rank) {
    const auto first_task = queue_.end() - std::max<std::ptrdiff_t>(count_surplus_tasks() + 1, 0) / 2;
    std::vector<double> records;
    for (auto task = first_task; task != queue_.end(); ++task) records.append_range(*task);
    queue_.erase(first_task, queue_.end());
    send_message(rank, kStolenTasks, records);
  }

  void enqueue_tasks(std::span<const double> records) {
    is_awaiting_tasks_ = false;
    const std::size_t record_size = kTaskFieldCount + tasks_.input_size;
    for (std::size_t offset = 0; offset < records.size(); offset += record_size) {
      queue_.emplace_back(std::from_range, records.subspan(offset, record_size));
      task_condition_.notify_one();
    }
  }

  void store_outputs(std::span<const double> records) {
    for (std::size_t offset = 0; offset < records.size(); offset += 1 + tasks_.output_size) {
      std::copy_n(&records[offset + 1], tasks_.output_size,
                  &outputs_[static_cast<std::size_t>(records[offset]) * tasks_.output_size]);
      --unfinished_count_;
    }
  }

  void deliver_outputs() {
    for (const auto& [rank, records] : std::exchange(finished_records_, {}))
      rank == communicator_.get_rank() ? store_outputs(records) : send_message(rank, kTaskOutputs, records);
  }

  void receive_messages() {
    // Open MPI makes progress only after a probe has failed, so only the second failure means no message.
    for (int failed_probe_count = 0; failed_probe_count < 2;) {
      int has_message = 0, size = 0;
      MPI_Message handle = MPI_MESSAGE_NULL;
      MPI_Status status;
      check_mpi_status(MPI_Improbe(MPI_ANY_SOURCE, kWorkStealingTag, get_native_handle(communicator_),
                                   &has_message, &handle, &status));
      if (has_message == 0) {
        ++failed_probe_count;
        continue;
      }
      check_mpi_status(MPI_Get_count(&status, MPI_DOUBLE, &size));
      std::vector<double> message(size);
      check_mpi_status(MPI_Mrecv(message.data(), size, MPI_DOUBLE, &handle, MPI_STATUS_IGNORE));
      const std::scoped_lock lock(mutex_);
      first_failed_index_ = std::min(first_failed_index_, message[1]);
      const std::span records = std::span(message).subspan(kStealHeaderSize);
      switch (static_cast<StealMessageKind>(message[0])) {
        case kStealRequest:
          give_tasks(status.MPI_SOURCE);
          break;
        case kStolenTasks:
          enqueue_tasks(records);
          break;
        case kTaskOutputs:
          store_outputs(records);
          break;
      }
    }
  }

  Communicator communicator_;
  const TaskList& tasks_;

  std::mutex mutex_;  ///< Guards this group of members.
  std::condition_variable task_condition_, idle_condition_;
  std::deque<std::vector<double>> queue_;
  std::map<int, std::vector<double>> finished_records_;  ///< Undelivered output records, by owner rank.
  int idle_thread_count_;
  bool is_stopped_ = false, is_awaiting_tasks_ = false;
  std::size_t unfinished_count_;  ///< The tasks of this rank whose outputs are not stored yet.
  std::vector<double> outputs_;
  double first_failed_index_ = kInfinity;  ///< On any rank, as far as known. Later tasks are skipped.
  double local_failed_index_ = kInfinity;
  std::exception_ptr local_error_;
  std::string error_message_;
  std::vector<double> failed_input_;

  // Only the communication thread uses these.
  std::mt19937 victim_generator_;
  std::list<PendingSend> pending_sends_;
  std::size_t message_count_ = 0, byte_count_ = 0;
};

}  // namespace

std::vector<double> run_with_work_stealing(const Communicator& communicator, const TaskList& tasks,
                                           const TaskFunction& run_task, int thread_count,
                                           double expected_seconds) {
  const ScopedTimer timer(Activity::communication);
  WorkStealingRank state(communicator, tasks, thread_count);
  std::future<void> exchange = std::async(std::launch::async, [&] {
    try {
      state.exchange_messages(expected_seconds);
    } catch (...) {
      state.stop_workers();
      throw;
    }
    state.stop_workers();
  });
  parallel_for(thread_count, [&](std::size_t /*thread_index*/) { state.run_tasks(run_task); }, thread_count);
  exchange.get();
  return state.take_outputs_or_throw(run_task);
}

}  // namespace jaunt
