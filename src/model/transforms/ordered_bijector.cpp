#include <numeric>

#include "model/transforms/bijector.hpp"
#include "model/transforms/transform_kernels.hpp"

namespace jaunt {
namespace {

/// Blom's approximation to the mean of order statistic k (zero-based) of n standard normal variables.
double approximate_order_statistic(int k, int n) {
  const double probability = (k + 0.625) / (n + 0.25);
  return probability < 0.5 ? compute_normal_quantile(probability) : -compute_normal_quantile(1 - probability);
}

/// The bijector of an increasing vector. With the normal-score transform, element k is the scalar transform
/// of w[k], where w holds sorted standard normal variables: z[0] determines their mean, which is independent
/// of their gaps, and each later z[k] determines one gap. The gaps are approximately independent and
/// exponential.
class OrderedBijector final : public Bijector {
 public:
  OrderedBijector(const Prior& prior, int size, std::span<const double> start)
      : size_(size), scalar_bijector_(make_scalar_bijector(prior, start)), mean_gaps_(size) {
    for (int k = 1; k < size; ++k) {
      mean_gaps_[k] = approximate_order_statistic(k, size) - approximate_order_statistic(k - 1, size);
      log_factorial_ += prior.family == PriorFamily::flat ? 0 : std::log(k + 1);
    }
  }

  void to_model_space(const BijectorOptions& options, MatrixView<const double> z, MatrixView<double> x,
                      double* log_prior) const override {
    const bool is_normal_score = options.transform == TransformKind::normal_score;
    x.column_count = z.column_count;
    if (is_normal_score) to_sorted_normals(z, x, log_prior);
    for (int k = 0; k < size_; ++k) {
      scalar_bijector_->to_model_space(options,
                                       (is_normal_score ? MatrixView<const double>(x) : z).slice_rows(k, 1),
                                       x.slice_rows(k, 1), log_prior);
    }
    add_ordering_term(x, log_prior);
  }

  void to_sampler_space(const BijectorOptions& options, MatrixView<const double> x,
                        MatrixView<double> z) const override {
    for (int k = 0; k < size_; ++k)
      scalar_bijector_->to_sampler_space(options, x.slice_rows(k, 1), z.slice_rows(k, 1));
    if (options.transform != TransformKind::normal_score) return;
    for (std::size_t i = 0; i < x.column_count; ++i) {
      double sum = z[0][i];
      for (int k = size_ - 1; k > 0; --k) {
        sum += z[k][i];
        z[k][i] = log_gap_spline_.evaluate_inverse(std::log((z[k][i] - z[k - 1][i]) / mean_gaps_[k]));
      }
      z[0][i] = sum / std::sqrt(size_);
    }
  }

  void add_log_density(const BijectorOptions& options, MatrixView<const double> x,
                       double* log_prior) const override {
    for (int k = 0; k < size_; ++k) scalar_bijector_->add_log_density(options, x.slice_rows(k, 1), log_prior);
    add_ordering_term(x, log_prior);
  }

  void pull_back_gradient(const BijectorOptions& options, std::span<const double> z,
                          std::span<const double> gradient_x, std::span<double> gradient_z) const override {
    thread_local PaddedMatrix<double> scratch;
    scratch.reshape(size_ + 1, 1);
    scratch.fill(0);
    for (int k = 0; k < size_; ++k) scratch[k][0] = z[k];
    const MatrixView<double> w = scratch.get_view().slice_rows(0, size_);
    if (options.transform == TransformKind::normal_score) to_sorted_normals(w, w, scratch[size_]);
    for (int k = 0; k < size_; ++k)
      scalar_bijector_->pull_back_gradient(options, {w[k], 1}, gradient_x.subspan(k, 1),
                                           gradient_z.subspan(k, 1));
    if (options.transform != TransformKind::normal_score) return;

    const double gradient_sum = std::accumulate(gradient_z.begin(), gradient_z.end(), 0.0);
    double suffix_sum = 0;
    for (int k = size_ - 1; k > 0; --k) {
      suffix_sum += gradient_z[k];
      const ValueAndDerivatives log_gap = log_gap_spline_.evaluate_with_derivatives(z[k]);
      const double gradient_gap = suffix_sum - gradient_sum * (size_ - k) / size_;
      gradient_z[k] = (gradient_gap * mean_gaps_[k] * std::exp(log_gap.value) + 1) * log_gap.derivative +
                      log_gap.log_derivative_gradient;
    }
    gradient_z[0] = gradient_sum / std::sqrt(size_);
  }

 private:
  /// Maps `z` to `w` and adds the log Jacobian determinant to `log_prior`.
  void to_sorted_normals(MatrixView<const double> z, MatrixView<double> w, double* log_prior) const {
    const std::size_t padded_count = pad_to_lanes(z.column_count);
    const double sqrt_size = std::sqrt(size_);
    for (std::size_t i = 0; i < padded_count; ++i) w[0][i] = z[0][i] / sqrt_size;
    for (int k = 1; k < size_; ++k) {
      apply_spline(log_gap_spline_, z[k], w[k], padded_count, log_prior);
      apply_link_function({.lower = 0, .scale = mean_gaps_[k]}, w[k], w[k], padded_count, log_prior);
      const double fraction = static_cast<double>(size_ - k) / size_;
      for (std::size_t i = 0; i < padded_count; ++i) w[0][i] -= fraction * w[k][i];
    }
    for (int k = 1; k < size_; ++k) {
      for (std::size_t i = 0; i < padded_count; ++i) w[k][i] += w[k - 1][i];
    }
    const double log_sqrt_size = std::log(sqrt_size);
    for (std::size_t i = 0; i < padded_count; ++i) log_prior[i] -= log_sqrt_size;
  }

  void add_ordering_term(MatrixView<const double> x, double* log_prior) const {
    for (int k = 1; k < size_; ++k) {
      const double term = k == 1 ? log_factorial_ : 0;
      for (std::size_t i = 0; i < pad_to_lanes(x.column_count); ++i)
        log_prior[i] += x[k - 1][i] < x[k][i] ? term : -kInfinity;
    }
  }

  int size_;
  std::shared_ptr<const Bijector> scalar_bijector_;
  std::vector<double> mean_gaps_;  ///< The mean of w[k] - w[k - 1].
  double log_factorial_ = 0;       ///< log(size!), which normalizes the prior; 0 for a flat prior.
  CubicSpline log_gap_spline_ = make_log_exponential_spline();
};

}  // namespace

std::shared_ptr<const Bijector> make_ordered_bijector(const Prior& prior, int size,
                                                      std::span<const double> start) {
  return std::make_shared<OrderedBijector>(prior, size, start);
}

}  // namespace jaunt
