#include "model/model.hpp"

#include <atomic>
#include <numbers>

#include "core/numbers.hpp"
#include "core/random.hpp"
#include "model/backends/builtin_model.hpp"
#include "model/model_checks.hpp"
#include "model/point_evaluation.hpp"
#include "parallel/threads.hpp"
#include "support/expect_input_error.hpp"

namespace jaunt {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct UnivariateLikelihood : Likelihood {
  UnivariateLikelihood(std::function<double(double)> log_likelihood, std::function<double(double)> derivative)
      : log_likelihood(std::move(log_likelihood)), derivative(std::move(derivative)) {}
  void evaluate_points(const double* points, std::span<double> values) const override {
    std::transform(points, points + values.size(), values.begin(), log_likelihood);
  }
  bool has_gradient() const override { return derivative != nullptr; }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override {
    std::transform(points, points + values.size(), gradients, derivative);
    evaluate_points(points, values);
  }
  std::function<double(double)> log_likelihood, derivative;
};

Model make_univariate_model(const std::function<double(double)>& log_likelihood,
                            const std::function<double(double)>& derivative = nullptr) {
  return {ParameterSpace({{"a", "uniform(0, 10)"}}, {}),
          std::make_shared<UnivariateLikelihood>(log_likelihood, derivative)};
}

Model load_builtin_model(const std::string& name, const ModelOptions& options = {}) {
  const BuiltinModel builtin = make_builtin_model(name, options);
  return {ParameterSpace(builtin.parameters, builtin.start), builtin.likelihood};
}

double evaluate_with_faults(double x) {
  if (x == 3) throw std::domain_error("no mesh");
  return x == 4 ? NAN : x == 5 ? kInfinity : x == 6 ? -kInfinity : -x;
}

TEST(Model, SkipsPointsOutsidePriorSupportAndCountsFailures) {
  const std::vector<double> x = {3, 1, 3, 2, 4, 5, 6, 3, 7};
  const std::vector<double> log_prior = {-kInfinity, 0, 0, 0, 0, 0, 0, -kInfinity, 0};
  std::vector<double> values(x.size() + 1, 99);
  const EvaluationCounts counts =
      make_univariate_model(evaluate_with_faults)
          .evaluate_batch({x.data(), 1, x.size(), 0}, log_prior.data(), values.data(), ErrorPolicy::reject);
  const double rejected = -kInfinity;
  EXPECT_THAT(values, testing::ElementsAre(rejected, -1, rejected, -2, rejected, rejected, rejected, rejected,
                                           -7, 99));
  EXPECT_EQ(counts.total, 7);
  EXPECT_EQ(counts.failed, 3);
}

TEST(Model, WritesEachGradientAtItsPointIndex) {
  const std::vector<double> x = {9, 1, 3, 2, 6, 8, 7}, log_prior = {-kInfinity, 0, 0, 0, 0, 0, 0};
  std::vector<double> values(x.size()), gradients(x.size(), 99);
  const Model model =
      make_univariate_model(evaluate_with_faults, [](double a) { return a == 8 ? NAN : 10 * a; });
  const EvaluationCounts counts = model.evaluate_gradients(
      {x.data(), 1, x.size(), 0}, log_prior.data(), values.data(), gradients.data(), ErrorPolicy::reject);
  const double rejected = -kInfinity;
  EXPECT_THAT(values, testing::ElementsAre(rejected, -1, rejected, -2, rejected, rejected, -7));
  EXPECT_THAT(gradients, testing::ElementsAre(0, 10, 0, 20, 0, 0, 70));
  EXPECT_EQ(counts.total, 6);
  EXPECT_EQ(counts.failed, 2);
}

TEST(Model, IsolatesExceptionsInLinearlyManyEvaluations) {
  struct ThrowingLikelihood : Likelihood {
    void evaluate_points(const double* /*points*/, std::span<double> values) const override {
      point_count += values.size();
      throw std::domain_error("no mesh");
    }
    mutable std::size_t point_count = 0;
  };
  const auto likelihood = std::make_shared<ThrowingLikelihood>();
  const Model model{ParameterSpace({{"a", "uniform(0, 10)"}}, {}), likelihood};
  std::vector<double> x(2048, 1), zeros(x.size()), values(x.size());
  const EvaluationCounts counts =
      model.evaluate_batch({x.data(), 1, x.size(), 0}, zeros.data(), values.data(), ErrorPolicy::reject);
  EXPECT_EQ(counts.failed, std::ssize(x));
  EXPECT_LE(likelihood->point_count, 3 * x.size());
}

TEST(Model, ErrorMessageContainsFailingPoint) {
  const auto evaluate_batch_containing = [](double invalid_x) {
    std::vector<double> x = {1, 2, 1, invalid_x, 2}, zeros(5), values(5);
    make_univariate_model(evaluate_with_faults)
        .evaluate_batch({x.data(), 1, 5, 5}, zeros.data(), values.data(), ErrorPolicy::stop);
  };
  EXPECT_THAT([&] { evaluate_batch_containing(3); }, ThrowsMessage<RunError>(HasSubstr("at a = 3: no mesh")));
  EXPECT_THAT([&] { evaluate_batch_containing(4); }, ThrowsMessage<RunError>(HasSubstr("NaN at a = 4")));
  EXPECT_THAT([&] { evaluate_batch_containing(5); },
              ThrowsMessage<RunError>(HasSubstr("+infinity at a = 5")));
  try {
    evaluate_batch_containing(3);
  } catch (const RunError& error) {
    EXPECT_THROW(std::rethrow_if_nested(error), std::domain_error);
  }
}

TEST(ModelChecks, RejectIncorrectGradientsAndAcceptIllConditionedOnes) {
  const auto evaluate_oscillation = [](double x) { return 1e6 + std::sin(3000 * x); };
  check_gradient(
      make_univariate_model(evaluate_oscillation, [](double x) { return 3000 * std::cos(3000 * x); }), {});
  check_gradient(make_univariate_model([](double x) { return -std::abs(x - 2); },
                                       [](double x) { return x < 2 ? 1 : -1; }),
                 {{2}});
  check_gradient(make_univariate_model(square, [](double x) { return 2 * x; }), {{1e-200}});
  EXPECT_INPUT_ERROR(check_gradient(make_univariate_model(square, [](double x) { return 2.1 * x; }), {}),
                     "with respect to a is");
  EXPECT_INPUT_ERROR(check_gradient(make_univariate_model(square, [](double) { return NAN; }), {}), "NaN");
}

TEST(ModelChecks, DetectSharedMutableState) {
  const auto run_on_two_threads = [](std::size_t task_count, const auto& callback) {
    parallel_for(task_count, callback, 2);
  };
  check_thread_safety(make_univariate_model(square), {}, run_on_two_threads);
  std::atomic<double> previous_x = 0;
  EXPECT_INPUT_ERROR(
      check_thread_safety(make_univariate_model([&](double x) { return previous_x.exchange(x); }), {},
                          run_on_two_threads),
      "jaunt_thread_safe");
}

TEST(BuiltinModels, HaveCorrectGradientsAndIndependentColumns) {
  for (const char* name :
       {"gauss-1", "gauss-200", "banana-8", "funnel-10", "mixture-10", "skew-20", "eggbox-2", "müller-brown",
        "double-well", "gaussian-process-1", "gaussian-process-3"}) {
    SCOPED_TRACE(name);
    const Model model = load_builtin_model(name);
    check_gradient(model, {});
    PaddedMatrix<double> z(model.space.get_dimension(), 131), x(model.space.get_element_count(), 131),
        values(2, 131);
    RandomStream random(RandomKey(3));
    for (int r = 0; r < z.get_row_count(); ++r)
      std::generate_n(z[r], 131, [&] { return 2 * random.draw_normal(); });
    model.space.to_model_space(model.space.make_parameterization(TransformKind::normal_score), z, x,
                               values[0]);
    model.evaluate_batch(x, values[0], values[1], ErrorPolicy::stop);
    for (const std::size_t i : {0, 77, 130}) {
      std::vector<double> point(x.get_row_count());
      for (int r = 0; r < x.get_row_count(); ++r) point[r] = x[r][i];
      EXPECT_EQ(evaluate_log_likelihood(model, point), values[1][i]);
    }
  }
}

TEST(BuiltinModels, RejectInvalidOptions) {
  EXPECT_INPUT_ERROR(make_builtin_model("gauss-2", {{"", 1.0}}), "it takes no options");
  EXPECT_INPUT_ERROR(make_builtin_model("gaussian-process-1", {{"data_seed", 2.5}}), "an integer, got 2.5");
}

TEST(BuiltinModels, MatchReferenceIntegralsAndValues) {
  struct ReferenceIntegral {
    const char* name;
    double lower, upper, step, log_integral;
  };
  for (const auto& [name, lower, upper, step, log_integral] : {ReferenceIntegral{"banana-2", -6, 26, 0.05, 0},
                                                               {"mixture-2", -10, 10, 0.1, 0},
                                                               {"skew-2", -27, 27, 0.07, 0},
                                                               {"muller-brown", -3, 3, 0.02, 5.3661},
                                                               {"gauss-2", -5.5, 5.5, 0.006, 0}}) {
    const Model model = load_builtin_model(name);
    const auto grid_size = static_cast<std::size_t>((upper - lower) / step);
    PaddedMatrix<double> x(2, grid_size), values(2, grid_size);
    double sum = 0;
    for (std::size_t row = 0; row < grid_size; ++row) {
      for (std::size_t i = 0; i < grid_size; ++i) x[0][i] = lower + i * step;
      std::fill_n(x[1], grid_size, x[0][row]);
      model.evaluate_batch(x, values[0], values[1], ErrorPolicy::stop);
      for (std::size_t i = 0; i < grid_size; ++i) sum += std::exp(values[1][i]) * step * step;
    }
    EXPECT_NEAR(std::log(sum), log_integral, 1e-3) << name;
  }
  EXPECT_NEAR(evaluate_log_likelihood(load_builtin_model("funnel-3"), {2, 1, 0}),
              -1.5 * kLogTwoPi - std::log(1.5) - 2 / 2.25 - 2 - std::exp(-2) / 2, 1e-12);
  EXPECT_DOUBLE_EQ(evaluate_log_likelihood(load_builtin_model("eggbox-2"), {4 * std::numbers::pi, 0}), 243);
  EXPECT_DOUBLE_EQ(evaluate_log_likelihood(load_builtin_model("double-well", {{"beta", 2.0}}), {2}), -24);
  // If the outputs are uncorrelated, the likelihood depends only on alpha^2 + sigma^2.
  const Model gaussian_process = load_builtin_model("gaussian-process-1");
  EXPECT_NEAR(evaluate_log_likelihood(gaussian_process, {3, 1e-9, 4}),
              evaluate_log_likelihood(gaussian_process, {1e-9, 1, 5}), 1e-9);
}

TEST(BuiltinModels, RejectUnknownNamesAndOptions) {
  EXPECT_INPUT_ERROR(make_builtin_model("mixtrue-10"), "the nearest is \"mixture-D\"");
  EXPECT_INPUT_ERROR(make_builtin_model("banana-3"), "an even integer");
  EXPECT_INPUT_ERROR(make_builtin_model("gauss-1000000000"), "to 100000");
  EXPECT_INPUT_ERROR(make_builtin_model("double-well", {{"bta", 1.0}}), "its only option is \"beta\"");
  EXPECT_INPUT_ERROR(make_builtin_model("double-well", {{"beta", "hot"}}), "positive number");
}

}  // namespace
}  // namespace jaunt
