#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "core/numbers.hpp"
#include "core/random.hpp"
#include "model/priors/call_expression.hpp"
#include "model/transforms/parameter_space.hpp"
#include "support/expect_input_error.hpp"

namespace jaunt {
namespace {

/// One point in both spaces.
struct HierarchyPoint {
  HierarchyPoint(const ParameterSpace& space, TransformKind transform, const std::vector<double>& values,
                 bool is_z)
      : z_rows(space.get_dimension(), 1), x_rows(space.get_element_count(), 1) {
    std::vector<double> log_priors(kLanes);
    for (int r = 0; r < std::ssize(values); ++r) (is_z ? z_rows : x_rows)[r][0] = values[r];
    const Parameterization parameterization = space.make_parameterization(transform);
    is_z ? space.to_model_space(parameterization, z_rows, x_rows, log_priors.data())
         : space.to_sampler_space(parameterization, x_rows, z_rows, log_priors.data());
    for (int r = 0; r < z_rows.get_row_count(); ++r) z.push_back(z_rows[r][0]);
    for (int r = 0; r < x_rows.get_row_count(); ++r) x.push_back(x_rows[r][0]);
    log_prior = log_priors[0];
  }

  PaddedMatrix<double> z_rows, x_rows;
  std::vector<double> z, x;
  double log_prior;
};

const Parameter kParentM{"m", "normal(0.5, 1)"}, kParentS{"s", "log_normal(0.3, 0.4)"};

/// Each depends on m and s.
const std::vector<Parameter> kDependentParameters = {
    {"p", "normal(m, s)"},
    {"p", "normal(2 * m - 1 / s, sqrt(s) * exp(-m / 3))"},
    {"p", "log_normal(m + log(s), s / 2)"},
    {"p", "half_normal(s)"},
    {"p", "cauchy(m, s)"},
    {"p", "half_cauchy(s)"},
    {"p", "student_t(4, m, s)"},
    {"p", "student_t(3 * s, m, s)"},
    {"p", "exponential(s)"},
    {"p", "gamma(3, s)"},
    {"p", "gamma(s, exp(m))"},
    {"p", "inverse_gamma(2 * s, s)"},
    {"p", "rayleigh(s)"},
    {"p", "beta(s, 2 + s)"},
    {"p", "uniform(m, m + s)"},
    {"p", "uniform(0, s)"},
    {"p", "log_uniform(s, 9 * s)"},
    {.name = "p", .prior = "normal(0, s)", .upper = 0},
    {.name = "p", .prior = "normal(m, s)", .lower = 0},
    {.name = "p", .prior = "normal(m, s)", .lower = -1, .upper = 0.2},
    {.name = "p", .prior = "normal(m, s)", .lower = 70},
    {.name = "p", .prior = "log_normal(m, s)", .upper = 2},
    {.name = "p", .prior = "half_cauchy(s)", .upper = 3},
    {.name = "p", .prior = "student_t(3 * s, m, s)", .lower = 0},
    {.name = "p", .prior = "gamma(s, s)", .lower = 0.5, .upper = 4},
    {.name = "p", .prior = "rayleigh(s)", .lower = 1},
    {.name = "p", .prior = "inverse_gamma(s, 1)", .upper = 2},
    {.name = "p", .prior = "beta(s, 3)", .upper = 0.6},
};

// With fixed parents, the prior has constant arguments and is computed by independent code.
TEST(HierarchicalPrior, DensityEqualsThatOfTheSameConstants) {
  const std::vector<Parameter> parents = {kParentM, kParentS};
  const double parent_log_prior =
      HierarchyPoint(ParameterSpace(parents, {}), TransformKind::identity, {0.2, 1.3}, false).log_prior;
  for (const Parameter& parameter : kDependentParameters) {
    SCOPED_TRACE(parameter.prior);
    const ParameterSpace space({parameter, kParentM, kParentS}, {}),
        constant_space(
            {parameter, {.name = "m", .prior = "", .fixed = 0.2}, {.name = "s", .prior = "", .fixed = 1.3}},
            {});
    for (const double score : {-2.0, 0.1, 1.5}) {
      const HierarchyPoint expected(constant_space, TransformKind::normal_score, {score}, true);
      EXPECT_NEAR(
          HierarchyPoint(space, TransformKind::identity, expected.x, false).log_prior - parent_log_prior,
          HierarchyPoint(constant_space, TransformKind::identity, expected.x, false).log_prior, 1e-8);
    }
  }
}

TEST(HierarchicalPrior, NormalScoreIsInvertibleAndIntegratesToOne) {
  constexpr double kStep = 0.02;
  for (const Parameter& parameter : kDependentParameters) {
    SCOPED_TRACE(parameter.prior);
    const ParameterSpace space({parameter, kParentM, kParentS}, {});
    double mass = 0;
    for (int i = -700; i < 700; ++i)
      mass += kStep *
              std::exp(HierarchyPoint(space, TransformKind::normal_score, {i * kStep, 0, 0}, true).log_prior +
                       kLogTwoPi);
    EXPECT_NEAR(mass, 1, 1e-4);
    for (const double score : {-3.0, 0.0, 2.0}) {
      const HierarchyPoint point(space, TransformKind::normal_score, {score, 0.7, -1}, true),
          inverse(space, TransformKind::normal_score, point.x, false);
      EXPECT_NEAR(inverse.z[0], score, 1e-6);
      EXPECT_NEAR(inverse.log_prior, point.log_prior, 1e-5);
    }
  }
}

TEST(HierarchicalPrior, GradientsMatchFiniteDifferences) {
  std::vector<std::vector<Parameter>> models = {
      {{"leaf", "normal(p + m, v[1])", 3},
       {"p", "cauchy(m, s * v)", 3},
       kParentM,
       {"v", "gamma(s, 2)", 3},
       kParentS},
      {kParentM,
       kParentS,
       {.name = "p", .prior = "student_t(3 * s, m, s)", .size = 3, .ordered = true},
       {"q", "normal(p[2], 1)"}},
      {{"w", "dirichlet(2)", 3}, {"p", "exponential(w)", 3}}};
  for (const Parameter& parameter : kDependentParameters) models.push_back({parameter, kParentM, kParentS});
  for (const std::vector<Parameter>& parameters : models) {
    const ParameterSpace space(parameters, {});
    RandomStream random(RandomKey(3));
    std::vector<double> scores(space.get_dimension()), slopes(space.get_element_count()),
        gradient(scores.size());
    for (auto* values : {&scores, &slopes})
      std::ranges::generate(*values, [&] { return 0.8 * random.draw_normal(); });
    const std::vector<double> x = HierarchyPoint(space, TransformKind::normal_score, scores, true).x;
    for (const TransformKind transform : {TransformKind::normal_score, TransformKind::identity}) {
      SCOPED_TRACE(parameters.front().prior + " with transform " +
                   std::to_string(static_cast<int>(transform)));
      const std::vector<double> z = HierarchyPoint(space, transform, x, false).z;
      const auto compute_log_density = [&](std::size_t r, double offset) {
        std::vector<double> moved = z;
        moved[r] += offset;
        const HierarchyPoint point(space, transform, moved, true);
        return std::inner_product(slopes.begin(), slopes.end(), point.x.begin(), point.log_prior);
      };
      space.pull_back_gradient(space.make_parameterization(transform), z, slopes, gradient);
      for (std::size_t r = 0; r < z.size(); ++r) {
        const double expected = (compute_log_density(r, 1e-6) - compute_log_density(r, -1e-6)) / 2e-6;
        EXPECT_NEAR(gradient[r], expected, 1e-4 * (1 + std::abs(expected))) << "coordinate " << r;
      }
    }
  }
}

TEST(HierarchicalPrior, NormalIsNonCentered) {
  const ParameterSpace space({{"theta", "normal(m, s)", 2}, kParentM, kParentS}, {});
  const HierarchyPoint point(space, TransformKind::normal_score, {1, -2, 1, 0}, true);
  EXPECT_DOUBLE_EQ(point.x[0], 1.5 + std::exp(0.3));
  EXPECT_DOUBLE_EQ(point.x[1], 1.5 - 2 * std::exp(0.3));
  EXPECT_DOUBLE_EQ(point.log_prior, -3 - 2 * kLogTwoPi);
}

TEST(HierarchicalPrior, LongChainInReverseOrder) {
  constexpr int kLength = 5000;
  std::vector<Parameter> parameters;
  for (int i = kLength - 1; i >= 0; --i)
    parameters.push_back(
        {"x" + std::to_string(i), i == 0 ? "normal(0, 1)" : "normal(x" + std::to_string(i - 1) + ", 1)"});
  const ParameterSpace space(parameters, {});
  EXPECT_EQ(HierarchyPoint(space, TransformKind::normal_score, std::vector(kLength, 1.0), true).x[0],
            kLength);
}

TEST(HierarchicalPrior, InvalidDefinitionsAreInputErrors) {
  const std::vector<std::pair<Parameter, std::string>> cases = {
      {{"p", "normal(m, ss)"}, "\"ss\" is an unknown name; the nearest is \"s\""},
      {{"p", "normal(p, 1)"}, "cycle: p -> p"},
      {{"p", "normal(v, 1)"}, "\"v\" has size 2, but this parameter has size 1"},
      {{"p", "normal(v[2], 1)"}, "index 2 is out of range"},
      {{"p", "normal(m[0], 1)"}, "is a scalar"},
      {{.name = "p", .prior = "normal(v, 1)", .size = 2, .ordered = true}, "is ordered"},
      {{"p", "normal(0, m)"}, "is undefined at m = -"},
      {{"p", "uniform(m, s)"}, "is undefined at m = "},
      {{"p", "normal(m, -1)"}, "sd must be positive"},
      {{"p", "normal(sin(m), 1)"}, "unknown function \"sin\""},
      {{"p", "dirichlet(s)", 3}, "must be constants"},
      {{.name = "p", .prior = "uniform(0, s)", .upper = 1}, "conflicts with lower and upper"}};
  for (const auto& [parameter, message] : cases)
    EXPECT_INPUT_ERROR(ParameterSpace({kParentM, kParentS, {"v", "normal(0, 1)", 2}, parameter}, {}),
                       message);
  EXPECT_INPUT_ERROR(
      ParameterSpace({{"a", "normal(b, 1)"}, {"b", "normal(c, 1)"}, {"c", "normal(b, 1)"}}, {}),
      "cycle: b -> c -> b");
}

TEST(HierarchicalPrior, FingerprintTextIgnoresSpelling) {
  EXPECT_EQ(format_call_expression(parse_call_expression("Normal( \u03bc + v[1] , 4 / 2 )")),
            "normal(\u03bc+v[1], 2)");
}

}  // namespace
}  // namespace jaunt
