#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/archive.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

/// Consecutive points of one call of a Likelihood, and their results.
struct EvaluationBatch {
  const double* points;  ///< Row-major.
  std::size_t element_count;
  std::span<double> values;
  double* gradients;  ///< Row-major, or null.

  EvaluationBatch slice_points(std::size_t first_index, std::size_t point_count) const {
    return {points + first_index * element_count, element_count, values.subspan(first_index, point_count),
            gradients != nullptr ? gradients + first_index * element_count : nullptr};
  }
  std::span<double> get_gradient(std::size_t index) const {
    return gradients != nullptr ? std::span(gradients + index * element_count, element_count)
                                : std::span<double>();
  }
};

/// Keeps the slow evaluations of steps that are rolled back, so that a resumed run replays them. Without it,
/// a step that is longer than a job's time limit would never finish.
class EvaluationJournal {
 public:
  explicit EvaluationJournal(const Communicator& communicator) : communicator_(communicator) {}

  /// Records the points of `batch` whose results are not NaN, if they took long enough for that to be worth
  /// its cost. The times are clock times. Thread-safe.
  void record_batch(const EvaluationBatch& batch, double start_time, double end_time);

  bool can_replay() const { return !replay_offsets_.empty(); }
  /// Writes the results of point `index` of `batch`. Returns false if they are not stored. Thread-safe.
  bool replay_point(const EvaluationBatch& batch, std::size_t index) const;

  /// Discards the entries that are no longer needed once `step_count` further steps are irreversible.
  void commit_steps(std::int64_t step_count);

  /// Makes the entries that were recorded before the clock time `cutoff_time` replayable on all ranks, for
  /// the next `step_count` steps. Returns the most model time that they represent on any rank. Collective.
  double retain_for_replay(std::int64_t step_count, double cutoff_time);

  void serialize(Archive& archive);

 private:
  struct Entry {
    std::uint64_t key;
    std::size_t result_count;
    double end_time, seconds;
  };

  void index_replay_entries();

  Communicator communicator_;
  std::mutex mutex_;
  std::vector<Entry> recorded_entries_;
  std::vector<double> recorded_results_;  ///< Per entry: the log likelihood, then any gradient.

  // Identical on every rank.
  std::int64_t replay_step_count_ = 0;
  std::vector<std::uint64_t> replay_keys_, replay_result_counts_;
  std::vector<double> replay_results_;
  std::unordered_map<std::uint64_t, std::size_t> replay_offsets_;  ///< By key, into replay_results_.
};

}  // namespace jaunt
