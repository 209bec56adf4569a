#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jaunt/settings.hpp"
#include "model/model.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

/// Estimated cost of a complete run, warm-up included, on `core_count` cores.
struct ResourceEstimate {
  int rank_count = 1, thread_count = 1;  ///< Of the pilot run.
  std::int64_t core_count = 1;
  std::int64_t walker_count = 0;
  double evaluation_seconds = 0;
  double evaluation_time_cv = 0;  ///< Coefficient of variation (sd / mean) of the evaluation time.
  double evaluation_count = 0, run_seconds = 0;
  double warm_up_evaluation_count = 0, warm_up_seconds = 0;
  double batch_count = 0;
  double critical_path = 0;  ///< The duration of all batches, in mean call durations.
  double idle_fraction = 0;  ///< Fraction of core time within the batches that is not spent in a call.
  double efficiency = 1;     ///< The run time on one core, divided by core_count times run_seconds.
  double memory_bytes = 0;   ///< Per rank, with `rank_count` ranks.
  double disk_bytes = 0;     ///< The result file plus one checkpoint.
  /// Costs that the estimate omits, and the direction of the resulting bias.
  std::vector<std::string> caveats{};
};

/// Times likelihood evaluations and performs a pilot run with fewer walkers for at most about `max_seconds`.
/// The pilot run uses `model` if it is fast enough, and otherwise a Gaussian surrogate. Writes no file.
/// `core_count` defaults to the cores of `communicator`. Collective.
ResourceEstimate estimate_resources(const Model& model, const Settings& settings, double max_seconds,
                                    std::optional<std::int64_t> core_count, const Communicator& communicator);

}  // namespace jaunt
