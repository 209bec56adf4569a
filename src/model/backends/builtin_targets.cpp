#include "model/backends/builtin_targets.hpp"

#include <array>
#include <functional>
#include <numbers>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/simd.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kTargetChunkSize = 128;
using ValueChunk = std::array<double, kTargetChunkSize>;
using PointColumns = MatrixView<const double>;

/// A closed-form likelihood. Its inner loops run along rows, so that the compiler can vectorize them.
class AnalyticLikelihood final : public Likelihood {
 public:
  /// Adds the log density of each column of `x` to `values`, for at most kTargetChunkSize columns.
  using LogDensityFunction = std::function<void(PointColumns x, double* __restrict values)>;
  /// Adds the gradient at the point `x` to `gradient`.
  using GradientFunction = std::function<void(const double* x, double* gradient)>;

  AnalyticLikelihood(int element_count, double log_constant, LogDensityFunction add_log_density,
                     GradientFunction compute_gradient)
      : element_count_(element_count),
        log_constant_(log_constant),
        add_log_density_(std::move(add_log_density)),
        compute_gradient_(std::move(compute_gradient)) {}

  bool evaluate_rows(PointColumns x, double* values) const override {
    std::fill_n(values, x.column_count, log_constant_);
    for (std::size_t i = 0; i < x.column_count; i += kTargetChunkSize)
      add_log_density_(x.slice_columns(i, std::min(kTargetChunkSize, x.column_count - i)), values + i);
    return true;
  }

  void evaluate_points(const double* points, std::span<double> values) const override {
    for (std::size_t i = 0; i < values.size(); ++i)
      evaluate_rows({points + i * element_count_, element_count_, 1, 1}, &values[i]);
  }

  bool has_gradient() const override { return true; }

  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override {
    evaluate_points(points, values);
    for (std::size_t i = 0; i < values.size(); ++i)
      compute_gradient_(points + i * element_count_, gradients + i * element_count_);
  }

 private:
  int element_count_;
  double log_constant_;
  LogDensityFunction add_log_density_;
  GradientFunction compute_gradient_;
};

std::shared_ptr<AnalyticLikelihood> make_analytic_likelihood(
    int element_count, double log_constant, AnalyticLikelihood::LogDensityFunction add_log_density,
    AnalyticLikelihood::GradientFunction compute_gradient) {
  return std::make_shared<AnalyticLikelihood>(element_count, log_constant, std::move(add_log_density),
                                              std::move(compute_gradient));
}

Parameter make_uniform_parameter(int element_count, double half_width) {
  return {"x", format_text("uniform({}, {})", -half_width, half_width), element_count};
}

constexpr int kTargetComponentCount = 4;
using ComponentChunks = std::array<ValueChunk, kTargetComponentCount>;

/// A four-component mixture. compute_log_components(x, components) writes the logs of the weighted component
/// densities, and compute_score(k, r, x_r) returns the derivative of component k's log density with respect
/// to x_r.
template <class LogComponentFunction, class ScoreFunction>
std::shared_ptr<AnalyticLikelihood> make_mixture_likelihood(int element_count,
                                                            LogComponentFunction compute_log_components,
                                                            ScoreFunction compute_score) {
  const auto compute_relative_densities = [compute_log_components](
                                              PointColumns x, ComponentChunks& components,
                                              ValueChunk& max_log_density, ValueChunk& sum) {
    compute_log_components(x, components);
    for (std::size_t i = 0; i < x.column_count; ++i) {
      max_log_density[i] = std::max(std::max(components[0][i], components[1][i]),
                                    std::max(components[2][i], components[3][i]));
    }
    std::fill_n(sum.begin(), x.column_count, 0.0);
    for (ValueChunk& component : components) {
      for (std::size_t i = 0; i < x.column_count; ++i)
        component[i] = std::max(component[i] - max_log_density[i], -700.0);
      apply_exp(std::span{component.data(), x.column_count});
      for (std::size_t i = 0; i < x.column_count; ++i) sum[i] += component[i];
    }
  };
  const auto add_log_density = [compute_relative_densities](PointColumns x, double* values) {
    ComponentChunks components;
    ValueChunk max_log_density, sum;
    compute_relative_densities(x, components, max_log_density, sum);
    apply_log(std::span{sum.data(), x.column_count});
    for (std::size_t i = 0; i < x.column_count; ++i) values[i] += max_log_density[i] + sum[i];
  };
  const auto compute_gradient = [=](const double* x, double* gradient) {
    ComponentChunks components;
    ValueChunk max_log_density, sum;
    compute_relative_densities({x, element_count, 1, 1}, components, max_log_density, sum);
    for (int k = 0; k < kTargetComponentCount; ++k) {
      const double responsibility = components[k][0] / sum[0];
      for (int r = 0; r < element_count && responsibility > 1e-200; ++r)
        gradient[r] += responsibility * compute_score(k, r, x[r]);
    }
  };
  return make_analytic_likelihood(element_count, -element_count * kLogTwoPi / 2, add_log_density,
                                  compute_gradient);
}

/// The log of the standard normal CDF. Uses the asymptotic series where erfc underflows.
double compute_log_normal_cdf(double t) {
  if (t > 8.5) return 0;
  if (t > -30) return std::log(std::erfc(-t / std::numbers::sqrt2) / 2);
  const double u = 1 / (t * t);
  return -(t * t + kLogTwoPi) / 2 + std::log((1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u)))) / -t);
}

}  // namespace

// The correlation matrix is that of an AR(1) process, so the density is a product of conditionals.
BuiltinModel make_gauss_target(int dimension) {
  constexpr double kCorrelation = 0.9, kInnovationVariance = 1 - kCorrelation * kCorrelation;
  std::vector<double> inverse_sd(dimension);
  double log_constant = -(dimension * kLogTwoPi + (dimension - 1) * std::log(kInnovationVariance)) / 2;
  for (int r = 0; r < dimension; ++r) {
    inverse_sd[r] = std::pow(10, 2 - 2.0 * r / std::max(dimension - 1, 1));
    log_constant += std::log(inverse_sd[r]);
  }
  const auto add_log_density = [inverse_sd](PointColumns x, double* __restrict values) {
    for (std::size_t i = 0; i < x.column_count; ++i) values[i] -= 0.5 * square(x[0][i] * inverse_sd[0]);
    for (int r = 1; r < x.row_count; ++r) {
      const double current_coefficient = inverse_sd[r],
                   previous_coefficient = kCorrelation * inverse_sd[r - 1];
      for (std::size_t i = 0; i < x.column_count; ++i)
        values[i] -= 0.5 / kInnovationVariance *
                     square(x[r][i] * current_coefficient - x[r - 1][i] * previous_coefficient);
    }
  };
  const auto compute_gradient = [inverse_sd](const double* x, double* gradient) {
    gradient[0] = -x[0] * square(inverse_sd[0]);
    for (std::size_t r = 1; r < inverse_sd.size(); ++r) {
      const double scaled_residual =
          (x[r] * inverse_sd[r] - kCorrelation * x[r - 1] * inverse_sd[r - 1]) / kInnovationVariance;
      gradient[r] -= scaled_residual * inverse_sd[r];
      gradient[r - 1] += scaled_residual * kCorrelation * inverse_sd[r - 1];
    }
  };
  return {{make_uniform_parameter(dimension, 10)},
          make_analytic_likelihood(dimension, log_constant, add_log_density, compute_gradient)};
}

BuiltinModel make_banana_target(int dimension) {
  constexpr double kSd = 0.3, kPrecision = 1 / (kSd * kSd);
  const auto add_log_density = [](PointColumns x, double* __restrict values) {
    for (int r = 0; r < x.row_count; r += 2) {
      for (std::size_t i = 0; i < x.column_count; ++i) {
        values[i] -= 0.5 * (square(x[r][i]) + kPrecision * square(x[r + 1][i] - square(x[r][i])));
      }
    }
  };
  const auto compute_gradient = [dimension](const double* x, double* gradient) {
    for (int r = 0; r < dimension; r += 2) {
      gradient[r + 1] = -kPrecision * (x[r + 1] - square(x[r]));
      gradient[r] = -x[r] * (1 + 2 * gradient[r + 1]);
    }
  };
  return {{make_uniform_parameter(dimension, 30)},
          make_analytic_likelihood(dimension, -dimension * (kLogTwoPi + std::log(kSd)) / 2, add_log_density,
                                   compute_gradient)};
}

BuiltinModel make_funnel_target(int dimension) {
  constexpr double kSd = 1.5;
  const auto add_log_density = [](PointColumns x, double* __restrict values) {
    ValueChunk precision;
    for (std::size_t i = 0; i < x.column_count; ++i) {
      precision[i] = -x[0][i];
      values[i] -= 0.5 * x[0][i] * (x[0][i] * (1 / square(kSd)) + (x.row_count - 1));
    }
    apply_exp(std::span{precision.data(), x.column_count});
    for (int r = 1; r < x.row_count; ++r) {
      for (std::size_t i = 0; i < x.column_count; ++i) values[i] -= 0.5 * precision[i] * square(x[r][i]);
    }
  };
  const auto compute_gradient = [dimension](const double* x, double* gradient) {
    const double precision = std::exp(-x[0]);
    gradient[0] = -x[0] / square(kSd);
    for (int r = 1; r < dimension; ++r) {
      gradient[r] = -precision * x[r];
      gradient[0] -= (1 + gradient[r] * x[r]) / 2;
    }
  };
  // The first element has narrower bounds than the others, so each element is a separate parameter.
  std::vector<Parameter> parameters;
  parameters.reserve(dimension);
  for (int r = 0; r < dimension; ++r)
    parameters.push_back({format_text("x[{}]", r), make_uniform_parameter(1, r == 0 ? 10 : 80).prior});
  return {parameters, make_analytic_likelihood(dimension, -dimension * kLogTwoPi / 2 - std::log(kSd),
                                               add_log_density, compute_gradient)};
}

BuiltinModel make_mixture_target(int dimension) {
  const auto get_sd = [](int k) { return 0.3 + 0.1 * k; };
  const auto get_mean = [](int k, int r) { return (k + (k < 2 ? 0 : r)) % 2 == 0 ? 5.0 : -5.0; };
  const auto compute_log_components = [=](PointColumns x, ComponentChunks& components) {
    for (int k = 0; k < kTargetComponentCount; ++k) {
      std::fill_n(components[k].begin(), x.column_count,
                  std::log(0.4 - 0.1 * k) - x.row_count * std::log(get_sd(k)));
      for (int r = 0; r < x.row_count; ++r) {
        const double center = get_mean(k, r), factor = 0.5 / square(get_sd(k));
        for (std::size_t i = 0; i < x.column_count; ++i)
          components[k][i] -= factor * square(x[r][i] - center);
      }
    }
  };
  const auto compute_score = [=](int k, int r, double x) { return (get_mean(k, r) - x) / square(get_sd(k)); };
  return {{make_uniform_parameter(dimension, 10)},
          make_mixture_likelihood(dimension, compute_log_components, compute_score)};
}

BuiltinModel make_skew_target(int dimension) {
  constexpr double kAlpha = 10;
  const auto get_scale = [](int k) { return k < 2 ? 1.0 : 2.0; };
  const auto standardize_value = [=](int k, int r, double x) {
    const double location = k < 2 ? 20 : r < dimension / 2 ? -10 : 10;
    return (x - (k % 2 == 0 ? location : -location)) * (1 / get_scale(k));
  };
  // log cdf(t) <= -t^2 / 2 for t < 0, so this bound on a component's log density needs no special function.
  const auto compute_upper_bound = [=](PointColumns x, int k, std::size_t i) {
    double sum = 0;
    for (int r = 0; r < x.row_count; ++r) {
      const double z = standardize_value(k, r, x[r][i]);
      sum -= 0.5 * (square(z) + square(kAlpha * std::min(z, 0.0)));
    }
    return sum;
  };
  const auto compute_log_components = [=](PointColumns x, ComponentChunks& components) {
    for (std::size_t i = 0; i < x.column_count; ++i) {
      for (int k = 0; k < kTargetComponentCount; ++k) components[k][i] = compute_upper_bound(x, k, i);
      // Each element's term is within 8 of its upper bound, so a component below `cutoff` is negligible.
      const double cutoff =
          std::max({components[0][i], components[1][i], components[2][i], components[3][i]}) -
          9.0 * x.row_count - 40;
      for (int k = 0; k < kTargetComponentCount; ++k) {
        if (!(components[k][i] > cutoff)) continue;
        components[k][i] += std::log(0.25) + x.row_count * std::log(2 / get_scale(k));
        for (int r = 0; r < x.row_count; ++r) {
          const double t = kAlpha * standardize_value(k, r, x[r][i]);
          components[k][i] += compute_log_normal_cdf(t) + 0.5 * square(std::min(t, 0.0));
        }
      }
    }
  };
  const auto compute_score = [=](int k, int r, double x) {
    const double z = standardize_value(k, r, x), t = kAlpha * z;
    return (kAlpha * std::exp(-(t * t + kLogTwoPi) / 2 - compute_log_normal_cdf(t)) - z) / get_scale(k);
  };
  return {{make_uniform_parameter(dimension, 30)},
          make_mixture_likelihood(dimension, compute_log_components, compute_score)};
}

BuiltinModel make_eggbox_target() {
  const auto add_log_density = [](PointColumns x, double* values) {
    for (std::size_t i = 0; i < x.column_count; ++i) {
      const double base = 2 + std::cos(x[0][i] / 2) * std::cos(x[1][i] / 2);
      values[i] += base * square(square(base));
    }
  };
  const auto compute_gradient = [](const double* x, double* gradient) {
    const double outer_derivative = 5 * square(square(2 + std::cos(x[0] / 2) * std::cos(x[1] / 2)));
    for (int r = 0; r < 2; ++r)
      gradient[r] = -outer_derivative * std::sin(x[r] / 2) * std::cos(x[1 - r] / 2) / 2;
  };
  return {{{"x", "uniform(0, 10 * pi)", 2}},
          make_analytic_likelihood(2, 0, add_log_density, compute_gradient)};
}

BuiltinModel make_muller_brown_target() {
  struct PotentialTerm {
    double amplitude, a, b, c, x, y;
    double compute_exponent(double u, double v) const {
      return a * square(u - x) + b * (u - x) * (v - y) + c * square(v - y);
    }
  };
  static constexpr std::array<PotentialTerm, 4> kPotentialTerms = {{{-200, -1, 0, -10, 1, 0},
                                                                    {-100, -1, 0, -10, 0, 0.5},
                                                                    {-170, -6.5, 11, -6.5, -0.5, 1.5},
                                                                    {15, 0.7, 0.6, 0.7, -1, 1}}};
  constexpr double kTemperature = 20;
  const auto add_log_density = [](PointColumns x, double* values) {
    ValueChunk term;
    for (const PotentialTerm& potential : kPotentialTerms) {
      // For large |x| the exponent would be infinity minus infinity, although the potential only increases.
      const auto clamp_coordinate = [](double value) { return std::clamp(value, -1e3, 1e3); };
      for (std::size_t i = 0; i < x.column_count; ++i)
        term[i] = potential.compute_exponent(clamp_coordinate(x[0][i]), clamp_coordinate(x[1][i]));
      apply_exp(std::span{term.data(), x.column_count});
      for (std::size_t i = 0; i < x.column_count; ++i)
        values[i] -= potential.amplitude / kTemperature * term[i];
    }
  };
  const auto compute_gradient = [](const double* x, double* gradient) {
    for (const PotentialTerm& potential : kPotentialTerms) {
      const double term =
          potential.amplitude / kTemperature * std::exp(potential.compute_exponent(x[0], x[1]));
      gradient[0] -= term * (2 * potential.a * (x[0] - potential.x) + potential.b * (x[1] - potential.y));
      gradient[1] -= term * (2 * potential.c * (x[1] - potential.y) + potential.b * (x[0] - potential.x));
    }
  };
  return {{{"x", "flat"}, {"y", "flat"}},
          make_analytic_likelihood(2, 0, add_log_density, compute_gradient),
          {{-0.558, 1.442}}};
}

BuiltinModel make_double_well_target(double beta) {
  const auto add_log_density = [beta](PointColumns x, double* __restrict values) {
    for (std::size_t i = 0; i < x.column_count; ++i)
      values[i] -= beta * square(x[0][i]) * (square(x[0][i]) - 1);
  };
  const auto compute_gradient = [beta](const double* x, double* gradient) {
    *gradient = beta * *x * (2 - 4 * square(*x));
  };
  return {{{"x", "flat"}},
          make_analytic_likelihood(1, 0, add_log_density, compute_gradient),
          {{-std::sqrt(0.5)}}};
}

}  // namespace jaunt
