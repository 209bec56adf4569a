#pragma once

#include <optional>

#include "sampler/estimators/moment_accumulator.hpp"

namespace jaunt {

/// Stepping-stone estimator of the evidence, for a power ladder that ends at the prior: the product over
/// levels k > 0 of the mean of likelihood^(beta_{k-1} - beta_k). Sums are kept per column, and their variance
/// across columns gives the standard error.
class SteppingStoneEstimator {
 public:
  /// `log_likelihood_offset` should be close to the maximum log likelihood, to prevent overflow and
  /// underflow.
  SteppingStoneEstimator(const EnsemblePartition& partition, std::vector<double> betas,
                         double log_likelihood_offset);

  /// Adds `walkers` of level `level_index`. `columns` holds their indices in this rank's part of
  /// half `half_index`; if it is empty, walker i has index i.
  void add_samples(std::size_t level_index, int half_index, WalkerView walkers,
                   std::span<const std::size_t> columns = {});

  /// Returns nullopt until every level has samples. Collective.
  std::optional<ValueWithError> estimate_log_evidence(const Communicator& communicator) const;

  void serialize(Archive& archive);

 private:
  EnsemblePartition partition_;
  std::vector<double> betas_;
  double log_likelihood_offset_;
  PaddedMatrix<double> sums_;  ///< Two rows per level: the sums of the terms, then their counts. The columns
                               ///< of half 1 follow those of half 0.
};

}  // namespace jaunt
