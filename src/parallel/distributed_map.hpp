#pragma once

#include <string>
#include <vector>

#include "core/byte_archive.hpp"
#include "parallel/partition.hpp"
#include "parallel/threads.hpp"

namespace jaunt {

/// Computes task(0), ..., task(task_count - 1), each once on one rank and thread, and returns all results in
/// order on every rank. The result type must be serializable by Archive. Collective.
template <class Task>
auto map_distributed(const Communicator& communicator, std::size_t task_count, const Task& task,
                     int thread_count = get_thread_count()) {
  const Partition partition(task_count, communicator);
  std::vector<decltype(task(task_count))> results(task_count);
  parallel_for(
      partition.get_local_count(),
      [&](std::size_t i) {
        results[partition.get_first_index() + i] = task(partition.get_first_index() + i);
      },
      thread_count);
  if (communicator.get_rank_count() == 1) return results;

  std::string local_bytes;
  ByteArchive output_archive(&local_bytes);
  for (std::size_t i = 0; i < partition.get_local_count(); ++i)
    output_archive("result", results[partition.get_first_index() + i]);
  const std::string gathered_bytes = communicator.all_gather(local_bytes);
  ByteArchive input_archive(gathered_bytes);
  for (auto& result : results) input_archive("result", result);
  return results;
}

}  // namespace jaunt
