// Parallel loops that may be nested. Their iterations are OpenMP tasks, so inside parallel_for() they run on
// the threads that have no iteration left, and the caller never waits for a thread that has taken no task.
#pragma once

#include <cstddef>
#include <functional>

namespace jaunt {

/// Calls callback(index) for each index below `task_count`, and rethrows an exception from any of them.
/// `operation_count` is the approximate number of multiply-adds of all tasks. If it is too small to pay for
/// waking other threads, the tasks run on the calling thread.
void run_subtasks(std::size_t task_count, double operation_count,
                  const std::function<void(std::size_t)>& callback);

/// Runs `callback` on the calling thread. It may call run_subtasks() many times, with about `operation_count`
/// operations each: those calls share one thread team, and so avoid a barrier each.
void run_with_thread_team(double operation_count, const std::function<void()>& callback);

}  // namespace jaunt
