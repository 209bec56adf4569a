#include "model/transforms/bijector.hpp"
#include "model/transforms/transform_kernels.hpp"

namespace jaunt {
namespace {

class ScalarBijector final : public Bijector {
 public:
  ScalarBijector(const Prior& prior, std::span<const double> start)
      : prior_(prior), normal_score_(prior, start) {}

  void to_model_space(const BijectorOptions& options, MatrixView<const double> z, MatrixView<double> x,
                      double* log_prior) const override {
    if (options.transform == TransformKind::normal_score)
      return normal_score_.to_model_space(z[0], x[0], z.column_count, log_prior);
    if (options.transform == TransformKind::log) {
      apply_link_function({.lower = 0}, z[0], x[0], z.column_count, log_prior);
    } else {
      std::copy_n(z[0], pad_to_lanes(z.column_count), x[0]);
    }
    add_log_prior_density(prior_, x[0], z.column_count, log_prior);
  }

  void to_sampler_space(const BijectorOptions& options, MatrixView<const double> x,
                        MatrixView<double> z) const override {
    if (options.transform == TransformKind::identity) return copy_rows(x, z);
    std::transform(x[0], x[0] + x.column_count, z[0], [&](double value) {
      return options.transform == TransformKind::normal_score ? normal_score_.to_sampler_space(value)
                                                              : std::log(value);
    });
  }

  void add_log_density(const BijectorOptions& /*options*/, MatrixView<const double> x,
                       double* log_prior) const override {
    add_log_prior_density(prior_, x[0], x.column_count, log_prior);
  }

  void pull_back_gradient(const BijectorOptions& options, std::span<const double> z,
                          std::span<const double> gradient_x, std::span<double> gradient_z) const override {
    if (options.transform == TransformKind::normal_score) {
      const TransformDerivatives derivatives = normal_score_.compute_derivatives(z[0]);
      gradient_z[0] = gradient_x[0] * derivatives.x + derivatives.log_prior;
    } else if (options.transform == TransformKind::log) {
      const double x = std::exp(z[0]);
      gradient_z[0] = (gradient_x[0] + prior_.compute_score(x)) * x + 1;
    } else {
      gradient_z[0] = gradient_x[0] + prior_.compute_score(z[0]);
    }
  }

 private:
  Prior prior_;
  NormalScoreTransform normal_score_;
};

/// A uniform scalar on one period starting at the branch cut, wrapped into the prior's bounds.
class PeriodicBijector final : public Bijector {
 public:
  explicit PeriodicBijector(const Prior& prior) : prior_(prior), period_(prior.upper - prior.lower) {}

  void to_model_space(const BijectorOptions& options, MatrixView<const double> z, MatrixView<double> x,
                      double* log_prior) const override {
    make_unwrapped_bijector(options.branch_cut).to_model_space(options, z, x, log_prior);
    double* row = x[0];
    for (std::size_t i = 0; i < pad_to_lanes(z.column_count); ++i) {
      row[i] -= row[i] >= prior_.upper ? period_ : 0;
      // The wrap-around point is a valid value, so clamp it to the open interval instead of rejecting it.
      row[i] = std::min(std::max(row[i], min_value_), max_value_);
    }
  }

  void to_sampler_space(const BijectorOptions& options, MatrixView<const double> x,
                        MatrixView<double> z) const override {
    const double branch_cut = options.branch_cut, min_unwrapped = std::nextafter(branch_cut, kInfinity);
    const double max_unwrapped = std::nextafter(branch_cut + period_, -kInfinity);
    for (std::size_t i = 0; i < x.column_count; ++i) {
      z[0][i] =
          std::min(std::max(x[0][i] + (x[0][i] < branch_cut ? period_ : 0), min_unwrapped), max_unwrapped);
    }
    if (options.transform == TransformKind::normal_score)
      make_unwrapped_bijector(branch_cut).to_sampler_space(options, z, z);
  }

  void add_log_density(const BijectorOptions& /*options*/, MatrixView<const double> x,
                       double* log_prior) const override {
    add_log_prior_density(prior_, x[0], x.column_count, log_prior);
  }

  void pull_back_gradient(const BijectorOptions& options, std::span<const double> z,
                          std::span<const double> gradient_x, std::span<double> gradient_z) const override {
    make_unwrapped_bijector(options.branch_cut).pull_back_gradient(options, z, gradient_x, gradient_z);
  }

 private:
  ScalarBijector make_unwrapped_bijector(double branch_cut) const {
    return {{.family = PriorFamily::uniform,
             .lower = branch_cut,
             .upper = branch_cut + period_,
             .log_constant = prior_.log_constant},
            {}};
  }

  Prior prior_;
  double period_;
  double min_value_ = std::nextafter(prior_.lower, kInfinity),
         max_value_ = std::nextafter(prior_.upper, -kInfinity);
};

}  // namespace

std::shared_ptr<const Bijector> make_scalar_bijector(const Prior& prior, std::span<const double> start) {
  if (prior.periodic) return std::make_shared<PeriodicBijector>(prior);
  return std::make_shared<ScalarBijector>(prior, start);
}

}  // namespace jaunt
