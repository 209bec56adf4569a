#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sdp/maxcut/search_schedule.hpp"
#include "sdp/maxcut/spin_replicas.hpp"

namespace jaunt {

/// The read-only inputs that the islands of a rank share.
struct SearchContext {
  const SpinSystem& system;
  const CsrMatrix& whole_matrix;  ///< With a distributed `system`, only the root has rows in it.
  const CutSearchSchedule& schedule;
  /// Multiplies the low temperatures of the schedule. It is below 1 if the cheap flips cost much less than a
  /// row norm, as with the penalty terms of a QUBO.
  double cooling_factor;
};

/// One SIMD vector of replicas and the best cut that they have contributed to. An island belongs to one rank,
/// its owner. If its SpinSystem is distributed, the root is the owner, the other ranks hold the spins of
/// their rows, and run_batches() is collective.
class SearchIsland {
 public:
  /// The cut starts empty, and the replicas at random.
  SearchIsland(const RandomKey& key, std::size_t index, std::size_t row_count, bool is_owner);

  void set_initial_cuts(std::vector<LaneMask> masks) { masks_ = std::move(masks); }
  void skip_cycles(int cycle_count) { cycle_index_ = cycle_count; }

  /// Returns whether a cycle ended, which may have changed the best cut.
  bool run_batches(const SearchContext& context, std::int64_t batch_count);

  bool is_owner() const { return is_owner_; }
  /// 0 or 1 for each row on the owner, and empty elsewhere.
  std::vector<std::uint8_t>& get_best_sides() { return best_sides_; }
  const std::vector<std::uint8_t>& get_best_sides() const { return best_sides_; }

  /// `distributed_matrix` is that of the SpinSystem. Does not include the best cut. Collective.
  void serialize(Archive& archive, const std::string& name_prefix,
                 const DistributedSparseMatrix* distributed_matrix);

 private:
  void start_cycle(const SearchContext& context, SearchCycle::Start start);
  void run_exchange_batch(const SearchContext& context, const RandomPool& log_uniforms, RandomStream& random);
  void run_annealing_batch(const SearchContext& context, const SearchCycle& cycle,
                           const RandomPool& log_uniforms, RandomStream& random);
  void resample_lanes();
  void finish_cycle(const SearchContext& context, const SearchCycle& cycle);

  RandomKey key_;
  std::size_t index_, row_count_;
  bool is_owner_;
  std::int32_t cycle_index_ = 0, batch_index_ = 0;
  std::vector<std::int32_t> level_lanes_;  // The lane at each level of the ladder, from the coldest.
  std::unique_ptr<SpinReplicas> replicas_;
  std::vector<LaneMask> masks_;  // The replicas while replicas_ is null.
  std::vector<LaneMask> ladder_masks_;
  std::vector<std::uint8_t> best_sides_;
};

}  // namespace jaunt
