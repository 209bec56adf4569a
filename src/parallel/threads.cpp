#include "parallel/threads.hpp"

#include <omp.h>

#include <atomic>
#include <exception>

namespace jaunt {

int get_thread_count() { return omp_get_max_threads(); }
void set_thread_count(int thread_count) { omp_set_num_threads(thread_count); }

void parallel_for(std::size_t iteration_count, const std::function<void(std::size_t)>& callback,
                  int thread_count) {
  if (thread_count == 1 || iteration_count <= 1 || omp_in_parallel() != 0) {
    for (std::size_t index = 0; index < iteration_count; ++index) callback(index);
    return;
  }
  std::exception_ptr error;
  std::atomic<std::size_t> failed_index = iteration_count;
#pragma omp parallel for schedule(monotonic : dynamic) num_threads(thread_count)
  for (std::size_t index = 0; index < iteration_count; ++index) {
    if (index > failed_index.load(std::memory_order_relaxed)) continue;
    try {
      callback(index);
    } catch (...) {
#pragma omp critical(jaunt_parallel_for_error)
      if (index < failed_index) {
        failed_index = index;
        error = std::current_exception();
      }
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace jaunt
