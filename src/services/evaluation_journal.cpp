#include "services/evaluation_journal.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

constexpr double kMinSecondsPerJournalResult = 5e-6;      // Recording one takes about 1% of this.
constexpr std::size_t kMaxRecordedResultCount = 1 << 22;  // Summed over the ranks.

/// The seed separates evaluations with and without a gradient, whose values may differ by rounding.
std::uint64_t compute_point_key(const EvaluationBatch& batch, std::size_t index) {
  return XXH3_64bits_withSeed(batch.points + index * batch.element_count,
                              batch.element_count * sizeof(double), batch.gradients != nullptr ? 1 : 0);
}

}  // namespace

void EvaluationJournal::record_batch(const EvaluationBatch& batch, double start_time, double end_time) {
  std::size_t point_count = batch.values.size();
  while (point_count > 0 && std::isnan(batch.values[point_count - 1])) --point_count;  // Cancelled calls.
  if (point_count == 0) return;
  const std::size_t result_count = 1 + batch.get_gradient(0).size();
  const double seconds_per_point = (end_time - start_time) / static_cast<double>(point_count);
  if (seconds_per_point < kMinSecondsPerJournalResult * static_cast<double>(result_count)) return;

  const std::scoped_lock lock(mutex_);
  if (recorded_results_.size() * communicator_.get_rank_count() >= kMaxRecordedResultCount) return;
  for (std::size_t i = 0; i < point_count; ++i) {
    // A failure is not replayed, because the user may fix it before resuming.
    const std::span<double> gradient = batch.get_gradient(i);
    if (!(batch.values[i] < kInfinity) ||
        std::ranges::any_of(gradient, [](double x) { return std::isnan(x); }))
      continue;
    recorded_entries_.push_back({compute_point_key(batch, i), result_count,
                                 start_time + static_cast<double>(i + 1) * seconds_per_point,
                                 seconds_per_point});
    recorded_results_.push_back(batch.values[i]);
    recorded_results_.append_range(gradient);
  }
}

bool EvaluationJournal::replay_point(const EvaluationBatch& batch, std::size_t index) const {
  const auto entry = replay_offsets_.find(compute_point_key(batch, index));
  if (entry == replay_offsets_.end()) return false;
  const double* results = &replay_results_[entry->second];
  const std::span<double> gradient = batch.get_gradient(index);
  batch.values[index] = results[0];
  std::copy_n(results + 1, gradient.size(), gradient.begin());
  return true;
}

void EvaluationJournal::commit_steps(std::int64_t step_count) {
  recorded_entries_.clear();
  recorded_results_.clear();
  replay_step_count_ = std::max<std::int64_t>(replay_step_count_ - step_count, 0);
  if (replay_step_count_ > 0 || !can_replay()) return;
  replay_keys_.clear();
  replay_result_counts_.clear();
  replay_results_.clear();
  replay_offsets_.clear();
}

double EvaluationJournal::retain_for_replay(std::int64_t step_count, double cutoff_time) {
  std::vector<std::uint64_t> keys, result_counts;
  std::vector<double> results;
  double retained_seconds = 0;
  std::size_t offset = 0;
  for (const Entry& entry : recorded_entries_) {
    if (entry.end_time < cutoff_time) {
      keys.push_back(entry.key);
      result_counts.push_back(entry.result_count);
      results.append_range(std::span(recorded_results_).subspan(offset, entry.result_count));
      retained_seconds += entry.seconds;
    }
    offset += entry.result_count;
  }
  commit_steps(0);
  replay_step_count_ = std::max(replay_step_count_, step_count);
  replay_keys_.append_range(communicator_.all_gather(keys));
  replay_result_counts_.append_range(communicator_.all_gather(result_counts));
  replay_results_.append_range(communicator_.all_gather(results));
  index_replay_entries();
  return communicator_.all_reduce_max(retained_seconds);
}

void EvaluationJournal::serialize(Archive& archive) {
  archive("step_count", replay_step_count_);
  archive("keys", replay_keys_);
  archive("result_counts", replay_result_counts_);
  archive("results", replay_results_);
  if (archive.is_loading()) index_replay_entries();
}

void EvaluationJournal::index_replay_entries() {
  replay_offsets_.clear();
  for (std::size_t i = 0, offset = 0; i < replay_keys_.size(); offset += replay_result_counts_[i++])
    replay_offsets_.emplace(replay_keys_[i], offset);
}

}  // namespace jaunt
