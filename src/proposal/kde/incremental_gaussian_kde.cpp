#include "proposal/kde/incremental_gaussian_kde.hpp"

#include <numeric>

#include "core/numbers.hpp"
#include "core/simd.hpp"

namespace jaunt {

IncrementalGaussianKde::IncrementalGaussianKde(std::vector<GaussianComponent> components)
    : components_(std::move(components)), whitened_points_(components_.size()) {
  // The constant factor makes a typical kernel value in the first component near 1, in any dimension.
  const Gaussian& reference = components_.front().gaussian;
  for (const GaussianComponent& component : components_)
    max_log_densities_.push_back(reference.get_dimension() / 2.0 + reference.get_log_det_cholesky() -
                                 component.gaussian.get_log_det_cholesky());
}

// Labels each point with the component that has the highest weighted density there.
void IncrementalGaussianKde::store_points(MatrixView<const double> points, std::size_t first_index) {
  copy_rows(points, points_.get_view().slice_columns(first_index, points.column_count));
  scratch_.assign(points.column_count, -kInfinity);
  std::fill_n(&defensive_densities_[first_index], points.column_count, 0.0);
  const double log_odds =
      std::log(defensive_weight_ / (1 - defensive_weight_)) + points.row_count * std::log(scale_);
  for (std::size_t c = 0; c < components_.size(); ++c) {
    const MatrixView<double> u =
        whitened_points_[c].get_view().slice_columns(first_index, points.column_count);
    components_[c].gaussian.whiten(points, u);
    const double max_log_density = max_log_densities_[c] + std::log(components_[c].weight + 1e-300);
    for (std::size_t i = 0; i < points.column_count; ++i) {
      double log_density = max_log_density;
      for (int r = 0; r < u.row_count; ++r) log_density -= square(u[r][i]) / 2;
      defensive_densities_[first_index + i] += std::exp(log_density + log_odds);
      if (log_density >= scratch_[i]) labels_[first_index + i] = static_cast<int>(c);
      scratch_[i] = std::max(scratch_[i], log_density);
    }
  }
}

void IncrementalGaussianKde::assign_points(MatrixView<const double> points, double scale,
                                           double defensive_weight) {
  scale_ = scale;
  // In hundreds of dimensions, the defensive term would underflow relative to narrow kernels.
  defensive_weight_ =
      components_.size() > 1 && points.row_count * std::log(scale) > -300 ? defensive_weight : 0;
  defensive_densities_.resize(points.column_count + 1);
  points_.reshape(points.row_count, points.column_count + 1);
  for (PaddedMatrix<double>& matrix : whitened_points_)
    matrix.reshape(points.row_count, points.column_count + 1);
  labels_.assign(points.column_count + 1, 0);
  kernel_sums_.resize(points.column_count);
  max_kernel_sums_.resize(points.column_count);
  store_points(points, 0);
  for (std::size_t l = 0; l < get_point_count(); ++l) recompute_kernel_sum(l);
}

void IncrementalGaussianKde::evaluate_kernel_at_all_points(std::size_t source_index,
                                                           std::vector<double>& kernel_values) const {
  const MatrixView<const double> u = whitened_points_[labels_[source_index]];
  const double half_precision = 0.5 / square(scale_);
  kernel_values.assign(get_point_count(), max_log_densities_[labels_[source_index]]);
  for (int r = 0; r < u.row_count; ++r) {
    const double *row = u[r], center = row[source_index];
    for (std::size_t l = 0; l < kernel_values.size(); ++l)
      kernel_values[l] -= half_precision * square(row[l] - center);
  }
  apply_exp(kernel_values);
  for (std::size_t l = 0; l < kernel_values.size(); ++l) kernel_values[l] += defensive_densities_[l];
}

void IncrementalGaussianKde::evaluate_all_kernels_at_point(std::size_t point_index,
                                                           std::vector<double>& kernel_values) const {
  if (components_.size() == 1) return evaluate_kernel_at_all_points(point_index, kernel_values);
  const double half_precision = 0.5 / square(scale_);
  kernel_values.resize(get_point_count());
  for (std::size_t k = 0; k < kernel_values.size(); ++k) {
    const MatrixView<const double> u = whitened_points_[labels_[k]];
    double log_kernel_value = max_log_densities_[labels_[k]];
    for (int r = 0; r < u.row_count; ++r)
      log_kernel_value -= half_precision * square(u[r][k] - u[r][point_index]);
    kernel_values[k] = log_kernel_value;
  }
  apply_exp(kernel_values);
  for (double& kernel_value : kernel_values) kernel_value += defensive_densities_[point_index];
}

void IncrementalGaussianKde::recompute_kernel_sum(std::size_t point_index) {
  evaluate_all_kernels_at_point(point_index, scratch_);
  scratch_[point_index] = 0;
  max_kernel_sums_[point_index] = kernel_sums_[point_index] = std::reduce(scratch_.begin(), scratch_.end());
}

void IncrementalGaussianKde::draw_from_kernel(std::size_t parent_index, double uniform,
                                              MatrixView<double> normals) const {
  for (const GaussianComponent& component : components_) {
    uniform -= defensive_weight_ * component.weight;
    if (uniform < 0) return component.gaussian.unwhiten(normals, normals);
  }
  components_[labels_[parent_index]].gaussian.unwhiten_displacements(normals, normals);
  for (int r = 0; r < normals.row_count; ++r)
    normals[r][0] = points_[r][parent_index] + scale_ * normals[r][0];
}

double IncrementalGaussianKde::evaluate_candidate(MatrixView<const double> candidate) {
  store_points(candidate, get_point_count());
  evaluate_kernel_at_all_points(get_point_count(), candidate_kernel_values_);
  if (components_.size() > 1) evaluate_all_kernels_at_point(get_point_count(), kernel_values_at_candidate_);
  const std::vector<double>& kernel_values =
      components_.size() > 1 ? kernel_values_at_candidate_ : candidate_kernel_values_;
  return std::reduce(kernel_values.begin(), kernel_values.end());
}

void IncrementalGaussianKde::replace_point(std::size_t point_index) {
  evaluate_kernel_at_all_points(point_index, scratch_);
  for (std::size_t l = 0; l < get_point_count(); ++l) {
    const double sum_with_candidate = kernel_sums_[l] + candidate_kernel_values_[l];
    max_kernel_sums_[l] = std::max(max_kernel_sums_[l], sum_with_candidate);
    kernel_sums_[l] = sum_with_candidate - scratch_[l];
  }
  copy_column(points_.get_view(), get_point_count(), points_.get_view(), point_index);
  for (PaddedMatrix<double>& matrix : whitened_points_)
    copy_column(matrix.get_view(), get_point_count(), matrix.get_view(), point_index);
  labels_[point_index] = labels_[get_point_count()];
  defensive_densities_[point_index] = defensive_densities_[get_point_count()];

  std::vector<double>& kernel_values =
      components_.size() > 1 ? kernel_values_at_candidate_ : candidate_kernel_values_;
  kernel_values[point_index] = 0;
  max_kernel_sums_[point_index] = kernel_sums_[point_index] =
      std::reduce(kernel_values.begin(), kernel_values.end());
  // When a point's last near neighbor is removed, cancellation leaves only rounding error in its sum.
  for (std::size_t l = 0; l < get_point_count(); ++l) {
    if (kernel_sums_[l] < 1e-5 * max_kernel_sums_[l]) recompute_kernel_sum(l);
  }
}

}  // namespace jaunt
