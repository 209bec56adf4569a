#include "services/cancellable_likelihood.hpp"

#include <algorithm>
#include <cmath>

#include "core/cancellation.hpp"
#include "core/numbers.hpp"
#include "core/profiler.hpp"

namespace jaunt {
namespace {

// The sampler's own work is some tenths of a microsecond per point.
constexpr double kMinCancellableCallSeconds = 1e-6;
// Preemption slows a far smaller fraction of a fast model's batches.
constexpr double kMinSlowBatchFraction = 0.125;

/// Returns whether `call_model` ran and returned. Ignores a failure after the cancellation, since the stop
/// signal may have caused it.
bool call_unless_cancelled(const auto& call_model) {
  if (are_model_calls_cancelled()) return false;
  try {
    call_model();
    return true;
  } catch (const Interruption&) {
    throw;
  } catch (...) {
    if (!are_model_calls_cancelled()) throw;
    return false;
  }
}

}  // namespace

std::optional<double> CancellableLikelihood::take_slow_call_seconds() {
  const auto take_count = [](std::atomic<std::int64_t>& count) {
    return static_cast<double>(count.exchange(0));
  };
  const double batch_count = take_count(batch_count_), slow_batch_count = take_count(slow_batch_count_),
               point_count = take_count(point_count_), seconds = 1e-9 * take_count(nanoseconds_);
  if (batch_count == 0) return std::nullopt;
  return slow_batch_count >= kMinSlowBatchFraction * batch_count ? seconds / point_count : 0;
}

void CancellableLikelihood::evaluate_points(const double* points, std::span<double> values) const {
  replay_or_evaluate({points, element_count_, values, nullptr});
}

bool CancellableLikelihood::evaluate_rows(MatrixView<const double> x, double* values) const {
  if (are_model_calls_cancelled() || !likelihood_->evaluate_rows(x, values)) return false;
  record_duration(x.column_count, 0);
  return true;
}

void CancellableLikelihood::evaluate_gradients(const double* points, std::span<double> values,
                                               double* gradients) const {
  replay_or_evaluate({points, element_count_, values, gradients});
}

std::vector<std::string> CancellableLikelihood::get_derived_names() const {
  return hides_derived_quantities ? std::vector<std::string>() : likelihood_->get_derived_names();
}

void CancellableLikelihood::evaluate_derived(const double* points, std::size_t point_count,
                                             double* derived) const {
  call_unless_cancelled([&] { likelihood_->evaluate_derived(points, point_count, derived); });
  if (!are_model_calls_cancelled()) return;
  has_placeholder_results = true;
  std::fill_n(derived, point_count * get_derived_names().size(), 0.0);
}

void CancellableLikelihood::record_duration(std::size_t point_count, double seconds) const {
  ++batch_count_;
  if (seconds > kMinCancellableCallSeconds * static_cast<double>(point_count)) ++slow_batch_count_;
  point_count_ += static_cast<std::int64_t>(point_count);
  nanoseconds_ += static_cast<std::int64_t>(seconds * 1e9);
}

void CancellableLikelihood::replay_or_evaluate(const EvaluationBatch& batch) const {
  std::size_t first_index = 0;
  if (journal != nullptr && journal->can_replay()) {
    for (std::size_t i = 0; i < batch.values.size(); ++i) {
      if (!journal->replay_point(batch, i)) continue;
      evaluate_batch(batch.slice_points(first_index, i - first_index));
      first_index = i + 1;
    }
  }
  evaluate_batch(batch.slice_points(first_index, batch.values.size() - first_index));
}

void CancellableLikelihood::evaluate_batch(const EvaluationBatch& batch) const {
  if (batch.values.empty()) return;
  std::ranges::fill(batch.values, std::nan(""));  // Marks the points that the back end skips.
  const double start_time = read_clock_seconds();
  const bool has_returned = call_unless_cancelled([&] {
    batch.gradients != nullptr ? likelihood_->evaluate_gradients(batch.points, batch.values, batch.gradients)
                               : likelihood_->evaluate_points(batch.points, batch.values);
  });
  const double end_time = read_clock_seconds();
  record_duration(batch.values.size(), end_time - start_time);
  if (has_returned && journal != nullptr) journal->record_batch(batch, start_time, end_time);
  if (!are_model_calls_cancelled()) return;
  has_placeholder_results = true;
  std::ranges::fill(batch.values, -kInfinity);
}

}  // namespace jaunt
