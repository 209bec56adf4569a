#include "sampler/estimators/moment_accumulator.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "parallel/reproducible_sum.hpp"
#include "sampler/state/tile_kernels.hpp"

namespace jaunt {
namespace {

void add_rows(MatrixView<const double> source, MatrixView<double> destination) {
  for (int r = 0; r < source.row_count; ++r)
    std::transform(source[r], source[r] + source.column_count, destination[r], destination[r], std::plus());
}

// Successive batches are correlated. Under an AR(1) model, that inflates the variance of their mean by (1 +
// c) / (1 - c), where c is the lag-1 autocorrelation, corrected for its small-sample bias.
double compute_variance_inflation(const double* residuals, std::size_t batch_count) {
  const double sum_of_squares = std::inner_product(residuals, residuals + batch_count, residuals, 0.0);
  if (batch_count < 8 || !(sum_of_squares > 0)) return 1;
  const double sample_correlation =
      std::inner_product(residuals + 1, residuals + batch_count, residuals, 0.0) / sum_of_squares;
  const double correlation = std::clamp(
      sample_correlation + (1 + 4 * sample_correlation) / static_cast<double>(batch_count), 0.0, 0.98);
  return (1 + correlation) / (1 - correlation);
}

// Returns each row's sum divided by the sum of row 0, with the standard error of a ratio estimator. Entry 0
// is the sum of row 0. If `is_time_series`, the replicates are successive batches, all on one rank.
std::vector<ValueWithError> compute_ratio_estimates(const Communicator& communicator,
                                                    PaddedMatrix<double> sums, bool is_time_series) {
  const auto replicate_count =
      static_cast<double>(communicator.all_reduce_sum(static_cast<std::int64_t>(sums.get_column_count())));
  const std::vector<double> totals = reduce_reproducibly(communicator, sums);
  for (int r = 1; r < sums.get_row_count(); ++r) {
    const double ratio = totals[r] / totals[0];
    for (std::size_t i = 0; i < sums.get_column_count(); ++i)
      sums[r][i] = (sums[r][i] - ratio * sums[0][i]) / totals[0];
    const double variance_inflation =
        is_time_series ? compute_variance_inflation(sums[r], sums.get_column_count()) : 1;
    for (std::size_t i = 0; i < sums.get_column_count(); ++i)
      sums[r][i] = variance_inflation * square(sums[r][i]);
  }
  const std::vector<double> squared_residual_sums = reduce_reproducibly(communicator, sums);
  std::vector<ValueWithError> result{{totals[0], 0}};
  for (int r = 1; r < sums.get_row_count(); ++r) {
    result.push_back({totals[r] / totals[0],
                      replicate_count > 1
                          ? std::sqrt(squared_residual_sums[r] * replicate_count / (replicate_count - 1))
                          : kInfinity});
  }
  return result;
}

}  // namespace

double WeightedAverages::compute_ess(std::size_t quantity_index) const {
  return square(sds[quantity_index] / means[quantity_index].error);
}

double WeightedAverages::compute_min_ess(std::size_t quantity_count) const {
  double min_ess = kInfinity;
  for (std::size_t q = 0; q < quantity_count; ++q)
    min_ess = std::isfinite(compute_ess(q)) ? std::min(min_ess, compute_ess(q)) : 0;
  return min_ess;
}

const double* get_unit_weights(std::size_t column_count) {
  thread_local std::vector<double> ones;
  thread_local std::size_t filled_count = 0;
  if (filled_count != column_count || ones.empty()) {
    ones.assign(pad_to_lanes(column_count + 1), 0.0);
    std::fill_n(ones.begin(), filled_count = column_count, 1.0);
  }
  return ones.data();
}

MomentAccumulator::MomentAccumulator(const EnsemblePartition& partition, std::vector<double> shifts,
                                     int mode_count, int auxiliary_count, bool are_walkers_coupled)
    : partition_(partition),
      shifts_(std::move(shifts)),
      mode_count_(mode_count),
      auxiliary_count_(auxiliary_count),
      uses_batch_means_(are_walkers_coupled || partition.get_walker_count() < 64) {}

void MomentAccumulator::open_batch() {
  auto& batch = batches_.emplace_back();
  for (const int h : {0, 1})
    batch[h].reshape(get_row_count(), get_group_count(partition_.halves[h].get_local_count()));
}

void MomentAccumulator::begin_sweep() {
  if (sweep_count_++ % batch_length_ != 0) return;
  if (batches_.size() == (uses_batch_means_ ? 64 : 4)) {
    for (std::size_t b = 0; b < batches_.size(); b += 2) {
      for (const int h : {0, 1}) add_rows(batches_[b + 1][h], batches_[b][h]);
      std::swap(batches_[b / 2], batches_[b]);
    }
    batches_.resize(batches_.size() / 2);
    batch_length_ *= 2;
  }
  open_batch();
}

void MomentAccumulator::add_columns(int half_index, std::size_t offset, std::size_t column_count,
                                    const double* weights, std::span<const double* const> values,
                                    const double* mode_indices) {
  const int quantity_count = static_cast<int>(shifts_.size());
  add_to_groups(weights, get_unit_weights(column_count), 0, column_count, partition_.group_size,
                get_sum_pointer(half_index, 0, offset), nullptr);
  for (int q = 0; q < quantity_count; ++q) {
    add_to_groups(weights, values[q], shifts_[q], column_count, partition_.group_size,
                  get_sum_pointer(half_index, 1 + q, offset),
                  get_sum_pointer(half_index, 1 + quantity_count + q, offset));
  }
  const MatrixView<double> mode_weight_sums =
      batches_.back()[half_index].get_view().slice_rows(1 + 2 * quantity_count, mode_count_);
  const int log2_group_size = std::countr_zero(partition_.group_size);
  for (std::size_t i = 0; mode_count_ > 1 && i < column_count; ++i) {
    mode_weight_sums[static_cast<int>(mode_indices[i])][(offset + i) >> log2_group_size] += weights[i];
  }
}

void MomentAccumulator::add_auxiliary_values(int half_index, std::size_t offset, std::size_t column_count,
                                             int auxiliary_index, const double* values) {
  add_to_groups(get_unit_weights(column_count), values, 0, column_count, partition_.group_size,
                get_sum_pointer(half_index, get_row_count() - auxiliary_count_ + auxiliary_index, offset),
                nullptr);
}

PaddedMatrix<double> MomentAccumulator::compute_replicate_sums(const Communicator& communicator,
                                                               std::size_t first_batch_index,
                                                               std::size_t end_batch_index) const {
  const std::size_t first_half_group_count = get_group_count(partition_.halves[0].get_local_count());
  const auto sum_batches = [&](std::size_t begin_index, std::size_t end_index) {
    PaddedMatrix<double> sums(
        get_row_count(), first_half_group_count + get_group_count(partition_.halves[1].get_local_count()));
    for (std::size_t b = begin_index; b < end_index; ++b) {
      for (const int h : {0, 1})
        add_rows(batches_[b][h], sums.get_view().slice_columns(h * first_half_group_count, 0));
    }
    return sums;
  };
  if (!uses_batch_means_) return sum_batches(first_batch_index, end_batch_index);
  PaddedMatrix<double> sums(get_row_count(),
                            communicator.is_root() ? end_batch_index - first_batch_index : 0);
  for (std::size_t b = first_batch_index; b < end_batch_index; ++b) {
    const std::vector<double> totals = reduce_reproducibly(communicator, sum_batches(b, b + 1));
    for (int r = 0; r < get_row_count() && communicator.is_root(); ++r)
      sums[r][b - first_batch_index] = totals[r];
  }
  return sums;
}

WeightedAverages MomentAccumulator::compute_averages(const Communicator& communicator,
                                                     SweepRange sweep_range) const {
  const std::size_t middle_batch_index = batches_.size() / 2;
  const std::vector<ValueWithError> ratio_estimates = compute_ratio_estimates(
      communicator,
      compute_replicate_sums(communicator, sweep_range == SweepRange::late ? middle_batch_index : 0,
                             sweep_range == SweepRange::early ? middle_batch_index : batches_.size()),
      uses_batch_means_);
  auto next_estimate = ratio_estimates.begin() + 1;
  const auto consume_estimates = [&](std::size_t estimate_count) {
    next_estimate += static_cast<std::ptrdiff_t>(estimate_count);
    return std::vector(next_estimate - static_cast<std::ptrdiff_t>(estimate_count), next_estimate);
  };
  WeightedAverages result{ratio_estimates[0].value,          consume_estimates(shifts_.size()),
                          consume_estimates(shifts_.size()), {},
                          consume_estimates(mode_count_),    consume_estimates(auxiliary_count_)};
  for (std::size_t q = 0; q < shifts_.size(); ++q) {
    result.sds.push_back(
        std::sqrt(std::max(result.second_moments[q].value - square(result.means[q].value), 0.0)));
    result.means[q].value += shifts_[q];
  }
  if (mode_count_ == 1) result.mode_weights = {{1, 0}};
  return result;
}

// The square root of 1 + (variance between the superchains' means) / (mean variance within a superchain).
std::vector<double> MomentAccumulator::compute_nested_r_hats(const Communicator& communicator) const {
  constexpr std::size_t kSuperchainsPerHalf = 4;
  const std::size_t quantity_count = shifts_.size();
  std::vector<double> mean_sums(quantity_count), squared_mean_sums(quantity_count),
      variance_sums(quantity_count);
  double superchain_count = 0;
  for (const int h : {0, 1}) {
    const Partition& half = partition_.halves[h];
    const std::size_t first_group = get_group_count(half.get_first_index()),
                      local_group_count = get_group_count(half.get_local_count());
    PaddedMatrix<double> sums(get_row_count(), local_group_count);
    for (const auto& batch : batches_) add_rows(batch[h], sums);
    const auto find_local_boundary = [&](std::size_t superchain_index) {
      return std::clamp(get_group_count(half.get_total_count()) * superchain_index / kSuperchainsPerHalf,
                        first_group, first_group + local_group_count) -
             first_group;
    };
    for (std::size_t s = 0; s < kSuperchainsPerHalf; ++s) {
      const std::vector<double> totals = reduce_reproducibly(
          communicator, sums.get_view().slice_columns(find_local_boundary(s),
                                                      find_local_boundary(s + 1) - find_local_boundary(s)));
      if (!(totals[0] > 0)) continue;
      ++superchain_count;
      for (std::size_t q = 0; q < quantity_count; ++q) {
        const double mean = totals[1 + q] / totals[0];
        mean_sums[q] += mean;
        squared_mean_sums[q] += square(mean);
        variance_sums[q] += totals[1 + quantity_count + q] / totals[0] - square(mean);
      }
    }
  }
  std::vector<double> r_hats;
  for (std::size_t q = 0; q < quantity_count && superchain_count > 1; ++q) {
    const double between_variance =
        (squared_mean_sums[q] - square(mean_sums[q]) / superchain_count) / (superchain_count - 1);
    r_hats.push_back(std::sqrt(1 + std::max(between_variance / (variance_sums[q] / superchain_count), 0.0)));
  }
  return r_hats;
}

void MomentAccumulator::serialize(Archive& archive) {
  archive("sweeps", sweep_count_);
  archive("batch_length", batch_length_);
  if (archive.is_loading()) batches_.clear();
  for (std::size_t b = 0; static_cast<std::int64_t>(b) * batch_length_ < sweep_count_; ++b) {
    if (archive.is_loading()) open_batch();
    for (const int h : {0, 1}) {
      const Partition& half_partition = partition_.halves[h];
      archive.serialize_distributed("batch" + std::to_string(b) + "_half" + std::to_string(h),
                                    batches_[b][h].get_view(),
                                    get_group_count(half_partition.get_first_index()),
                                    get_group_count(half_partition.get_total_count()));
    }
  }
}

}  // namespace jaunt
