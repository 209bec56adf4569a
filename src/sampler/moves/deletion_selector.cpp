#include "sampler/moves/deletion_selector.hpp"

#include <numeric>

#include "core/numbers.hpp"
#include "core/simd.hpp"

namespace jaunt {

void DeletionSelector::compute_weights(std::span<const double> clone_kernel_values,
                                       std::span<const double> leave_one_out_sums,
                                       const double* log_densities) {
  weights_.resize(clone_kernel_values.size());
  std::transform(clone_kernel_values.begin(), clone_kernel_values.end(), leave_one_out_sums.begin(),
                 weights_.begin(), std::plus());
  apply_log(weights_);
  std::transform(weights_.begin(), weights_.end(), log_densities, weights_.begin(), std::minus());
  max_log_weight_ = std::reduce(weights_.begin(), weights_.end(), -kInfinity,
                                [](double a, double b) { return std::max(a, b); });
  for (double& weight : weights_) weight -= max_log_weight_;
  apply_exp(weights_);
  weight_sum_ = std::reduce(weights_.begin(), weights_.end());
}

std::size_t DeletionSelector::select_index(double uniform) const {
  double remaining_weight = uniform * weight_sum_;
  std::size_t walker_index = 0;
  for (; walker_index + 1 < weights_.size() && remaining_weight >= weights_[walker_index]; ++walker_index)
    remaining_weight -= weights_[walker_index];
  return walker_index;
}

double DeletionSelector::compute_log_acceptance_ratio(std::size_t walker_index, double clone_kernel_sum,
                                                      double clone_log_density) const {
  // Recompute the sum: weight_sum_ - r_i suffers cancellation when r_i dominates (walker i has close
  // neighbors or a low density).
  const double* weights = weights_.data();
  const double other_weight_sum = std::reduce(weights, weights + walker_index) +
                                  std::reduce(weights + walker_index + 1, weights + weights_.size());
  return std::log(weight_sum_) -
         compute_log_add_exp(std::log(other_weight_sum),
                             std::log(clone_kernel_sum) - clone_log_density - max_log_weight_);
}

}  // namespace jaunt
