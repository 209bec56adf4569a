#pragma once

#include <span>
#include <vector>

namespace jaunt {

/// Deletion and acceptance probabilities of the serial teleport, independent of the state space. Given a
/// proposed clone z, walker l has the weight
///
///     r_l = [q(x_l | z) + sum over k != l of q(x_l | x_k)] / pi(x_l),    Z = sum_l r_l.
///
/// Walker i is selected with probability r_i / Z, and is replaced by z with probability min(1, Z / Z'), where
///
///     Z' = Z - r_i + sum_k q(z | x_k) / pi(z).
///
/// For a coordinate subset, q depends only on those coordinates, and pi(z) uses walker i's values of the
/// remaining coordinates.
class DeletionSelector {
 public:
  /// Computes each r_l from `clone_kernel_values` = q(x_l | z), `leave_one_out_sums` = sum over k != l of
  /// q(x_l | x_k), and `log_densities` = log pi(x_l).
  void compute_weights(std::span<const double> clone_kernel_values,
                       std::span<const double> leave_one_out_sums, const double* log_densities);

  double get_probability(std::size_t walker_index) const { return weights_[walker_index] / weight_sum_; }
  std::size_t select_index(double uniform) const;
  /// Returns log(Z / Z'), where `clone_kernel_sum` is sum_k q(z | x_k). Returns NaN, which causes a
  /// rejection, if every weight is 0.
  double compute_log_acceptance_ratio(std::size_t walker_index, double clone_kernel_sum,
                                      double clone_log_density) const;

 private:
  std::vector<double> weights_;  ///< r_l / max r_l.
  double max_log_weight_ = 0, weight_sum_ = 0;
};

}  // namespace jaunt
