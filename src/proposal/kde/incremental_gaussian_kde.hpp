#pragma once

#include "proposal/gaussian/gaussian_mixture.hpp"

namespace jaunt {

/// A Gaussian kernel density estimate with one kernel q per point. Maintains the leave-one-out kernel sum at
/// each point as points are replaced one at a time. A kernel's covariance is scale^2 times that of its
/// point's mixture component. All kernel values omit the same constant factor.
class IncrementalGaussianKde {
 public:
  /// The weights of `components` must sum to 1.
  explicit IncrementalGaussianKde(std::vector<GaussianComponent> components);

  std::size_t get_component_count() const { return components_.size(); }

  /// Costs one kernel evaluation per pair of points. With several components, each kernel includes their
  /// mixture with weight `defensive_weight`.
  void assign_points(MatrixView<const double> points, double scale, double defensive_weight = 0);

  /// Returns, for each l, the sum over k != l of q(x_l | x_k).
  std::span<const double> get_kernel_sums() const { return kernel_sums_; }

  /// Transforms `uniform` and the column of standard normals `normals`, in place, into a draw from the kernel
  /// of point `parent_index`.
  void draw_from_kernel(std::size_t parent_index, double uniform, MatrixView<double> normals) const;

  /// Stores the single column `candidate` as z, and returns sum_k q(z | x_k).
  double evaluate_candidate(MatrixView<const double> candidate);
  /// Returns q(x_l | z) for each l.
  std::span<const double> get_candidate_kernel_values() const { return candidate_kernel_values_; }
  /// Replaces the point at `point_index` with the candidate.
  void replace_point(std::size_t point_index);

 private:
  std::size_t get_point_count() const { return kernel_sums_.size(); }
  void store_points(MatrixView<const double> points, std::size_t first_index);
  void evaluate_kernel_at_all_points(std::size_t source_index, std::vector<double>& kernel_values) const;
  void evaluate_all_kernels_at_point(std::size_t point_index, std::vector<double>& kernel_values) const;
  void recompute_kernel_sum(std::size_t point_index);

  std::vector<GaussianComponent> components_;
  double scale_ = 1, defensive_weight_ = 0;
  std::vector<double> max_log_densities_;
  // The next four members have an extra last column for the candidate.
  PaddedMatrix<double> points_;
  /// All points in the whitened coordinates of each component.
  std::vector<PaddedMatrix<double>> whitened_points_;
  std::vector<int> labels_;
  std::vector<double> defensive_densities_;  ///< The defensive term of any kernel, evaluated at each point.
  std::vector<double> kernel_sums_;
  std::vector<double> max_kernel_sums_;  ///< The maximum of each sum since it was last recomputed.
  std::vector<double> candidate_kernel_values_, kernel_values_at_candidate_, scratch_;
};

}  // namespace jaunt
