#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/transforms/bijector.hpp"
#include "model/transforms/transform_kernels.hpp"

namespace jaunt {
namespace {

constexpr double kLargestDoubleBelowOne = 1 - 0x1p-53;

/// The stick-breaking bijector of a Dirichlet vector. With the normal-score transform, z[k] determines
/// element k as a fraction of the remainder after elements 0 to k - 1. For a concentration c, the fractions
/// are independent and beta(c, (last_index_ - k) c).
class SimplexBijector final : public Bijector {
 public:
  SimplexBijector(const Prior& prior, int size) : prior_(prior), last_index_(size - 1) {
    for (int k = 0; k < last_index_; ++k) {
      const Prior fraction_prior = normalize_prior({.family = PriorFamily::beta,
                                                    .shape = prior.shape,
                                                    .second_shape = get_remaining_concentration(k),
                                                    .lower = 0,
                                                    .upper = 1});
      log_constant_ += fraction_prior.log_constant;
      logit_splines_.push_back(make_beta_logit_spline(fraction_prior.shape, fraction_prior.second_shape));
    }
  }

  void to_model_space(const BijectorOptions& options, MatrixView<const double> z, MatrixView<double> x,
                      double* log_prior) const override {
    const std::size_t padded_count = x.column_count = pad_to_lanes(z.column_count);
    double* remainder = x[last_index_];
    std::fill_n(remainder, padded_count, 1.0);
    if (options.transform == TransformKind::identity) {
      for (int k = 0; k < last_index_; ++k) {
        for (std::size_t i = 0; i < padded_count; ++i) remainder[i] -= x[k][i] = z[k][i];
      }
      return add_log_density(options, x, log_prior);
    }
    if (prior_.has_compressed_tail()) return transform_in_log_space(z, x, log_prior);
    for (int k = 0; k < last_index_; ++k) {
      apply_spline(logit_splines_[k], z[k], x[k], padded_count, log_prior);
      apply_stick_breaking(prior_.shape, get_remaining_concentration(k), x[k], x[k], remainder, padded_count,
                           log_prior);
    }
    for (std::size_t i = 0; i < padded_count; ++i)
      log_prior[i] += remainder[i] > 0 ? log_constant_ : -kInfinity;
    // Clamping an element that rounds to 1 loses no information, because the small elements still distinguish
    // the points.
    for (int k = 0; k <= last_index_; ++k) {
      for (std::size_t i = 0; i < padded_count; ++i) x[k][i] = std::min(x[k][i], kLargestDoubleBelowOne);
    }
  }

  void to_sampler_space(const BijectorOptions& options, MatrixView<const double> x,
                        MatrixView<double> z) const override {
    if (options.transform == TransformKind::identity) return copy_rows(x.slice_rows(0, last_index_), z);
    if (prior_.has_compressed_tail()) return invert_in_log_space(x, z);
    for (std::size_t i = 0; i < x.column_count; ++i) {
      double remainder = x[last_index_][i];
      for (int k = last_index_ - 1; k >= 0; remainder += x[k--][i]) {
        z[k][i] = logit_splines_[k].evaluate_inverse(std::log(x[k][i]) - std::log(remainder));
      }
    }
  }

  void add_log_density(const BijectorOptions& /*options*/, MatrixView<const double> x,
                       double* log_prior) const override {
    for (int k = 0; k <= last_index_; ++k) add_log_prior_density(prior_, x[k], x.column_count, log_prior);
    for (std::size_t i = 0; i < pad_to_lanes(x.column_count); ++i) log_prior[i] += log_constant_;
  }

  void pull_back_gradient(const BijectorOptions& options, std::span<const double> z,
                          std::span<const double> gradient_x, std::span<double> gradient_z) const override {
    if (options.transform == TransformKind::identity) {
      const double gradient_remainder = gradient_x[last_index_] + prior_.compute_score(std::accumulate(
                                                                      z.begin(), z.end(), 1.0, std::minus()));
      for (int k = 0; k < last_index_; ++k)
        gradient_z[k] = gradient_x[k] + prior_.compute_score(z[k]) - gradient_remainder;
      return;
    }
    double remainder = 1;
    // gradient_z stores the remainder before each step, for the reverse pass.
    for (int k = 0; k < last_index_; ++k) {
      gradient_z[k] = remainder;
      remainder /= 1 + std::exp(logit_splines_[k].evaluate_with_derivatives(z[k]).value);
    }
    double gradient_remainder = gradient_x[last_index_];
    for (int k = last_index_ - 1; k >= 0; --k) {
      const ValueAndDerivatives y = logit_splines_[k].evaluate_with_derivatives(z[k]);
      const double fraction = 1 / (1 + std::exp(-y.value)), complement = 1 / (1 + std::exp(y.value));
      const double gradient_y = (gradient_x[k] - gradient_remainder) * gradient_z[k] * fraction * complement +
                                prior_.shape * complement - get_remaining_concentration(k) * fraction;
      gradient_z[k] = gradient_y * y.derivative + y.log_derivative_gradient;
      gradient_remainder = gradient_x[k] * fraction + gradient_remainder * complement;
    }
  }

 private:
  /// Stick breaking for a concentration so small that elements underflow.
  void transform_in_log_space(MatrixView<const double> z, MatrixView<double> x, double* log_prior) const {
    for (std::size_t i = 0; i < x.column_count; ++i) {
      double log_remainder = 0, log_density = log_constant_;
      for (int k = 0; k < last_index_; ++k) {
        const ValueAndDerivatives y = logit_splines_[k].evaluate_with_derivatives(z[k][i]);
        const double log_fraction = -compute_log_add_exp(0, -y.value),
                     log_complement = -compute_log_add_exp(0, y.value);
        x[k][i] = compress_log_element(log_remainder + log_fraction);
        log_remainder += log_complement;
        log_density += std::log(y.derivative) + prior_.shape * log_fraction +
                       get_remaining_concentration(k) * log_complement;
      }
      x[last_index_][i] = compress_log_element(log_remainder);
      log_prior[i] += std::isfinite(log_density) ? log_density : -kInfinity;
    }
  }

  void invert_in_log_space(MatrixView<const double> x, MatrixView<double> z) const {
    for (std::size_t i = 0; i < x.column_count; ++i) {
      double log_remainder = expand_to_log_element(x[last_index_][i]);
      for (int k = last_index_ - 1; k >= 0; --k) {
        const double log_element = expand_to_log_element(x[k][i]);
        z[k][i] = logit_splines_[k].evaluate_inverse(log_element - log_remainder);
        log_remainder = compute_log_add_exp(log_remainder, log_element);
      }
    }
  }

  /// Returns the x that represents exp(`log_element`). In the compressed tail, element^shape is uniform.
  double compress_log_element(double log_element) const {
    return log_element < log_tail_edge_
               ? prior_.lower_tail.interpolate_value(std::exp(prior_.shape * (log_element - log_tail_edge_)))
               : std::min(std::exp(log_element), kLargestDoubleBelowOne);
  }

  double expand_to_log_element(double x) const {
    return x < prior_.lower_tail.edge
               ? log_tail_edge_ + std::log(prior_.lower_tail.compute_fraction(x)) / prior_.shape
               : std::log(x);
  }

  double get_remaining_concentration(int k) const { return prior_.shape * (last_index_ - k); }

  Prior prior_;
  int last_index_;
  double log_constant_ = 0;
  double log_tail_edge_ = std::log(std::max(prior_.lower_tail.edge, 0.0));
  std::vector<CubicSpline> logit_splines_;
};

}  // namespace

std::shared_ptr<const Bijector> make_simplex_bijector(const Prior& prior, int size) {
  return std::make_shared<SimplexBijector>(prior, size);
}

}  // namespace jaunt
