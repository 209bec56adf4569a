#pragma once

#include <functional>
#include <span>
#include <vector>

#include "parallel/partition.hpp"

namespace jaunt {

/// Returns the concatenated records of the global indices `requested_indices`, each of `record_size` values.
/// The rank that owns an index supplies its record through write_record(local_index, record). Collective.
std::vector<double> fetch_records(const Communicator& communicator, const Partition& partition,
                                  std::span<const std::size_t> requested_indices, std::size_t record_size,
                                  const std::function<void(std::size_t, double*)>& write_record);

}  // namespace jaunt
