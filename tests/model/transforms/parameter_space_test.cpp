#include "model/transforms/parameter_space.hpp"

#include <numbers>

#include "core/numbers.hpp"
#include "core/random.hpp"
#include "support/expect_input_error.hpp"

namespace jaunt {
namespace {

struct PriorCase {
  Parameter parameter;
  double expected_mean = NAN;  ///< Of the first element; NaN if unknown.
};

const std::vector<PriorCase> kScalarPriorCases = {
    {{"p", "uniform(-2, 5)"}, 1.5},
    {{"p", "log_uniform(1e-3, 10)"}, 9.999 / std::log(1e4)},
    {{"p", "periodic(0, 2 * pi)"}, std::numbers::pi},
    {{"p", "normal(2450000, 1e-3)"}, 2450000},
    {{"p", "log_normal(log(2), 0.5)"}, 2 * std::exp(0.125)},
    {{"p", "half_normal(3)"}, 3 * std::sqrt(2 / std::numbers::pi)},
    {{"p", "cauchy(1, 2)"}},
    {{"p", "half_cauchy(5)"}},
    {{"p", "student_t(5, -3, 2)"}, -3},
    {{"p", "exponential(4)"}, 0.25},
    {{"p", "gamma(0.3, 2)"}, 0.15},
    {{"p", "gamma(1e5, 10)"}, 1e4},
    {{"p", "inverse_gamma(3, 20)"}, 10},
    {{"p", "beta(0.7, 4)"}, 0.7 / 4.7},
    {{"p", "rayleigh(10)"}, 10 * std::sqrt(std::numbers::pi / 2)},
    {{.name = "p", .prior = "uniform(0, 10)", .upper = 4}, 2},
    {{.name = "p", .prior = "exponential(1)", .lower = 30}, 31},
    {{.name = "p", .prior = "normal(0, 1)", .lower = 40}, 40.0249688},
    {{.name = "p", .prior = "normal(0, 1)", .upper = 0}, -std::sqrt(2 / std::numbers::pi)},
    {{.name = "p", .prior = "normal(3, 1)", .lower = -1e30, .upper = 1e30}, 3},
    {{.name = "p", .prior = "cauchy(0, 1)", .lower = 0, .upper = 1}, std::log(2) * 2 / std::numbers::pi},
    {{.name = "p", .prior = "log_normal(0, 1)", .lower = 0.5, .upper = 7}},
    {{.name = "p", .prior = "inverse_gamma(2, 1)", .upper = 0.3}},
};

const std::vector<PriorCase> kVectorPriorCases = {
    {{.name = "p", .prior = "uniform(0, 1)", .size = 4, .ordered = true}, 0.2},
    {{.name = "p", .prior = "normal(0, 1)", .size = 2, .ordered = true}, -std::numbers::inv_sqrtpi},
    {{.name = "p", .prior = "exponential(1)", .size = 12, .ordered = true}, 1.0 / 12},
    {{"p", "dirichlet(1)", 3}, 1.0 / 3},
    {{"p", "dirichlet(4)", 8}, 0.125},
};

/// Points in sampler space (z) and model space (x), with their log prior densities.
struct TransformedPoints {
  TransformedPoints(const ParameterSpace& space, std::size_t point_count)
      : z(space.get_dimension(), point_count),
        x(space.get_element_count(), point_count),
        log_prior(pad_to_lanes(point_count)) {}

  static TransformedPoints draw_points(const ParameterSpace& space, std::size_t point_count, double sd = 1) {
    TransformedPoints points(space, point_count);
    RandomStream random(RandomKey(7));
    for (int r = 0; r < points.z.get_row_count(); ++r)
      std::generate_n(points.z[r], point_count, [&] { return sd * random.draw_normal(); });
    points.map_to_model_space(space, space.make_parameterization(TransformKind::normal_score));
    return points;
  }
  void map_to_model_space(const ParameterSpace& space, const Parameterization& parameterization) {
    space.to_model_space(parameterization, z, x, log_prior.data());
  }

  PaddedMatrix<double> z, x;
  std::vector<double> log_prior;
};

/// Calls check_transform(space, parameterization) for every prior, including flat ones, with each allowed
/// transform.
template <class Check>
void for_each_transform(const Check& check_transform) {
  std::vector<ParameterSpace> spaces;
  for (const auto* cases : {&kScalarPriorCases, &kVectorPriorCases}) {
    for (const PriorCase& test_case : *cases)
      spaces.emplace_back(std::vector<Parameter>{{.name = "f", .prior = "", .fixed = 2}, test_case.parameter},
                          Points{});
  }
  spaces.emplace_back(std::vector<Parameter>{{"p", "flat"}}, Points{{3}});
  spaces.emplace_back(std::vector<Parameter>{{.name = "p", .prior = "flat", .lower = 0}}, Points{{3}});
  spaces.emplace_back(
      std::vector<Parameter>{{.name = "p", .prior = "flat", .size = 2, .upper = 9, .ordered = true}},
      Points{{3, 4}});
  for (const ParameterSpace& space : spaces) {
    for (const TransformKind transform : space.get_blocks()[0].allowed_transforms) {
      SCOPED_TRACE(space.get_parameters().back().prior + " with transform " +
                   std::to_string(static_cast<int>(transform)));
      Parameterization parameterization = space.make_parameterization(transform);
      parameterization.branch_cuts[0] += 0.3 * space.get_blocks()[0].period;
      check_transform(space, parameterization);
    }
  }
}

TEST(ParameterSpace, ScalarPriorsIntegrateToOneAndAreApproximatelyNormal) {
  constexpr std::size_t kPointCount = 4000;
  constexpr double kStep = 20.0 / kPointCount;
  for (const auto& [parameter, expected_mean] : kScalarPriorCases) {
    SCOPED_TRACE(parameter.prior);
    const ParameterSpace space({parameter}, {});
    TransformedPoints grid(space, kPointCount);
    for (std::size_t i = 0; i < kPointCount; ++i) grid.z[0][i] = -10 + (i + 0.5) * kStep;
    grid.map_to_model_space(space, space.make_parameterization(TransformKind::normal_score));
    double mass = 0, moment = 0;
    for (std::size_t i = 0; i < kPointCount; ++i) {
      const double z = grid.z[0][i], weight = std::exp(grid.log_prior[i]) * kStep;
      mass += weight;
      moment += weight * grid.x[0][i];
      if (std::abs(z) < 4) {
        ASSERT_NEAR(grid.log_prior[i], -(z * z + kLogTwoPi) / 2, 0.06) << z;
      }
    }
    EXPECT_NEAR(mass, 1, 1e-7);
    if (!std::isnan(expected_mean)) {
      EXPECT_NEAR(moment / mass, expected_mean, 1e-6 * std::abs(expected_mean));
    }
  }
}

// Ten checks at five standard errors give a false-alarm rate of 1e-5. Omitting the n! factor of an ordered
// prior would cause an error of 100 or more standard errors.
TEST(ParameterSpace, VectorPriorsIntegrateToOne) {
  constexpr std::size_t kPointCount = 100000;
  for (const auto& [parameter, expected_mean] : kVectorPriorCases) {
    SCOPED_TRACE(parameter.prior);
    const TransformedPoints points =
        TransformedPoints::draw_points(ParameterSpace({parameter}, {}), kPointCount);
    double weight_error_sum = 0, weight_error_squares = 0, deviation_sum = 0, deviation_squares = 0;
    for (std::size_t i = 0; i < kPointCount; ++i) {
      double log_weight = points.log_prior[i];
      for (int r = 0; r < points.z.get_row_count(); ++r)
        log_weight += (square(points.z[r][i]) + kLogTwoPi) / 2;
      const double weight = std::exp(log_weight),
                   weighted_deviation = weight * (points.x[0][i] - expected_mean);
      weight_error_sum += weight - 1;
      weight_error_squares += square(weight - 1);
      deviation_sum += weighted_deviation;
      deviation_squares += square(weighted_deviation);
    }
    EXPECT_NEAR(weight_error_sum, 0, 5 * std::sqrt(weight_error_squares));
    EXPECT_NEAR(deviation_sum, 0, 5 * std::sqrt(deviation_squares));
    EXPECT_LT(weight_error_squares / kPointCount, 1) << "the prior of z is not approximately standard normal";
  }
}

TEST(ParameterSpace, EveryTransformRoundTripsWithCorrectJacobian) {
  for_each_transform([](const ParameterSpace& space, const Parameterization& parameterization) {
    const TransformedPoints original = TransformedPoints::draw_points(space, 37);
    TransformedPoints transformed = original, round_trip = original, identity_points = original;
    space.to_sampler_space(parameterization, original.x, transformed.z, transformed.log_prior.data());
    space.to_sampler_space(space.make_parameterization(TransformKind::identity), original.x,
                           identity_points.z, identity_points.log_prior.data());
    round_trip.z = transformed.z;
    round_trip.map_to_model_space(space, parameterization);
    for (std::size_t i = 0; i < 37; ++i) {
      ASSERT_NEAR(round_trip.log_prior[i], transformed.log_prior[i], 1e-9);
      for (int r = 0; r < space.get_element_count(); ++r)
        ASSERT_NEAR(round_trip.x[r][i], original.x[r][i], 1e-11 * (1e-2 + std::abs(original.x[r][i])));
    }
    if (space.get_dimension() > 1 || std::abs(original.x[space.get_element_count() - 1][0]) > 1e6) return;
    TransformedPoints perturbed(space, 2);
    perturbed.z[0][0] = transformed.z[0][0] - 1e-6;
    perturbed.z[0][1] = transformed.z[0][0] + 1e-6;
    perturbed.map_to_model_space(space, parameterization);
    const double* x = perturbed.x[space.get_element_count() - 1];
    EXPECT_NEAR(transformed.log_prior[0] - identity_points.log_prior[0], std::log((x[1] - x[0]) / 2e-6),
                1e-5);
  });
}

TEST(ParameterSpace, PullBackGradientMatchesFiniteDifferences) {
  for_each_transform([](const ParameterSpace& space, const Parameterization& parameterization) {
    TransformedPoints points = TransformedPoints::draw_points(space, 3);
    if (std::abs(points.x[space.get_element_count() - 1][0]) > 1e6)
      return;  // Finite differences lose all precision at this magnitude.
    space.to_sampler_space(parameterization, points.x, points.z, points.log_prior.data());
    std::vector<double> z(space.get_dimension()), gradient_z(z), gradient_x(space.get_element_count());
    for (std::size_t r = 0; r < gradient_x.size(); ++r) gradient_x[r] = std::sin(1.0 + r);
    for (int r = 0; r < space.get_dimension(); ++r) z[r] = points.z[r][2];
    space.pull_back_gradient(parameterization, z, gradient_x, gradient_z);
    for (int perturbed_index = 0; perturbed_index < space.get_dimension(); ++perturbed_index) {
      for (int r = 0; r < space.get_dimension(); ++r) {
        for (const int i : {0, 1}) points.z[r][i] = z[r] + (r == perturbed_index ? (2 * i - 1) * 1e-6 : 0);
      }
      points.map_to_model_space(space, parameterization);
      double difference = points.log_prior[1] - points.log_prior[0];
      for (int r = 0; r < space.get_element_count(); ++r)
        difference += gradient_x[r] * (points.x[r][1] - points.x[r][0]);
      EXPECT_NEAR(gradient_z[perturbed_index], difference / 2e-6,
                  1e-3 * (1 + std::abs(gradient_z[perturbed_index])));
    }
  });
}

TEST(ParameterSpace, ColumnsAreIndependentAndNonFiniteOnesAreOutsideSupport) {
  for_each_transform([](const ParameterSpace& space, const Parameterization& parameterization) {
    TransformedPoints valid_points = TransformedPoints::draw_points(space, 21);
    space.to_sampler_space(parameterization, valid_points.x, valid_points.z, valid_points.log_prior.data());
    valid_points.map_to_model_space(space, parameterization);
    for (const double non_finite : {double{NAN}, kInfinity, -kInfinity}) {
      TransformedPoints mixed_points(space, 3);
      mixed_points.z.fill(non_finite);
      copy_column(valid_points.z.get_view(), 20, mixed_points.z.get_view(), 1);
      mixed_points.map_to_model_space(space, parameterization);
      EXPECT_EQ(mixed_points.log_prior[0], -kInfinity);
      EXPECT_EQ(mixed_points.log_prior[1], valid_points.log_prior[20]);
      for (int r = 0; r < space.get_element_count(); ++r)
        EXPECT_EQ(mixed_points.x[r][1], valid_points.x[r][20]);
    }
  });
}

TEST(ParameterSpace, PointsInSupportAreStrictlyInsideBounds) {
  const ParameterSpace space({{"u", "uniform(1, 2)"}, {"b", "beta(0.2, 0.2)"}, {"d", "dirichlet(0.05)", 2}},
                             {});
  const TransformedPoints points = TransformedPoints::draw_points(space, 5000, 6);
  int in_support_count = 0;
  for (std::size_t i = 0; i < 5000; ++i) {
    if (points.log_prior[i] == -kInfinity) continue;
    ++in_support_count;
    for (int r = 0; r < 4; ++r) ASSERT_TRUE(points.x[r][i] > (r == 0) && points.x[r][i] < 1 + (r == 0));
  }
  EXPECT_THAT(in_support_count, testing::AllOf(testing::Gt(1000), testing::Lt(5000)));
}

TEST(ParameterSpace, UniformPriorPreservesPrecisionInBothTails) {
  const ParameterSpace space({{"up", "uniform(0, 1)"}, {"down", "uniform(-1, 0)"}}, {});
  TransformedPoints points(space, 148);
  for (int i = 0; i < 148; ++i) points.z[0][i] = -(points.z[1][i] = 0.25 * i);
  points.map_to_model_space(space, space.make_parameterization(TransformKind::normal_score));
  for (int i = 0; i < 148; ++i) {
    const auto tail = static_cast<double>(std::erfc(0.25L * i / std::numbers::sqrt2_v<long double>) / 2);
    ASSERT_NEAR(points.x[0][i] / tail, 1, 2e-14) << i;
    ASSERT_NEAR(points.x[1][i] / tail, -1, 2e-14) << i;
  }
}

TEST(ParameterSpace, TabulatedPriorRoundTripsInExtremeTails) {
  const ParameterSpace space({{"p", "half_normal(1)"}, {"q", "gamma(0.001, 0.001)"}}, {});
  TransformedPoints points(space, 1);
  points.x[0][0] = 1e4;
  points.x[1][0] = 1e-9;
  space.to_sampler_space(space.make_parameterization(TransformKind::normal_score), points.x, points.z,
                         points.log_prior.data());
  points.map_to_model_space(space, space.make_parameterization(TransformKind::normal_score));
  EXPECT_NEAR(points.x[0][0], 1e4, 1e-9);
  EXPECT_NEAR(points.x[1][0], 1e-9, 1e-21);
  EXPECT_NEAR(points.log_prior[0], -5e7, 100);
}

const std::vector<Parameter> kUnresolvedPriors = {{"p", "gamma(0.002, 5)"},
                                                  {"p", "gamma(1e-6, 1e-6)"},
                                                  {"p", "inverse_gamma(0.004, 0.01)"},
                                                  {"p", "beta(0.05, 0.2)"},
                                                  {"p", "beta(0.002, 0.003)"},
                                                  {"p", "log_normal(10, 600)"},
                                                  {"p", "student_t(0.01, 2, 3)"},
                                                  {.name = "p", .prior = "gamma(0.005, 1)", .upper = 0.1},
                                                  {"p", "dirichlet(0.003)", 2}};

TEST(ParameterSpace, PriorsWithUnresolvedTailsIntegrateToOne) {
  constexpr std::size_t kPointCount = 60000;
  constexpr double kStep = 60.0 / kPointCount;
  for (const Parameter& parameter : kUnresolvedPriors) {
    const ParameterSpace space({parameter}, {});
    TransformedPoints grid(space, kPointCount);
    for (std::size_t i = 0; i < kPointCount; ++i) grid.z[0][i] = -30 + (i + 0.5) * kStep;
    grid.map_to_model_space(space, space.make_parameterization(TransformKind::normal_score));
    double mass = 0;
    for (std::size_t i = 0; i < kPointCount; ++i) mass += std::exp(grid.log_prior[i]) * kStep;
    // The density of z has a small discontinuity at the edge of a tail, which limits the midpoint rule.
    EXPECT_NEAR(mass, 1, 3e-4) << parameter.prior;
  }
}

TEST(ParameterSpace, CompressedTailsRoundTripWithTheDensityOfX) {
  for (const Parameter& parameter : kUnresolvedPriors) {
    SCOPED_TRACE(parameter.prior);
    const ParameterSpace space({parameter}, {});
    const Parameterization normal_score = space.make_parameterization(TransformKind::normal_score);
    TransformedPoints points(space, 2);
    points.z[0][0] = -2.7001;
    points.z[0][1] = -2.6999;
    points.map_to_model_space(space, normal_score);
    TransformedPoints round_trip = points, identity_points = points;
    space.to_sampler_space(normal_score, points.x, round_trip.z, round_trip.log_prior.data());
    EXPECT_NEAR(round_trip.z[0][0], points.z[0][0], 1e-9);
    space.to_sampler_space(space.make_parameterization(TransformKind::identity), points.x, identity_points.z,
                           identity_points.log_prior.data());
    if (parameter.size) continue;  // The identity transform cannot resolve a Dirichlet vector's last element.
    EXPECT_NEAR(points.log_prior[0] - identity_points.log_prior[0],
                std::log((points.x[0][1] - points.x[0][0]) / 2e-4), 0.2);
  }
}

TEST(ParameterSpace, RejectsInvalidParametersAndStartPoints) {
  const std::vector<std::pair<Parameter, std::string>> cases = {
      {{"p", "nromal(0, 1)"}, "the nearest is \"normal\""},
      {{"p", "normal(0)"}, "expected normal(mean, sd)"},
      {{"p", "normal(0, -1)"}, "sd must be positive"},
      {{"p", "normal(0, 1"}, "expected a comma or a closing parenthesis"},
      {{"p", "normal(0, 1) x"}, "expected the end"},
      {{"p", "normal(a, 1)"}, "expected a number"},
      {{"p", "uniform(0, inf)"}, "argument 2 is not a finite number"},
      {{"p", "uniform(1, 1)"}, "a must be less than b"},
      {{"p", "uniform(-1e308, 1e308)"}, "overflows a double"},
      {{"p", "log_uniform(0, 1)"}, "a must be positive"},
      {{"p", "gamma(1e12, 1)"}, "at most 1e9"},
      {{"p", "gamma(1e-30, 1)"}, "within rounding"},
      {{"p", std::string(1000, '(')}, "longer than 200"},
      {{"p", ""}, "prior or fixed is required"},
      {{"", "flat"}, "name must have"},
      {{"p", "flat"}, "requires start"},
      {{"p", "dirichlet(1)"}, "size of at least 2"},
      {{"p", "normal(0, 1)", 100001}, "size must be from 1 to 100000"},
      {{"p", "normal(0, 1)", {}, 1.0}, "either prior or fixed"},
      {{"p", "", {}, 1.0}, "nothing to sample"},
      {{.name = "p", .prior = "", .fixed = 1, .lower = 0}, "fixed conflicts"},
      {{.name = "p", .prior = "periodic(0, 1)", .lower = 0}, "conflicts with lower"},
      {{.name = "p", .prior = "normal(0, 1)", .ordered = true}, "ordered requires size"},
      {{.name = "p", .prior = "normal(0, 1)", .lower = 1, .upper = 0}, "lower must be less than upper"},
      {{.name = "p", .prior = "beta(1, 1)", .lower = 1}, "no support between"},
      {{.name = "p", .prior = "normal(0, 1)", .lower = 1000}, "too small to normalize"},
  };
  for (const auto& test_case : cases)
    EXPECT_INPUT_ERROR(ParameterSpace({test_case.first}, {}), test_case.second);
  const Parameter ordered{.name = "p", .prior = "uniform(0, 1)", .size = 2, .ordered = true};
  EXPECT_INPUT_ERROR(ParameterSpace({ordered, {"p[1]", "normal(0, 1)"}}, {}), "\"p[1]\" is defined twice");
  EXPECT_INPUT_ERROR(ParameterSpace({ordered}, {{0.1, 0.2}, {0.1, 1}}),
                     "start point 2: p[1] = 1 is not strictly between");
  EXPECT_INPUT_ERROR(ParameterSpace({ordered}, {{0.2, 0.1}}), "the parameter is ordered");
  EXPECT_INPUT_ERROR(ParameterSpace({ordered}, {{0.2}}), "the point has 1 values");
  EXPECT_INPUT_ERROR(ParameterSpace({{"p", "dirichlet(1)", 2}}, {{0.2, 0.1}}), "sum to 0.3");
}

}  // namespace
}  // namespace jaunt
