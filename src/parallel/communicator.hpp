#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace jaunt {

/// A non-owning view of an MPI communicator. Every function except the accessors and abort_job() is
/// collective, and must be called from the main thread. For sums of doubles, see reproducible_sum.hpp.
class Communicator {
 public:
  static Communicator get_world();
  static Communicator get_self();
  /// `handle` is MPI_Comm_c2f of a communicator that outlives this view.
  explicit Communicator(int handle);

  int get_rank() const { return rank_; }
  int get_rank_count() const { return rank_count_; }
  bool is_root() const { return rank_ == 0; }
  int get_handle() const { return handle_; }

  void all_reduce_sum(std::span<std::int64_t> values) const;
  void all_reduce_max(std::span<double> values) const;
  std::int64_t all_reduce_sum(std::int64_t value) const;
  double all_reduce_max(double value) const;
  bool all_reduce_or(bool value) const { return all_reduce_sum(std::int64_t{value}) > 0; }
  void wait_at_barrier() const;

  /// Copies the vector or string `values` from rank `root` to every rank.
  template <class Container>
  void broadcast_values(Container& values, int root = 0) const {
    std::size_t element_count = values.size();
    broadcast_bytes(&element_count, sizeof element_count, root);
    values.resize(element_count);
    broadcast_bytes(values.data(), element_count * sizeof values[0], root);
  }

  /// Returns the vectors or strings of all ranks, concatenated in rank order.
  template <class Container>
  Container all_gather(const Container& local_values) const {
    Container gathered_values;
    all_gather_bytes(local_values.data(), local_values.size(), sizeof local_values[0],
                     [&](std::size_t element_count) -> void* {
                       gathered_values.resize(element_count);
                       return gathered_values.data();
                     });
    return gathered_values;
  }

  /// Runs `callback`, which must not communicate, on each rank. If it throws on any rank, all ranks throw the
  /// error of the lowest failing rank.
  void run_and_propagate_errors(const std::function<void()>& callback) const;

  /// Runs `callback` on the root rank only. If it throws, all ranks throw.
  void run_on_root(const std::function<void()>& callback) const;

  /// Makes all ranks use the widest instruction set that all of them support, so that rounding is identical.
  void select_common_instruction_set() const;

  /// Terminates all ranks immediately with `exit_status`.
  [[noreturn]] void abort_job(int exit_status) const;

 private:
  void broadcast_bytes(void* data, std::size_t byte_count, int root) const;
  void all_gather_bytes(const void* local_values, std::size_t element_count, std::size_t element_size,
                        const std::function<void*(std::size_t)>& allocate_output) const;

  int handle_, rank_ = 0, rank_count_ = 1;
};

}  // namespace jaunt
