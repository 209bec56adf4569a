// Priors with mass nearer to a bound than a double resolves, or beyond the largest double.
#include <gtest/gtest.h>

#include <cmath>

#include "core/numbers.hpp"
#include "sampler/fixtures.hpp"

namespace jaunt::testing {
namespace {

Summary expect_log_evidence(const Parameter& parameter, const LogLikelihood& log_likelihood,
                            double expected) {
  SCOPED_TRACE(parameter.prior);
  const Summary summary = run_to_completion(make_model({parameter}, log_likelihood), {}).summary;
  EXPECT_TRUE(summary.converged) << summary.problems.front();
  EXPECT_NEAR(summary.log_evidence.value_or(kInfinity), expected,
              kMaxZScore * summary.log_evidence_error.value_or(0));
  return summary;
}

void expect_mean(const Summary& summary, double expected) {
  EXPECT_NEAR(summary.parameters[0].mean, expected, kMaxZScore * summary.parameters[0].mean_error);
}

double compute_log_beta(double a, double b) { return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b); }

TEST(UnresolvedPrior, GammaKeepsMassBelowSmallestDouble) {
  const Summary summary = expect_log_evidence(
      {"rate", "gamma(0.002, 0.5)"}, [](const double* x) { return -7 * x[0]; }, 0.002 * std::log(0.5 / 7.5));
  expect_mean(summary, 0.002 / 7.5);
  EXPECT_EQ(summary.impossible_prior_share, 0);
}

TEST(UnresolvedPrior, GammaGivesConjugatePosteriorOutsideItsTail) {
  const double shape = 1e-4;
  expect_mean(expect_log_evidence(
                  {"rate", "gamma(1e-4, 1)"}, [](const double* x) { return 12 * std::log(x[0]) - 3 * x[0]; },
                  std::lgamma(shape + 12) - std::lgamma(shape) - (shape + 12) * std::log(4)),
              (shape + 12) / 4);
}

TEST(UnresolvedPrior, BetaKeepsMassWithinRoundingOfOne) {
  expect_mean(expect_log_evidence(
                  {"p", "beta(0.02, 0.03)"}, [](const double* x) { return 2 * std::log(x[0]); },
                  compute_log_beta(2.02, 0.03) - compute_log_beta(0.02, 0.03)),
              2.02 / 2.05);
}

TEST(UnresolvedPrior, DirichletKeepsElementsThatUnderflow) {
  for (const double a : {0.002, 0.05}) {
    expect_mean(expect_log_evidence(
                    {"w", "dirichlet(" + std::to_string(a) + ")", 3},
                    [](const double* x) { return 4 * std::log(x[0]) + std::log(x[1]); },
                    compute_log_beta(a + 4, 2 * a + 1) + compute_log_beta(a + 1, a) -
                        compute_log_beta(a, 2 * a) - compute_log_beta(a, a)),
                (a + 4) / (3 * a + 5));
  }
}

TEST(UnresolvedPrior, InverseGammaKeepsMassBeyondLargestDouble) {
  const Summary summary = expect_log_evidence(
      {"v", "inverse_gamma(0.002, 1)"}, [](const double* x) { return -4 / x[0]; }, -0.002 * std::log(5));
  EXPECT_TRUE(std::isnan(summary.parameters[0].mean));
  EXPECT_NEAR(std::log(summary.parameters[0].q05), std::log(5) - std::log(0.95) / 0.002, 10);
}

TEST(UnresolvedPrior, ReportsLikelihoodThatVariesInTheTail) {
  for (const double exponent : {-0.5, 0.002}) {
    const Model model =
        make_model({{"s", "gamma(0.001, 1)"}}, [=](const double* x) { return exponent * std::log(x[0]); });
    const Summary summary = run_to_completion(model, {}).summary;
    ASSERT_FALSE(summary.converged) << exponent;
    EXPECT_TRUE(summary.problems.front().starts_with("s concentrates")) << summary.problems.front();
  }
}

TEST(UnresolvedPriorMpi, ResultIsIndependentOfRankCountAndResumes) {
  const Model model =
      make_model({{"rate", "gamma(0.002, 1)"}, {"angle", "periodic(0, 1)"}},
                 [](const double* x) { return -x[0] - 50 * square(std::remainder(x[1], 1)); });
  const Settings settings{.walkers = 200, .sweeps = 6};
  EXPECT_EQ(format_summary_after_resuming(model, settings, Communicator::get_world(), 3),
            format_summary_exactly(run_to_completion(model, settings).summary));
}

}  // namespace
}  // namespace jaunt::testing
