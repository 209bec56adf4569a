#pragma once

#include <array>
#include <span>
#include <vector>

#include "sampler/state/ensemble.hpp"
#include "stats/value_with_error.hpp"

namespace jaunt {

/// Weighted means, with standard errors from the variance between independent replicates.
struct WeightedAverages {
  double total_weight = 0;  ///< The sum of the weights.
  std::vector<ValueWithError> means;
  std::vector<ValueWithError> second_moments;  ///< Mean of (quantity - shift)^2.
  std::vector<double> sds;
  std::vector<ValueWithError> mode_weights;     ///< Fraction of the total weight in each mode.
  std::vector<ValueWithError> auxiliary_means;  ///< Unweighted auxiliary sums divided by total_weight.

  /// Returns (sd / standard error)^2.
  double compute_ess(std::size_t quantity_index) const;
  /// Returns the minimum ESS of the first `quantity_count` quantities, or 0 if any ESS is not finite.
  double compute_min_ess(std::size_t quantity_count) const;
};

/// Running weighted sums per group of walkers and per batch of sweeps. The groups are the replicates for
/// standard errors, unless there are fewer than 64 walkers or the move couples them; then the batches are
/// (batch means).
class MomentAccumulator {
 public:
  MomentAccumulator() = default;
  /// Quantity q is accumulated minus shifts[q], which should be near its mean.
  MomentAccumulator(const EnsemblePartition& partition, std::vector<double> shifts, int mode_count,
                    int auxiliary_count, bool are_walkers_coupled);

  /// Begins a sweep. All values added until the next call belong to it.
  void begin_sweep();
  std::int64_t get_sweep_count() const { return sweep_count_; }
  bool uses_batch_means() const { return uses_batch_means_; }

  /// Adds `column_count` columns that start at `offset` in this rank's part of half `half_index`. `weights`
  /// is 0 in the padding after `column_count`. `values` has one row per shift. Threads may add disjoint
  /// ranges concurrently.
  void add_columns(int half_index, std::size_t offset, std::size_t column_count, const double* weights,
                   std::span<const double* const> values, const double* mode_indices);
  void add_auxiliary_values(int half_index, std::size_t offset, std::size_t column_count, int auxiliary_index,
                            const double* values);

  enum class SweepRange { all, early, late };
  /// Collective.
  WeightedAverages compute_averages(const Communicator& communicator,
                                    SweepRange sweep_range = SweepRange::all) const;

  /// Returns the nested R-hat of each quantity (Margossian et al. 2024), for up to 8 superchains of
  /// consecutive walkers. Empty if there is only one walker. Collective.
  std::vector<double> compute_nested_r_hats(const Communicator& communicator) const;

  void serialize(Archive& archive);

 private:
  int get_row_count() const {
    return 1 + 2 * static_cast<int>(shifts_.size()) + mode_count_ + auxiliary_count_;
  }
  std::size_t get_group_count(std::size_t walker_count) const {
    return (walker_count + partition_.group_size - 1) / partition_.group_size;
  }
  double* get_sum_pointer(int half_index, int row, std::size_t offset) {
    return batches_.back()[half_index][row] + offset / partition_.group_size;
  }
  void open_batch();
  PaddedMatrix<double> compute_replicate_sums(const Communicator& communicator, std::size_t first_batch_index,
                                              std::size_t end_batch_index) const;

  EnsemblePartition partition_;
  std::vector<double> shifts_;
  int mode_count_ = 0, auxiliary_count_ = 0;
  bool uses_batch_means_ = false;
  std::int64_t sweep_count_ = 0, batch_length_ = 1;
  std::vector<std::array<PaddedMatrix<double>, 2>> batches_;
};

/// Returns `column_count` ones, followed by zeros in the padding. Valid until this thread's next call.
const double* get_unit_weights(std::size_t column_count);

}  // namespace jaunt
