#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace jaunt {

/// Returns the OpenMP thread count of this rank.
int get_thread_count();
void set_thread_count(int thread_count);

/// Calls callback(index) for each index below `iteration_count`, dynamically scheduled on at most
/// `thread_count` threads. An exception cancels the later iterations, and that of the lowest index is
/// rethrown. Nested calls run serially.
void parallel_for(std::size_t iteration_count, const std::function<void(std::size_t)>& callback,
                  int thread_count = get_thread_count());

/// Calls callback(first_index, count) in parallel for chunks of at most `chunk_size` that cover [0,
/// total_count).
template <class Callback>
void parallel_for_chunks(std::size_t total_count, std::size_t chunk_size, const Callback& callback) {
  parallel_for((total_count + chunk_size - 1) / chunk_size, [&](std::size_t k) {
    callback(k * chunk_size, std::min(chunk_size, total_count - k * chunk_size));
  });
}

}  // namespace jaunt
