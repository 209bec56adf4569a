#include "parallel/subtasks.hpp"

#include <omp.h>

#include <atomic>
#include <exception>

namespace jaunt {
namespace {

// About 50 microseconds of SIMD arithmetic, which is several times the cost of waking a few threads.
constexpr double kMinSharedOperationCount = 1e6;
// With more threads than cores, a team start or a barrier costs a context switch for each thread.
constexpr double kMinOperationCountPerOversubscribedThread = 4e6;

bool is_worth_sharing(double operation_count) {
  static const int core_count = omp_get_num_procs();
  const int thread_count = omp_in_parallel() != 0 ? omp_get_num_threads() : omp_get_max_threads();
  return thread_count > 1 &&
         operation_count >= (thread_count > core_count
                                 ? thread_count * kMinOperationCountPerOversubscribedThread
                                 : kMinSharedOperationCount);
}

}  // namespace

void run_with_thread_team(double operation_count, const std::function<void()>& callback) {
  if (omp_in_parallel() != 0 || !is_worth_sharing(operation_count)) return callback();
  std::exception_ptr error;
#pragma omp parallel
#pragma omp masked
  try {
    callback();
  } catch (...) {
    error = std::current_exception();
  }
  if (error) std::rethrow_exception(error);
}

void run_subtasks(std::size_t task_count, double operation_count,
                  const std::function<void(std::size_t)>& callback) {
  if (task_count <= 1 || !is_worth_sharing(operation_count)) {
    for (std::size_t index = 0; index < task_count; ++index) callback(index);
    return;
  }
  std::exception_ptr error;
  std::atomic<bool> has_failed = false;
  run_with_thread_team(operation_count, [&] {
#pragma omp taskloop grainsize(1) default(shared)
    for (std::size_t index = 0; index < task_count; ++index) {
      try {
        callback(index);
      } catch (...) {
        if (!has_failed.exchange(true)) error = std::current_exception();
      }
    }
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace jaunt
