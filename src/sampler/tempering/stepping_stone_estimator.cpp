#include "sampler/tempering/stepping_stone_estimator.hpp"

#include <cmath>

#include "core/numbers.hpp"
#include "core/simd.hpp"
#include "parallel/reproducible_sum.hpp"

namespace jaunt {

SteppingStoneEstimator::SteppingStoneEstimator(const EnsemblePartition& partition, std::vector<double> betas,
                                               double log_likelihood_offset)
    : partition_(partition),
      betas_(std::move(betas)),
      log_likelihood_offset_(log_likelihood_offset),
      sums_(2 * static_cast<int>(betas_.size() - 1),
            partition.halves[0].get_local_count() + partition.halves[1].get_local_count()) {}

void SteppingStoneEstimator::add_samples(std::size_t level_index, int half_index, WalkerView walkers,
                                         std::span<const std::size_t> columns) {
  thread_local std::vector<double> terms;
  terms.assign(walkers.get_log_likelihood(), walkers.get_log_likelihood() + walkers.get_point_count());
  const double beta_difference = betas_[level_index - 1] - betas_[level_index];
  for (double& term : terms) term = beta_difference * (term - log_likelihood_offset_);
  apply_exp(terms);
  const int row = 2 * static_cast<int>(level_index - 1);
  const std::size_t first_column = half_index * partition_.halves[0].get_local_count();
  double *sums = sums_[row] + first_column, *sample_counts = sums_[row + 1] + first_column;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::size_t column = columns.empty() ? i : columns[i];
    sums[column] += terms[i];
    sample_counts[column] += 1;
  }
}

std::optional<ValueWithError> SteppingStoneEstimator::estimate_log_evidence(
    const Communicator& communicator) const {
  const std::vector<double> totals = reduce_reproducibly(communicator, sums_);
  double log_evidence = log_likelihood_offset_;
  std::vector<double> influences(sums_.get_column_count());
  for (int row = 0; row < sums_.get_row_count(); row += 2) {
    log_evidence += std::log(totals[row] / totals[row + 1]);
    for (std::size_t i = 0; i < influences.size(); ++i)
      influences[i] += sums_[row][i] / totals[row] - sums_[row + 1][i] / totals[row + 1];
  }
  std::ranges::transform(influences, influences.begin(), square);
  const auto column_count = static_cast<double>(partition_.get_walker_count());
  const double standard_error =
      std::sqrt(sum_reproducibly(communicator, influences) * column_count / (column_count - 1));
  return std::isfinite(log_evidence + standard_error)
             ? std::optional(ValueWithError{log_evidence, standard_error})
             : std::nullopt;
}

void SteppingStoneEstimator::serialize(Archive& archive) {
  for (const int h : {0, 1}) {
    const Partition& half_partition = partition_.halves[h];
    archive.serialize_distributed("half" + std::to_string(h),
                                  sums_.get_view().slice_columns(h * partition_.halves[0].get_local_count(),
                                                                 half_partition.get_local_count()),
                                  half_partition.get_first_index(), half_partition.get_total_count());
  }
}

}  // namespace jaunt
