#include "sdp/maxcut/search_schedule.hpp"

#include <algorithm>
#include <array>

namespace jaunt {

namespace {

constexpr std::size_t kMaxCachedEntryCount = 100'000;
// A short annealing gains more from staying near the hyperplane cuts than from melting them.
constexpr double kLongAnnealingTemperature = 0.5, kShortAnnealingTemperature = 0.3;
constexpr int kMinLongAnnealingBatchCount = 60;
// The other islands start from random cuts, and anneal this many times as long as the first.
constexpr int kIslandAnnealingFactor = 6;
constexpr std::array kReheatingTemperatures{0.2, 0.16, 0.24};
// After the default cycles, every fourth one is a slow reheating, and the others are replica exchange.
constexpr std::int64_t kReheatingPeriod = 4;
constexpr int kSlowReheatingBatchCount = 160;
constexpr SearchCycle kExchangeCycle{.start = SearchCycle::Start::ladder,
                                     .exchange_batch_count = 48,
                                     .annealing_batch_count = 12,
                                     .initial_temperature = 0.15};

}  // namespace

// The default rounding takes about 0.1 s, or the time of 100 sweeps if that is longer. Half of it is
// reheating.
CutSearchSchedule::CutSearchSchedule(std::size_t entry_count, bool has_byte_spins) {
  const double sweep_count = std::clamp(2e8 / static_cast<double>(entry_count + 1), 100.0, 2000.0);
  // Byte spins are faster than float spins only while they are in cache. The offsets allow for the
  // crossovers.
  const bool is_fast = has_byte_spins && entry_count <= kMaxCachedEntryCount;
  const auto batch_count = static_cast<int>(is_fast ? 1.4 * sweep_count / kSweepsPerBatch - 6
                                                    : 0.8 * sweep_count / kSweepsPerBatch - 2);
  reheating_batch_count_ = std::max(5, batch_count / 12);
  reheating_count_ = (batch_count + 1) / 2 / reheating_batch_count_;
  first_batch_count_ = batch_count - reheating_count_ * reheating_batch_count_;
}

SearchCycle CutSearchSchedule::get_cycle(std::size_t island_index, std::int64_t cycle_index) const {
  const auto get_temperature = [](std::int64_t index) {
    return kReheatingTemperatures[index % std::ssize(kReheatingTemperatures)];
  };
  if (cycle_index == 0) {
    const bool is_long = first_batch_count_ >= kMinLongAnnealingBatchCount;
    return {.start = SearchCycle::Start::initial_cuts,
            .annealing_batch_count = first_batch_count_ * (island_index == 0 ? 1 : kIslandAnnealingFactor),
            .initial_temperature = is_long ? kLongAnnealingTemperature : kShortAnnealingTemperature,
            .should_resample = true,
            .should_heat_hubs = is_long};
  }
  if (cycle_index < get_default_cycle_count())
    return {.annealing_batch_count = reheating_batch_count_,
            .initial_temperature = get_temperature(cycle_index - 1)};
  const std::int64_t index = cycle_index - get_default_cycle_count();
  if (index % kReheatingPeriod != kReheatingPeriod - 1) return kExchangeCycle;
  return {.annealing_batch_count = kSlowReheatingBatchCount,
          .initial_temperature = get_temperature(index / kReheatingPeriod),
          .should_resample = true};
}

}  // namespace jaunt
