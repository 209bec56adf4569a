#include "target/batch_histogram.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

namespace jaunt {

void BatchHistogram::add_batches(std::size_t width, double batch_count, double call_count) {
  if (call_count <= 0) return;
  Bin& bin = bins_[width];
  bin.batch_count += batch_count;
  bin.call_count += call_count;
}

void BatchHistogram::add_scaled(const BatchHistogram& other, double count_factor, double width_factor) {
  model_seconds += other.model_seconds * count_factor * width_factor;
  for (const auto& [width, bin] : other.bins_)
    add_batches(std::llround(static_cast<double>(width) * width_factor), bin.batch_count * count_factor,
                bin.call_count * count_factor * width_factor);
}

BatchHistogram BatchHistogram::combine_ranks(const Communicator& communicator) const {
  struct Entry {
    std::size_t width;
    Bin bin;
  };
  std::vector<Entry> entries;
  entries.reserve(bins_.size());
  for (const auto& [width, bin] : bins_) entries.push_back({width, bin});
  BatchHistogram combined;
  for (const auto& [width, bin] : communicator.all_gather(entries)) {
    Bin& total = combined.bins_[width];
    total.batch_count = std::max(total.batch_count, bin.batch_count);
    total.call_count += bin.call_count;
  }
  return combined;
}

double BatchHistogram::count_batches() const {
  return std::ranges::fold_left(bins_ | std::views::values | std::views::transform(&Bin::batch_count), 0.0,
                                std::plus());
}

double BatchHistogram::count_calls() const {
  return std::ranges::fold_left(bins_ | std::views::values | std::views::transform(&Bin::call_count), 0.0,
                                std::plus());
}

// With dynamic scheduling, a batch ends with the slowest of the calls that are running when the queue
// empties. The maximum of n durations is about sqrt(2 log n) standard deviations above their mean.
double BatchHistogram::compute_critical_path(double worker_count, double call_time_cv) const {
  double path_length = 0;
  for (const Bin& bin : bins_ | std::views::values) {
    const double mean_width = std::max(std::round(bin.call_count / bin.batch_count), 1.0);
    const double tail_length = call_time_cv * std::sqrt(2 * std::log(std::min(mean_width, worker_count)));
    const double calls_per_worker = mean_width / worker_count;
    path_length += bin.batch_count *
                   std::max(std::ceil(calls_per_worker), std::max(calls_per_worker, 1.0) + tail_length);
  }
  return worker_count == 1 ? count_calls() : path_length;
}

}  // namespace jaunt
