#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "parallel/communicator.hpp"

namespace jaunt {

/// The likelihood calls of a run by batch width. A batch is a set of calls that may run concurrently, and
/// that all end before the next batch begins.
class BatchHistogram {
 public:
  double model_seconds = 0;  ///< The total duration of the calls.

  /// Adds `batch_count` batches of `width` points, with `call_count` calls in total. Points outside the
  /// prior's support are not calls.
  void add_batches(std::size_t width, double batch_count, double call_count);
  /// Adds the batches of `other`, `count_factor` times as many and `width_factor` times as wide.
  void add_scaled(const BatchHistogram& other, double count_factor = 1, double width_factor = 1);
  /// Combines the histograms of the ranks' parts of the same batches. Collective.
  BatchHistogram combine_ranks(const Communicator& communicator) const;

  double count_batches() const;
  double count_calls() const;
  /// Returns the duration of all batches on `worker_count` workers, in mean call durations. `call_time_cv` is
  /// the coefficient of variation of a call's duration.
  double compute_critical_path(double worker_count, double call_time_cv = 0) const;

 private:
  struct Bin {
    double batch_count = 0, call_count = 0;
  };
  std::map<std::size_t, Bin> bins_;  ///< By width.
};

}  // namespace jaunt
