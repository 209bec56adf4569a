#include "sampler/estimators/periodic_summary.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "core/numbers.hpp"
#include "sampler/fixtures.hpp"

namespace jaunt::testing {
namespace {

Summary sample_degrees(const std::function<double(double)>& log_likelihood) {
  const Summary summary = run_to_completion(make_model({{"angle", "periodic(-180, 180)"}},
                                                       [&](const double* x) { return log_likelihood(x[0]); }),
                                            {})
                              .summary;
  EXPECT_TRUE(summary.converged);
  return summary;
}

double compute_angular_distance(double a, double b) { return std::remainder(a - b, 360); }

TEST(PeriodicSummary, NormalPosteriorHasSameStatisticsAnywhereOnCircle) {
  for (const double center : {20.0, 180.0, -177.0, 166.0}) {
    SCOPED_TRACE(center);
    const Summary summary =
        sample_degrees([=](double x) { return -square(compute_angular_distance(x, center) / 4) / 2; });
    const Estimate& angle = summary.parameters[0];
    EXPECT_LE(std::abs(angle.mean), 180);
    EXPECT_NEAR(compute_angular_distance(angle.mean, center), 0, kMaxZScore * angle.mean_error);
    EXPECT_NEAR(angle.sd, 4, 0.15);
    EXPECT_NEAR(angle.mean_error, 4 / std::sqrt(angle.ess), 0.002);
    EXPECT_EQ(angle.ess, summary.min_ess);
    EXPECT_NEAR(compute_angular_distance(angle.q05, center), -4 * 1.6449, kMaxZScore * angle.q05_error);
    EXPECT_NEAR(angle.q95 - angle.mean, 4 * 1.6449, kMaxZScore * angle.q95_error);
    EXPECT_LT(angle.q50_error, 0.2);
    EXPECT_NEAR(compute_angular_distance(summary.modes[0].mean[0], center), 0, 0.5);
  }
}

TEST(PeriodicSummary, BroadPosteriorIsCenteredOnItsMode) {
  const Estimate angle =
      sample_degrees([](double x) { return -std::abs(compute_angular_distance(x, 15)) / 90; }).parameters[0];
  EXPECT_NEAR(angle.mean, 15, kMaxZScore * angle.mean_error);
  EXPECT_LT(angle.mean_error, 3);
  EXPECT_NEAR(angle.sd, 90 * std::sqrt((2 - 10 * std::exp(-2)) / (1 - std::exp(-2))), 3);
}

TEST(PeriodicSummary, UniformPosteriorKeepsThePriorInterval) {
  const Summary summary = sample_degrees([](double) { return 0.0; });
  const Estimate& angle = summary.parameters[0];
  EXPECT_NEAR(angle.mean, 0, kMaxZScore * angle.mean_error);
  EXPECT_NEAR(angle.q95, 162, kMaxZScore * angle.q95_error);
  ASSERT_EQ(summary.notes.size(), 1);
  EXPECT_TRUE(summary.notes[0].contains("no preferred direction"));
}

TEST(PeriodicSummary, TwoModesAreUnwrappedAcrossTheShorterArc) {
  const Summary summary = sample_degrees([](double x) {
    return compute_log_add_exp(std::log(3) - square(compute_angular_distance(x, 179)) / 2,
                               -square(compute_angular_distance(x, -101)) / 2);
  });
  EXPECT_NEAR(summary.parameters[0].mean, -161, kMaxZScore * summary.parameters[0].mean_error);
  ASSERT_EQ(summary.modes.size(), 2);
  EXPECT_NEAR(summary.modes[0].mean[0], 179, 0.2);
  EXPECT_NEAR(summary.modes[1].mean[0], -101, 0.2);
}

// Checkpoint formats 1 and 2 hold running sums of values that are not unwrapped.
TEST(PeriodicSummary, IgnoresRunningSumsWhoseBranchCutSplitsThePosterior) {
  const std::vector<double> sample{0.02, 0.99, 0.04, 0.97, 0.01};
  const PeriodicSummary periodic(make_prior({"p", "periodic(0, 1)"}), sample, {"p", 0.4, 0.47, 0.01, 2000},
                                 nullptr);
  EXPECT_NEAR(periodic.unwrap_value(0.99), -0.01, 1e-12);
  std::vector<std::string> notes;
  const Estimate estimate = periodic.make_estimate({"p", 0.006, 0.024, 0.001, 600}, notes);
  EXPECT_EQ(estimate.mean, 0.006);
  EXPECT_EQ(estimate.sd, 0.024);
}

}  // namespace
}  // namespace jaunt::testing
