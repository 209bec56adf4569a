#pragma once

#include <atomic>
#include <vector>

#include "core/archive.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

/// Counters of the moves, level transitions and round trips on a temperature ladder.
class LadderCounters {
 public:
  /// Every event is counted per walker. A step is one move of one walker on any level.
  enum Event {
    kSteps,
    kRoundTrips,
    kModeJumpAttempts,
    kModeJumpAcceptances,
    kAbortedExcursions,
    kEventCount
  };

  explicit LadderCounters(std::size_t level_count = 0) : values_(kEventCount + 4 * level_count) {}

  /// Thread-safe.
  void increment_counter(std::size_t counter_index, std::size_t increment) {
    std::atomic_ref(values_[counter_index])
        .fetch_add(static_cast<std::int64_t>(increment), std::memory_order_relaxed);
  }
  void record_transitions(std::size_t source_index, std::size_t destination_index, std::size_t attempt_count,
                          std::int64_t accepted_count) {
    increment_counter(get_counter_index(source_index, destination_index), attempt_count);
    increment_counter(get_counter_index(source_index, destination_index) + 1, accepted_count);
  }
  /// Adds the sum of `local_counters` over all ranks to these counters. Collective.
  void accumulate_over_ranks(const Communicator& communicator, LadderCounters local_counters) {
    communicator.all_reduce_sum(local_counters.values_);
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] += local_counters.values_[i];
  }

  double operator[](std::size_t counter_index) const { return static_cast<double>(values_[counter_index]); }
  double get_attempt_count(std::size_t source_index, std::size_t destination_index) const {
    return (*this)[get_counter_index(source_index, destination_index)];
  }
  double get_accepted_count(std::size_t source_index, std::size_t destination_index) const {
    return (*this)[get_counter_index(source_index, destination_index) + 1];
  }
  /// Returns the acceptance rate of transitions between levels `level_index` and `level_index + 1`, in both
  /// directions.
  double compute_acceptance_rate(std::size_t level_index) const {
    return (get_accepted_count(level_index, level_index + 1) +
            get_accepted_count(level_index + 1, level_index)) /
           std::max(get_attempt_count(level_index, level_index + 1) +
                        get_attempt_count(level_index + 1, level_index),
                    1.0);
  }
  /// Returns compute_acceptance_rate() for each pair of adjacent levels.
  std::vector<double> compute_acceptance_rates() const {
    std::vector<double> rates;
    for (std::size_t k = 0; k + 1 < (values_.size() - kEventCount) / 4; ++k)
      rates.push_back(compute_acceptance_rate(k));
    return rates;
  }

  void serialize(Archive& archive) { archive("values", values_); }

 private:
  static std::size_t get_counter_index(std::size_t source_index, std::size_t destination_index) {
    return kEventCount + 4 * source_index + (destination_index > source_index ? 0 : 2);
  }

  std::vector<std::int64_t> values_;
};

}  // namespace jaunt
