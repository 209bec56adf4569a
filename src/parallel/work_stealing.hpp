#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "parallel/communicator.hpp"

namespace jaunt {

/// The tasks that one rank owns. A task maps `input_size` numbers to `output_size` numbers.
struct TaskList {
  std::size_t input_size = 0, output_size = 0;
  std::vector<std::size_t> global_indices{};  ///< One per task, unique over all ranks, and ascending.
  std::vector<double> inputs{};               ///< One row per task.
};

using TaskFunction = std::function<void(std::span<const double> input, std::span<double> output)>;

/// Runs every task once, on any rank, and returns the outputs of this rank's `tasks`, one row per task. A
/// rank with an idle thread takes half of the waiting tasks of a random other rank. `run_task` is called on
/// `thread_count` threads, or on the calling thread if that is 1.
///
/// A background thread exchanges the messages, so they do not wait for a task to end. That requires
/// MPI_THREAD_MULTIPLE. It sleeps between polls for a small fraction of `expected_seconds`, the expected
/// duration of this call, which may be 0 if it is unknown.
///
/// If tasks throw, the one with the lowest global index counts. The other ranks repeat that task to throw the
/// same exception, or else throw a RunError with its message. An exception that is not a std::exception
/// cancels all waiting tasks, and takes precedence. Collective.
std::vector<double> run_with_work_stealing(const Communicator& communicator, const TaskList& tasks,
                                           const TaskFunction& run_task, int thread_count,
                                           double expected_seconds);

}  // namespace jaunt
