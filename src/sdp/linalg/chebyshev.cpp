#include "sdp/linalg/chebyshev.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sdp/linalg/dense_products.hpp"
#include "sdp/linalg/matrix_kernels.hpp"

namespace jaunt {
namespace {

void truncate_series(std::vector<double>& series, double tail_tolerance) {
  for (; series.size() > 2 && (tail_tolerance -= std::abs(series.back())) > 0;) series.pop_back();
}

// exp(-z (1 + x)) = e^-z (I_0(z) + 2 sum (-1)^k I_k(z) T_k(x)). Miller's backward recurrence gives the ratios
// of the Bessel functions, which are normalized so that the series equals 1 at x = -1.
std::vector<double> compute_exponential_series(double z, double tail_tolerance) {
  std::vector<double> series(static_cast<std::size_t>(9 * std::sqrt(z)) + 16, 1.0);
  double ratio = 0;
  for (std::size_t k = series.size() - 1; k > 0; --k)
    series[k] = ratio = z / (2 * static_cast<double>(k) + z * ratio);
  series[1] *= 2;
  std::partial_sum(series.begin(), series.end(), series.begin(), std::multiplies());
  const double sum = std::accumulate(series.begin(), series.end(), 0.0);
  for (std::size_t k = 0; k < series.size(); ++k) series[k] /= k % 2 == 0 ? sum : -sum;
  truncate_series(series, tail_tolerance);
  return series;
}

// Upper bound on the eigenvalues, by Gershgorin's theorem applied to A + diag(diagonal) and to a similar
// matrix. Scaling by the square roots of the absolute row sums reduces the disc radius of a high-degree
// vertex from its degree to about the square root of its degree.
double bound_max_eigenvalue(const DistributedSparseMatrix& a, std::span<const double> diagonal) {
  const CsrMatrix& local_matrix = a.get_local_matrix();
  RowMajorMatrix<double> sqrt_row_sums = a.make_dense_matrix<double>(1);
  std::ranges::transform(a.get_abs_row_sums(), sqrt_row_sums[0],
                         [](double abs_row_sum) { return std::sqrt(abs_row_sum); });
  std::vector<double> disc_radii(a.get_local_row_count());
  a.for_each_range(sqrt_row_sums, [&](RowRange range) {
    for (std::size_t i = range.begin; i < range.end; ++i) {
      for (auto e = local_matrix.row_offsets[i]; e < local_matrix.row_offsets[i + 1]; ++e)
        disc_radii[i] += std::abs(local_matrix.weights[e]) * *sqrt_row_sums[local_matrix.column_indices[e]];
    }
  });
  std::array<double, 2> bounds{};
  for (std::size_t i = 0; i < disc_radii.size(); ++i) {
    bounds[0] = std::max(bounds[0], diagonal[i] + a.get_abs_row_sums()[i]);
    bounds[1] =
        std::max(bounds[1], diagonal[i] + (disc_radii[i] > 0 ? disc_radii[i] / *sqrt_row_sums[i] : 0));
  }
  a.get_communicator().all_reduce_max(bounds);
  return std::min(bounds[0], bounds[1]);
}

}  // namespace

std::vector<double> compute_chebyshev_nodes(std::size_t node_count) {
  std::vector<double> nodes(node_count);
  for (std::size_t j = 0; j < node_count; ++j) {
    nodes[j] = std::cos(std::numbers::pi * (static_cast<double>(j) + 0.5) / static_cast<double>(node_count));
  }
  return nodes;
}

std::vector<double> compute_chebyshev_series(const std::function<double(double)>& f, std::size_t node_count,
                                             double tail_tolerance) {
  std::vector<double> series(node_count);
  for (const double x : compute_chebyshev_nodes(node_count)) {
    double term = 2 * f(x) / static_cast<double>(node_count), previous_term = term * x;
    for (double& coefficient : series) {
      coefficient += term;
      previous_term = std::exchange(term, 2 * x * term - previous_term);
    }
  }
  series[0] /= 2;
  truncate_series(series, tail_tolerance);
  return series;
}

ChebyshevRecurrence::ChebyshevRecurrence(const DistributedSparseMatrix& a, std::span<const double> diagonal,
                                         double center, double radius, RowMajorMatrix<float> z)
    : a_(a),
      diagonal_(a.get_local_row_count(), static_cast<float>(-center)),
      radius_(radius),
      current_term_(std::move(z)),
      previous_term_(a.make_dense_matrix<float>(current_term_.get_column_count())) {
  for (std::size_t i = 0; i < diagonal.size(); ++i) diagonal_[i] = static_cast<float>(diagonal[i] - center);
}

std::array<double, 2> ChebyshevRecurrence::apply_recurrence(RowRange range, double coefficient,
                                                            RowMajorMatrix<float>* series_sum) {
  const auto scale = static_cast<float>((degree_ == 0 ? 1 : 2) / radius_);
  return kernels::apply_recurrence(
      a_.get_local_matrix(), range,
      {diagonal_.data(), scale, static_cast<float>(coefficient), current_term_, previous_term_, series_sum});
}

void ChebyshevRecurrence::advance_degree(double coefficient, RowMajorMatrix<float>& series_sum) {
  a_.for_each_range(current_term_,
                    [&](RowRange range) { apply_recurrence(range, coefficient, &series_sum); });
  std::swap(current_term_, previous_term_);
  ++degree_;
}

std::vector<double> ChebyshevRecurrence::advance_degree() {
  auto sums =
      a_.reduce_ranges(current_term_, [&](RowRange range) { return apply_recurrence(range, 0, nullptr); });
  std::swap(current_term_, previous_term_);
  ++degree_;
  return sums;
}

void ChebyshevRecurrence::serialize(Archive& archive) {
  a_.serialize_matrix(archive, "current", current_term_);
  a_.serialize_matrix(archive, "older", previous_term_);
  archive("degree", degree_);
}

RowMajorMatrix<float> compute_gibbs_sketch(const DistributedSparseMatrix& a, std::span<const double> diagonal,
                                           double beta, double previous_beta, const RandomKey& key) {
  const double min_eigenvalue_bound =
      -(std::log(static_cast<double>(a.get_global_row_count())) + 2) / previous_beta;
  const double radius = (bound_max_eigenvalue(a, diagonal) - min_eigenvalue_bound) / 2,
               max_value = std::exp(-beta * min_eigenvalue_bound / 2);
  const auto series = compute_exponential_series(beta * radius / 2, 3e-3 / max_value);
  ChebyshevRecurrence recurrence(a, diagonal, min_eigenvalue_bound + radius, radius,
                                 a.draw_normal_matrix<float>(kLanes, key));
  RowMajorMatrix<float> sketch = scale_matrix(a, recurrence.get_current_term(), max_value * series[0]);
  for (std::size_t k = 1; k < series.size(); ++k) recurrence.advance_degree(max_value * series[k], sketch);
  return sketch;
}

}  // namespace jaunt
