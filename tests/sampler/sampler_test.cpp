#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "core/byte_archive.hpp"
#include "core/numbers.hpp"
#include "sampler/fixtures.hpp"

namespace jaunt::testing {
namespace {

Model make_rosenbrock_model() {
  return make_model(make_uniform_parameters(4, 30), [](const double* x) {
    return -(square(x[0]) + square((x[1] - square(x[0])) / 0.3) + square(x[2]) +
             square((x[3] - square(x[2])) / 0.3)) /
           2;
  });
}

TEST(Sampler, EstimatesBimodalPosteriorWithinStandardErrors) {
  const Summary summary = run_to_completion(TwoGaussianMixture{30}.make_model(), {}).summary;
  EXPECT_TRUE(summary.converged);
  EXPECT_GE(summary.min_ess, 10000);
  ASSERT_EQ(summary.modes.size(), 2);
  EXPECT_NEAR(summary.modes[0].weight, 0.9, kMaxZScore * summary.modes[0].weight_error);
  EXPECT_NEAR(summary.modes[1].mean[0], 15, 0.1);
  EXPECT_NEAR(summary.parameters[0].mean, -12, kMaxZScore * summary.parameters[0].mean_error);
  EXPECT_NEAR(summary.parameters[1].q50, 0, kMaxZScore * summary.parameters[1].q50_error);
  EXPECT_NEAR(*summary.log_evidence, -2 * std::log(100), kMaxZScore * *summary.log_evidence_error);
}

TEST(Sampler, RespectsStoredDrawLimit) {
  for (const std::int64_t max_draw_count : {100, 700, 3000}) {
    const Result result =
        run_to_completion(TwoGaussianMixture{30}.make_model(), {.stored_draws = max_draw_count});
    EXPECT_LE(result.draws.walker_count * result.draws.draws_per_walker, max_draw_count);
    EXPECT_GE(result.draws.walker_count * result.draws.draws_per_walker, max_draw_count / 3);
    EXPECT_LT(result.summary.draws_ess, 1.3 * max_draw_count);
  }
}

TEST(Sampler, ThinsDrawsWhenResumedWithLowerLimit) {
  Sampler original(TwoGaussianMixture{30}.make_model(), {.sweeps = 20}, Communicator::get_self());
  while (!original.is_finished()) original.step();
  std::string bytes;
  ByteArchive output_archive(&bytes);
  original.serialize(output_archive);
  Sampler resumed(TwoGaussianMixture{30}.make_model(), {.sweeps = 40, .stored_draws = 3000},
                  Communicator::get_self());
  ByteArchive input_archive(bytes);
  resumed.serialize(input_archive);
  while (!resumed.is_finished()) resumed.step();
  const Draws draws = resumed.get_result().draws;
  EXPECT_EQ(draws.walker_count * draws.draws_per_walker, 512 * 5);
}

TEST(Sampler, ReportsExhaustedBudgetInEveryPhase) {
  for (const std::int64_t max_evaluation_count : {10, 2000, 6000, 12000, 20000}) {
    const Summary summary =
        run_to_completion(make_rosenbrock_model(), {.max_evaluations = max_evaluation_count}).summary;
    EXPECT_FALSE(summary.converged) << max_evaluation_count;
    EXPECT_NE(summary.problems.back().find("max_evaluations"), std::string::npos);
  }
}

TEST(Sampler, DoesNotConvergeWithUnidentifiedFlatPriorParameter) {
  const Points start{{0, 0}};
  const Model model = make_model(
      {{.name = "x", .prior = "flat", .size = 2}}, [](const double* x) { return -square(x[0]) / 2; }, start);
  EXPECT_FALSE(run_to_completion(model, {.max_evaluations = 1000000, .start = start}).summary.converged);
}

TEST(Sampler, ReportsImproperPosteriorAtBound) {
  const Model model =
      make_model({{.name = "x", .prior = "uniform(0, 1)"}}, [](const double* x) { return -std::log(x[0]); });
  const Summary summary = run_to_completion(model, {}).summary;
  ASSERT_FALSE(summary.converged);
  EXPECT_NE(summary.problems.front().find("x concentrates"), std::string::npos);
}

TEST(Sampler, DoesNotConvergeWithTooFewSweeps) {
  EXPECT_FALSE(
      run_to_completion(TwoGaussianMixture{30}.make_model(), {.walkers = 2, .sweeps = 3}).summary.converged);
}

TEST(Sampler, FindsDiscontinuousModeFromLastStartPoint) {
  const auto is_in_narrow_mode = [](const double* x) {
    return std::abs(x[0] - 0.3) < 1e-3 && std::abs(x[1] - 0.3) < 1e-3;
  };
  Points start;
  for (int i = 0; i < 600; ++i) start.push_back({-0.5 + 1e-4 * i, -0.5});
  start.push_back({0.3, 0.3});
  const Summary summary =
      run_to_completion(make_model(make_uniform_parameters(2, 1),
                                   [&](const double* x) { return is_in_narrow_mode(x) ? 15.0 : 0.0; }),
                        {.start = start})
          .summary;
  EXPECT_TRUE(summary.converged);
  EXPECT_NEAR(*summary.log_evidence, std::log1p(1e-6 * std::expm1(15)),
              kMaxZScore * *summary.log_evidence_error);
}

TEST(Sampler, ReportsCircularMeanForModeAtPeriodBoundary) {
  const Model model = make_model({{.name = "angle", .prior = "periodic(0, 360)"}}, [](const double* x) {
    return 20 * std::cos(x[0] * std::numbers::pi / 180);
  });
  EXPECT_NEAR(std::remainder(run_to_completion(model, {}).summary.modes[0].mean[0], 360), 0, 1);
}

TEST(Sampler, WarnsAboutHeavyTailedMoments) {
  const Summary summary =
      run_to_completion(
          make_model({{.name = "x", .prior = "cauchy(0, 1)"}}, [](const double*) { return 0.0; }), {})
          .summary;
  ASSERT_EQ(summary.notes.size(), 1);
  EXPECT_NEAR(summary.parameters[0].q95, 6.314, kMaxZScore * summary.parameters[0].q95_error);
}

TEST(SamplerMpi, ResultIsIndependentOfRankCountAndResumes) {
  for (const std::int64_t walker_count : {2, 511, 5001}) {
    const Settings settings{.walkers = walker_count, .sweeps = walker_count == 2 ? 200 : 9};
    const Model model = walker_count == 511 ? make_rosenbrock_model() : TwoGaussianMixture{30}.make_model();
    EXPECT_EQ(format_summary_after_resuming(model, settings, Communicator::get_world(), 3),
              format_summary_exactly(run_to_completion(model, settings).summary))
        << walker_count;
  }
}

}  // namespace
}  // namespace jaunt::testing
