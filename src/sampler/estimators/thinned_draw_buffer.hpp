#pragma once

#include <array>
#include <vector>

#include "sampler/state/ensemble.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {

/// Stores the positions of the lowest-indexed walkers at evenly spaced sweeps, up to `capacity` draws. When
/// full, it discards every other snapshot and doubles the stride, so the run length need not be known.
class ThinnedDrawBuffer {
 public:
  ThinnedDrawBuffer(const ParameterSpace& space, const EnsemblePartition& partition, std::size_t capacity);

  /// Call after each sweep. Stores a snapshot of `ensemble` if the sweep count is a multiple of the stride.
  void record_sweep(Ensemble& ensemble);

  /// The stored walkers are partitioned over the ranks in the same way as the ensemble.
  std::size_t get_total_walker_count(int half_index) const { return total_walker_counts_[half_index]; }
  std::size_t get_first_index(int half_index) const { return first_indices_[half_index]; }
  std::size_t get_local_walker_count(int half_index) const { return local_walker_counts_[half_index]; }
  /// Returns at least 1: while no snapshot is stored, the current ensemble provides one draw per walker.
  std::size_t get_draws_per_walker() const { return std::max<std::size_t>(snapshot_count_, 1); }

  struct Snapshot {
    MatrixView<const double> x;
    const double* log_likelihood;
    const double* mode_indices;
  };
  Snapshot get_snapshot(Ensemble& ensemble, int half_index, std::size_t snapshot_index) const;

  /// Returns at most about `max_draw_count` evenly spaced draws, with x, the log likelihood and the mode
  /// index set. Collective.
  ReplicatedPoints gather_draws(const EvaluationContext& context, Ensemble& ensemble,
                                std::size_t max_draw_count) const;

  void serialize(Archive& archive);

 private:
  void double_stride();

  int row_count_;
  std::size_t max_snapshot_count_, snapshot_count_ = 0, stride_ = 1, sweep_count_ = 0;
  std::array<std::size_t, 2> total_walker_counts_{}, first_indices_{}, local_walker_counts_{};
  std::array<std::vector<double>, 2> values_;  ///< Indexed by snapshot, row and walker.
};

}  // namespace jaunt
