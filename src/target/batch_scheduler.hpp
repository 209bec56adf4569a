#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "target/batch_histogram.hpp"
#include "target/target.hpp"

namespace jaunt {

/// One rank's part of a batch of points whose x and log prior are set.
struct LocalBatch {
  WalkerView points;
  std::size_t global_point_count;
  /// Maps a column to an index that is unique over all ranks, and ascends with the column.
  std::function<std::size_t(std::size_t)> get_global_index;
};

/// Assigns likelihood calls to ranks and threads, according to their measured duration. Fast and vectorized
/// models are called on tiles of each rank's own points. Slow models are called on one point at a time, and
/// idle ranks steal points. The schedule affects no value and no count. A failure is that of the lowest
/// global index, or with tiles that of each rank's lowest column.
class BatchScheduler {
 public:
  explicit BatchScheduler(const EvaluationContext& context) : context_(context) {}

  /// Returns false if tiles are known to be the best schedule. Identical on every rank.
  bool may_calls_be_slow() const;

  /// Like EvaluationContext::evaluate_likelihoods(), on all ranks and threads. Collective.
  void evaluate_batch(const LocalBatch& batch, double* log_likelihoods, double* gradients,
                      ErrorPolicy policy);

  /// See EvaluationContext::for_each_tile(). Calls of the likelihood in `callback` count as batches of
  /// `global_column_count` points.
  void for_each_tile(std::size_t column_count, std::size_t global_column_count, std::size_t alignment,
                     const std::function<void(std::size_t, std::size_t)>& callback);

  /// Counts the calls in `callback` as one batch of `width` points, which a slow model's schedule would make
  /// them.
  void count_as_one_batch(std::size_t width, const std::function<void()>& callback);

  /// Thread-safe.
  void record_calls(std::int64_t call_count, double seconds);
  /// Updates the mean call duration from the calls that were recorded since the last update. Also sums
  /// `counts` over the ranks, in the same reduction. Collective.
  EvaluationCounts update_call_duration(EvaluationCounts counts = {});

  /// Returns the batches since the last collect_histogram(). A call outside any batch counts as a batch of
  /// one. Collective.
  BatchHistogram collect_histogram();

 private:
  bool should_steal_work(std::size_t global_point_count);
  double estimate_batch_seconds(std::size_t global_point_count) const;
  void evaluate_with_work_stealing(const LocalBatch& batch, double* log_likelihoods, double* gradients,
                                   ErrorPolicy policy);

  const EvaluationContext& context_;
  // These three are identical on every rank.
  std::optional<double> call_seconds_;
  std::int64_t worker_count_ = 1;
  std::optional<bool> is_mpi_thread_safe_;

  std::atomic<std::int64_t> call_count_ = 0, nanoseconds_ = 0;  ///< This rank's totals.
  // The totals at the last update_call_duration() and at the last collect_histogram().
  std::int64_t reduced_call_count_ = 0, reduced_nanoseconds_ = 0, collected_call_count_ = 0,
               collected_nanoseconds_ = 0;
  BatchHistogram histogram_;
};

}  // namespace jaunt
