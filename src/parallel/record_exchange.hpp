#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "parallel/communicator.hpp"

namespace jaunt {

/// An all-to-all exchange of fixed-size records, and of a reply to each. The values have 8 bytes each. All
/// functions are collective.
class RecordExchange {
 public:
  /// Record i of this rank goes to destination_ranks[i].
  RecordExchange(const Communicator& communicator, std::span<const int> destination_ranks);

  /// Sends the records that write_record(i, record) writes. Returns those that this rank receives.
  template <class T>
  std::vector<T> send_records(std::size_t record_size, const auto& write_record) const {
    std::vector<T> records(buffer_indices_.size() * record_size);
    for (std::size_t i = 0; i < buffer_indices_.size(); ++i)
      write_record(i, &records[buffer_indices_[i] * record_size]);
    return exchange_values(records, record_size, send_offsets_, receive_offsets_);
  }

  /// `replies` has one row per received record. Returns the replies to this rank's records, in their order.
  template <class T>
  std::vector<T> send_replies(std::vector<T> replies, std::size_t reply_size) const {
    if (communicator_.get_rank_count() == 1) return replies;
    const std::vector<T> received = exchange_values(replies, reply_size, receive_offsets_, send_offsets_);
    replies.resize(received.size());
    for (std::size_t i = 0; i < buffer_indices_.size(); ++i)
      std::copy_n(&received[buffer_indices_[i] * reply_size], reply_size, &replies[i * reply_size]);
    return replies;
  }

 private:
  using Offsets = std::vector<std::size_t>;  ///< The first record of each rank, and then the record count.

  template <class T>
    requires(sizeof(T) == sizeof(std::uint64_t))
  std::vector<T> exchange_values(const std::vector<T>& values, std::size_t record_size,
                                 const Offsets& send_offsets, const Offsets& receive_offsets) const {
    std::vector<T> received(receive_offsets.back() * record_size);
    exchange_words(values.data(), received.data(), record_size, send_offsets, receive_offsets);
    return received;
  }
  void exchange_words(const void* send_buffer, void* receive_buffer, std::size_t record_size,
                      const Offsets& send_offsets, const Offsets& receive_offsets) const;

  Communicator communicator_;
  std::vector<std::size_t> buffer_indices_;  ///< The index of each record in the send buffer.
  Offsets send_offsets_, receive_offsets_;
};

}  // namespace jaunt
