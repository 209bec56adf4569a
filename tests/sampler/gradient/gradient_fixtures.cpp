#include "sampler/gradient/gradient_fixtures.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "core/format.hpp"
#include "core/numbers.hpp"

namespace jaunt::testing {
namespace {

class GradientFunctionLikelihood final : public Likelihood {
 public:
  GradientFunctionLikelihood(LogLikelihoodWithGradient function, int element_count)
      : function_(std::move(function)), element_count_(element_count) {}

  bool has_gradient() const override { return true; }
  void evaluate_points(const double* points, std::span<double> values) const override {
    std::vector<double> gradients(values.size() * element_count_);
    evaluate_gradients(points, values, gradients.data());
  }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = function_(points + i * element_count_, gradients + i * element_count_);
  }

 private:
  LogLikelihoodWithGradient function_;
  std::size_t element_count_;
};

}  // namespace

Model make_gradient_model(const std::vector<Parameter>& parameters, LogLikelihoodWithGradient function,
                          const Points& start) {
  const ParameterSpace space(parameters, start);
  return {space,
          std::make_shared<GradientFunctionLikelihood>(std::move(function), space.get_element_count())};
}

Model make_mixture_model(int dimension, double prior_sd, const std::vector<IsotropicComponent>& components) {
  const auto compute_log_likelihood = [=](const double* x, double* gradient) {
    double tail_norm = 0, log_density = -kInfinity;
    for (int r = 1; r < dimension; ++r) tail_norm += square(x[r]);
    const auto compute_log_term = [&](const IsotropicComponent& component) {
      return std::log(component.weight) - dimension * std::log(component.sd) -
             (tail_norm + square(x[0] - component.first_mean)) / (2 * square(component.sd));
    };
    for (const IsotropicComponent& component : components)
      log_density = compute_log_add_exp(log_density, compute_log_term(component));
    double precision = -1 / square(prior_sd);
    for (const IsotropicComponent& component : components) {
      const double term = std::exp(compute_log_term(component) - log_density) / square(component.sd);
      precision += term;
      gradient[0] += term * component.first_mean;
    }
    for (int r = 0; r < dimension; ++r) gradient[r] -= precision * x[r];
    return log_density + dimension * std::log(prior_sd) + (tail_norm + square(x[0])) / (2 * square(prior_sd));
  };
  return make_gradient_model(
      {{.name = "x", .prior = format_text("normal(0, {})", prior_sd), .size = dimension}},
      compute_log_likelihood);
}

Model make_funnel_model(int dimension, double log_scale_sd) {
  const auto compute_log_likelihood = [=](const double* x, double* gradient) {
    const double precision = std::exp(std::min(-2 * x[0], 600.0));
    double norm = 0;
    for (int r = 1; r < dimension; ++r) {
      norm += precision * square(x[r]);
      gradient[r] = -precision * x[r];
    }
    gradient[0] = norm - (dimension - 1) - x[0] / square(log_scale_sd);
    return -norm / 2 - (dimension - 1) * x[0] - square(x[0] / log_scale_sd) / 2;
  };
  return make_gradient_model({{.name = "x", .prior = "flat", .size = dimension}}, compute_log_likelihood,
                             {std::vector(dimension, -1.0), std::vector(dimension, 1.0)});
}

Chains make_evaluated_chains(const Target& target, const Points& points) {
  Chains chains(target.context.get_space(), points.size());
  const ChainView view = chains.get_view();
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (int r = 0; r < view.dimension; ++r) view.get_z()[r][i] = points[i][r];
    view.get_step_factors()[i] = 1;
  }
  target.evaluate_with_gradients(view.get_walkers(), view.get_gradients(), ErrorPolicy::stop);
  return chains;
}

}  // namespace jaunt::testing
