#pragma once

#include <array>
#include <functional>

#include "core/random.hpp"
#include "parallel/partition.hpp"
#include "target/target.hpp"

namespace jaunt {

/// The distribution of walkers: two halves, each partitioned over the ranks in whole groups. Running sums are
/// accumulated per group, and group_size depends only on the walker count.
struct EnsemblePartition {
  EnsemblePartition() = default;
  EnsemblePartition(std::size_t walker_count, const Communicator& communicator);

  std::size_t group_size = 1;
  std::array<Partition, 2> halves;

  std::size_t get_walker_count() const { return halves[0].get_total_count() + halves[1].get_total_count(); }
  /// Returns the global index of this rank's first walker in half `half_index`.
  std::size_t get_first_index(int half_index) const {
    return half_index * halves[0].get_total_count() + halves[half_index].get_first_index();
  }
};

/// A contiguous range of one rank's walkers that one thread updates.
struct Tile {
  WalkerView walkers;
  int half_index;
  std::size_t offset;       ///< Index of the first walker among this rank's walkers of the same half.
  std::size_t first_index;  ///< Global index of the first walker, which selects its random numbers.
};

/// This rank's walkers.
class Ensemble {
 public:
  Ensemble(const EvaluationContext& context, std::size_t walker_count);

  const EnsemblePartition& get_partition() const { return partition_; }
  WalkerView get_half(int half_index) { return {halves_[half_index], context_->get_space().get_dimension()}; }

  /// Calls `callback` in parallel on tiles that cover half `half_index`, or both halves.
  void for_each_tile(int half_index, const std::function<void(const Tile&)>& callback);
  void for_each_tile(const std::function<void(const Tile&)>& callback);

  /// Sets each walker to column select_column(global index) of `points`, which is replicated on every rank.
  void initialize_walkers(WalkerView points, const std::function<std::size_t(std::size_t)>& select_column);

  /// For an ensemble constructed with no walkers: allocates `walker_count` temporary walkers in half 0, with
  /// global indices from `first_index`. Only a move that needs no complementary walkers can update them.
  void allocate_transient_walkers(std::size_t first_index, std::size_t walker_count);

  /// Returns the number of walkers of half `half_index` in each mode. Collective.
  std::vector<std::int64_t> count_walkers_by_mode(int half_index, std::size_t mode_count);

  /// Returns the fraction of all walkers whose value in the row `get_row` exceeds `threshold`. Collective.
  double compute_fraction_above(double* (WalkerView::*get_row)() const, double threshold);

  void serialize(Archive& archive);

 private:
  const EvaluationContext* context_;
  EnsemblePartition partition_;
  std::size_t transient_first_index_ = 0;
  std::array<PaddedMatrix<double>, 2> halves_;
};

}  // namespace jaunt
