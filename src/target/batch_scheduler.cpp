#include "target/batch_scheduler.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "core/numbers.hpp"
#include "core/profiler.hpp"
#include "parallel/flood_broadcast.hpp"
#include "parallel/threads.hpp"
#include "parallel/work_stealing.hpp"

namespace jaunt {
namespace {

// A tile of one point costs about 1% of this.
constexpr double kMinSlowCallSeconds = 100e-6;
// Work stealing costs some microseconds per call in Python, and some tenths of a millisecond per batch.
constexpr double kMinStealingCallSeconds = 500e-6, kMinStealingBatchSeconds = 10e-3;
// Before any call is timed, a batch with more points per rank is not balanced: the model may be fast.
constexpr std::size_t kMaxUntimedStealingWidth = 256;

std::int64_t take_increment(std::int64_t total, std::int64_t& previous_total) {
  return total - std::exchange(previous_total, total);
}

}  // namespace

bool BatchScheduler::may_calls_be_slow() const {
  return call_seconds_.value_or(kInfinity) >= kMinSlowCallSeconds &&
         !context_.model.likelihood->is_vectorized() &&
         (context_.communicator.get_rank_count() > 1 || context_.get_thread_count() > 1);
}

void BatchScheduler::evaluate_batch(const LocalBatch& batch, double* log_likelihoods, double* gradients,
                                    ErrorPolicy policy) {
  if (should_steal_work(batch.global_point_count)) {
    evaluate_with_work_stealing(batch, log_likelihoods, gradients, policy);
    update_call_duration();
    return;
  }
  const std::size_t element_count = context_.get_space().get_element_count();
  for_each_tile(batch.points.get_point_count(), batch.global_point_count, 1,
                [&](std::size_t first_index, std::size_t point_count) {
                  const ScopedTimer timer(Activity::density_evaluation);
                  context_.evaluate_likelihoods(
                      batch.points.slice_columns(first_index, point_count), log_likelihoods + first_index,
                      gradients != nullptr ? gradients + first_index * element_count : nullptr, policy);
                });
  if (!call_seconds_) update_call_duration();
}

void BatchScheduler::for_each_tile(std::size_t column_count, std::size_t global_column_count,
                                   std::size_t alignment,
                                   const std::function<void(std::size_t, std::size_t)>& callback) {
  const std::size_t thread_count = context_.get_thread_count();
  const bool are_calls_slow = call_seconds_ && may_calls_be_slow() && thread_count > 1;
  // Each thread gets several tiles, to balance uneven evaluation costs.
  std::size_t tile_width = are_calls_slow ? 1 : context_.model.likelihood->is_thread_safe() ? 256 : 2048;
  while (thread_count > 1 && tile_width > alignment && tile_width * 4 * thread_count > column_count)
    tile_width /= 2;
  tile_width = std::max(tile_width, alignment);
  // With many tiles, a thread processes several consecutive ones, since each tile prefetches the next.
  const std::size_t chunk_width =
      tile_width *
      std::clamp<std::size_t>(column_count / tile_width / thread_count / 32, 1, are_calls_slow ? 1 : 16);
  const auto process_chunk = [&](std::size_t chunk_index) {
    for (std::size_t first_index = chunk_index * chunk_width;
         first_index < std::min(column_count, (chunk_index + 1) * chunk_width); first_index += tile_width)
      callback(first_index, std::min(tile_width, column_count - first_index));
  };
  const std::int64_t initial_call_count = call_count_;
  parallel_for((column_count + chunk_width - 1) / chunk_width, process_chunk, static_cast<int>(thread_count));
  // Several calls per column, as in a trajectory, are consecutive batches.
  if (const auto call_count = static_cast<double>(call_count_ - initial_call_count); call_count > 0)
    histogram_.add_batches(global_column_count, std::ceil(call_count / static_cast<double>(column_count)),
                           call_count);
}

void BatchScheduler::count_as_one_batch(std::size_t width, const std::function<void()>& callback) {
  BatchHistogram earlier_batches = std::exchange(histogram_, {});
  callback();
  earlier_batches.add_batches(width, 1, histogram_.count_calls());
  histogram_ = std::move(earlier_batches);
}

void BatchScheduler::record_calls(std::int64_t call_count, double seconds) {
  call_count_.fetch_add(call_count, std::memory_order_relaxed);
  nanoseconds_.fetch_add(static_cast<std::int64_t>(seconds * 1e9), std::memory_order_relaxed);
}

EvaluationCounts BatchScheduler::update_call_duration(EvaluationCounts counts) {
  std::array<std::int64_t, 5> sums{
      counts.total, counts.failed, take_increment(call_count_, reduced_call_count_),
      take_increment(nanoseconds_, reduced_nanoseconds_), context_.get_thread_count()};
  context_.communicator.all_reduce_sum(sums);
  const auto [total_count, failed_count, call_count, nanoseconds, worker_count] = sums;
  if (call_count > 0)
    call_seconds_ = 1e-9 * static_cast<double>(nanoseconds) / static_cast<double>(call_count);
  worker_count_ = worker_count;
  return {total_count, failed_count};
}

BatchHistogram BatchScheduler::collect_histogram() {
  BatchHistogram histogram = std::exchange(histogram_, {}).combine_ranks(context_.communicator);
  std::array sums{take_increment(call_count_, collected_call_count_),
                  take_increment(nanoseconds_, collected_nanoseconds_)};
  context_.communicator.all_reduce_sum(sums);
  const auto [call_count, nanoseconds] = sums;
  histogram.model_seconds = 1e-9 * static_cast<double>(nanoseconds);
  const double serial_call_count = static_cast<double>(call_count) - histogram.count_calls();
  histogram.add_batches(1, serial_call_count, serial_call_count);
  return histogram;
}

bool BatchScheduler::should_steal_work(std::size_t global_point_count) {
  const std::size_t rank_count = context_.communicator.get_rank_count();
  if (rank_count == 1 || !may_calls_be_slow()) return false;
  if (call_seconds_ ? *call_seconds_ < kMinStealingCallSeconds ||
                          estimate_batch_seconds(global_point_count) < kMinStealingBatchSeconds
                    : global_point_count > kMaxUntimedStealingWidth * rank_count)
    return false;
  if (!is_mpi_thread_safe_) is_mpi_thread_safe_ = FloodBroadcast::is_thread_safe(context_.communicator);
  return *is_mpi_thread_safe_;
}

double BatchScheduler::estimate_batch_seconds(std::size_t global_point_count) const {
  return call_seconds_.value_or(0) *
         std::ceil(static_cast<double>(global_point_count) / static_cast<double>(worker_count_));
}

// A task's input is x. Its output is the log likelihood, and then any gradient.
void BatchScheduler::evaluate_with_work_stealing(const LocalBatch& batch, double* log_likelihoods,
                                                 double* gradients, ErrorPolicy policy) {
  const ParameterSpace& space = context_.get_space();
  const std::size_t gradient_size = gradients != nullptr ? space.get_element_count() : 0;
  const MatrixView<const double> x = batch.points.get_x();
  TaskList tasks{static_cast<std::size_t>(x.row_count), 1 + gradient_size};
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < x.column_count; ++i) {
    if (!(batch.points.get_log_prior()[i] > -kInfinity)) continue;
    columns.push_back(i);
    tasks.global_indices.push_back(batch.get_global_index(i));
    for (int r = 0; r < x.row_count; ++r) tasks.inputs.push_back(x[r][i]);
  }
  const auto evaluate_point = [&](std::span<const double> input, std::span<double> output) {
    const ScopedTimer timer(Activity::density_evaluation);
    thread_local PaddedMatrix<double> scratch;
    const WalkerView point = WalkerView::allocate_view(scratch, space, 1);
    for (int r = 0; r < x.row_count; ++r) point.get_x()[r][0] = input[r];
    point.get_log_prior()[0] = 0;
    context_.evaluate_likelihoods(point, output.data(), gradient_size > 0 ? &output[1] : nullptr, policy);
  };
  const std::int64_t initial_call_count = call_count_;
  const std::vector<double> outputs =
      run_with_work_stealing(context_.communicator, tasks, evaluate_point, context_.get_thread_count(),
                             estimate_batch_seconds(batch.global_point_count));
  histogram_.add_batches(batch.global_point_count, 1, static_cast<double>(call_count_ - initial_call_count));

  std::fill_n(log_likelihoods, x.column_count, -kInfinity);
  std::fill_n(gradients, x.column_count * gradient_size, 0.0);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const double* output = &outputs[k * tasks.output_size];
    log_likelihoods[columns[k]] = output[0];
    std::copy_n(output + 1, gradient_size, gradients + columns[k] * gradient_size);
  }
}

}  // namespace jaunt
