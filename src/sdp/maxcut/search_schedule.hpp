#pragma once

#include <cstddef>
#include <cstdint>

namespace jaunt {

/// A batch is this many sweeps at constant temperatures.
inline constexpr int kSweepsPerBatch = 8;

/// One cycle of a SearchIsland: batches of replica exchange, then batches of annealing to zero temperature,
/// then a crossover of all lanes into the best cut. Temperatures are in units of the mean row norm.
struct SearchCycle {
  enum class Start {
    initial_cuts,  ///< The hyperplane cuts, or random cuts on the other islands.
    best_cut,      ///< The island's best cut, in every lane.
    ladder         ///< The replicas as the last exchange left them.
  };
  Start start = Start::best_cut;
  int exchange_batch_count = 0, annealing_batch_count = 0;
  double initial_temperature = 0;
  bool should_resample = false;   ///< While annealing, replace the worst lanes by copies of the best.
  bool should_heat_hubs = false;  ///< See kernels::HubHeating.

  int get_batch_count() const { return exchange_batch_count + annealing_batch_count; }
};

/// The cycles of an island. They depend on the size of the graph but not on the search budget, so a longer
/// search extends a shorter one.
class CutSearchSchedule {
 public:
  CutSearchSchedule(std::size_t entry_count, bool has_byte_spins);

  /// The first cycles are the default rounding, which every run performs.
  int get_default_cycle_count() const { return 1 + reheating_count_; }
  int get_default_batch_count() const {
    return first_batch_count_ + reheating_count_ * reheating_batch_count_;
  }
  SearchCycle get_cycle(std::size_t island_index, std::int64_t cycle_index) const;

 private:
  int first_batch_count_, reheating_batch_count_, reheating_count_;
};

}  // namespace jaunt
