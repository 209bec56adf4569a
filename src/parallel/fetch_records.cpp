#include "parallel/fetch_records.hpp"

#include <utility>

#include "parallel/record_exchange.hpp"

namespace jaunt {

std::vector<double> fetch_records(const Communicator& communicator, const Partition& partition,
                                  std::span<const std::size_t> requested_indices, std::size_t record_size,
                                  const std::function<void(std::size_t, double*)>& write_record) {
  std::vector<int> owner_ranks;
  owner_ranks.reserve(requested_indices.size());
  for (const std::size_t index : requested_indices) owner_ranks.push_back(partition.get_owner_rank(index));
  const RecordExchange exchange(communicator, owner_ranks);
  const std::vector<std::size_t> requests = exchange.send_records<std::size_t>(
      1, [&](std::size_t i, std::size_t* request) { *request = requested_indices[i]; });

  std::vector<double> records(requests.size() * record_size);
  const std::size_t first_index = partition.get_first_index();
  for (std::size_t i = 0; i < requests.size(); ++i)
    write_record(requests[i] - first_index, &records[i * record_size]);
  return exchange.send_replies(std::move(records), record_size);
}

}  // namespace jaunt
