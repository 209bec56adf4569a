// Whole runs of the gradient sampler. Each comparison allows kMaxZScore standard errors, unless noted.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "model/model_checks.hpp"
#include "sampler/gradient/gradient_fixtures.hpp"
#include "sampler/sampler_selection.hpp"
#include "support/expect_input_error.hpp"

namespace jaunt::testing {
namespace {

bool has_problem_with(const Summary& summary, std::string_view text) {
  return std::ranges::any_of(summary.problems,
                             [&](const std::string& problem) { return problem.contains(text); });
}

void expect_mixture_recovered(const Summary& summary, const std::vector<IsotropicComponent>& components) {
  EXPECT_TRUE(summary.converged) << join_text(summary.problems, "\n");
  ASSERT_EQ(summary.modes.size(), components.size());
  for (std::size_t k = 0; k < components.size(); ++k) {
    EXPECT_NEAR(summary.modes[k].weight, components[k].weight, kMaxZScore * summary.modes[k].weight_error);
    EXPECT_NEAR(summary.modes[k].mean[0], components[k].first_mean, components[k].sd);
  }
  EXPECT_NEAR(summary.log_evidence.value(), 0, kMaxZScore * summary.log_evidence_error.value());
}

// The root mean square of 400 z-scores has a standard error of 0.036: a false-alarm rate of 1e-5.
TEST(GradientSampler, GivesCalibratedErrorsForScalesThatSpanSixDecades) {
  constexpr int kDimension = 400;
  std::vector<double> scales(kDimension);
  for (int r = 0; r < kDimension; ++r) scales[r] = std::pow(10, -3 + 6.0 * r / kDimension);
  const Model model = make_gradient_model({{.name = "x", .prior = "flat", .size = kDimension}},
                                          [&](const double* x, double* gradient) {
                                            double log_likelihood = 0;
                                            for (int r = 0; r < kDimension; ++r) {
                                              gradient[r] = (5 - x[r]) / square(scales[r]);
                                              log_likelihood += gradient[r] * (x[r] - 5) / 2;
                                            }
                                            return log_likelihood;
                                          },
                                          {std::vector(kDimension, 0.0)});
  const Summary summary = run_to_completion(model, {.ess = 2000}).summary;
  EXPECT_TRUE(summary.converged) << join_text(summary.problems, "\n");
  EXPECT_EQ(summary.move, "hmc");
  EXPECT_EQ(summary.divergence_count, 0);
  EXPECT_LT(summary.nested_r_hat.value(), 1.01);
  EXPECT_LT(summary.evaluations, 100'000);
  double sum_of_squares = 0, log_normalizer = kDimension * kLogTwoPi / 2;
  for (int r = 0; r < kDimension; ++r) {
    sum_of_squares += square((summary.parameters[r].mean - 5) / summary.parameters[r].mean_error);
    log_normalizer += std::log(scales[r]);
    EXPECT_NEAR(summary.parameters[r].sd / scales[r], 1, 0.1);
  }
  EXPECT_NEAR(std::sqrt(sum_of_squares / kDimension), 1.01, 0.16);
  EXPECT_FALSE(summary.log_evidence);
  EXPECT_NEAR(summary.log_normalizer.value(), log_normalizer,
              kMaxZScore * summary.log_normalizer_error.value());
}

TEST(GradientSampler, BalancesSeparatedModesSlow) {
  const std::vector<IsotropicComponent> components{{0.6, -3, 0.1}, {0.3, 0, 0.1}, {0.1, 3, 0.1}};
  expect_mixture_recovered(
      run_to_completion(make_mixture_model(70, 3, components), {.ess = 2000, .search_evaluations = 20'000})
          .summary,
      components);
}

// Beyond x[0] = 0, the other coordinates are Gumbel instead of normal, so affine jumps almost never succeed.
TEST(GradientSampler, BalancesDissimilarModesSlow) {
  constexpr int kDimension = 110;
  const Model model = make_gradient_model(
      {{.name = "x", .prior = "flat", .size = kDimension}},
      [](const double* x, double* gradient) {
        gradient[0] = 100 * (std::copysign(1, x[0]) - x[0]);
        double log_likelihood = std::log(x[0] > 0 ? 0.3 : 0.7) - square(gradient[0]) / 200;
        for (int r = 1; r < kDimension; ++r) {
          const double tail = std::exp(std::min(-x[r], 300.0));
          gradient[r] = x[0] > 0 ? tail - 1 : -x[r];
          log_likelihood -= x[0] > 0 ? x[r] + tail : (square(x[r]) + kLogTwoPi) / 2;
        }
        return log_likelihood;
      },
      {std::vector(kDimension, -1.0), std::vector(kDimension, 1.0)});
  const Summary summary = run_to_completion(model, {.ess = 500}).summary;
  EXPECT_TRUE(summary.converged) << join_text(summary.problems, "\n");
  ASSERT_EQ(summary.modes.size(), 2);
  EXPECT_NEAR(summary.modes[0].weight, 0.7, kMaxZScore * summary.modes[0].weight_error);
  EXPECT_NEAR(summary.log_normalizer.value(), std::log(0.1) + kLogTwoPi / 2,
              kMaxZScore * summary.log_normalizer_error.value());
}

// The dispersed starts reach the second mode with probability 6%. Above 200 parameters they are the only
// search.
TEST(GradientSampler, AddsStartsUntilSeveralHaveReachedEachSignificantModeSlow) {
  const std::vector<IsotropicComponent> components{{0.7, 0, 0.1}, {0.3, 3.1, 0.1}};
  int extended_search_count = 0;
  for (const std::uint64_t seed : {1, 2, 3, 4, 5, 6}) {
    const Summary summary =
        run_to_completion(make_mixture_model(210, 1, components), {.seed = seed, .ess = 1000}).summary;
    if (summary.modes.size() == 1) continue;
    const SearchSummary search = summary.search.value();
    EXPECT_EQ(search.restart_count % 64, 0);
    EXPECT_DOUBLE_EQ(search.resolution.value(), 3.0 / static_cast<double>(search.restart_count));
    expect_mixture_recovered(summary, components);
    if (search.restart_count > 64 && ++extended_search_count == 1) break;
  }
  EXPECT_GT(extended_search_count, 0);
}

TEST(GradientSampler, SpendsTheSearchBudgetSlow) {
  const Model model = make_mixture_model(210, 1, {{1, 0, 0.1}});
  const Summary summary = run_to_completion(model, {.sweeps = 1, .search_evaluations = 12'000}).summary;
  EXPECT_GE(summary.search.value().evaluation_count, 12'000);
  const Settings settings{.sweeps = 1, .start = {std::vector(210, 0.0)}, .search_evaluations = 0};
  EXPECT_EQ(run_to_completion(model, settings).summary.search.value().evaluation_count, 0);
}

// No chain from the prior reaches the narrow mode, which only the optimizer's cold starts find.
TEST(GradientSampler, KeepsTheModesOfTheOptimizersSearchSlow) {
  const std::vector<IsotropicComponent> components{{0.7, 0, 0.5}, {0.3, 0, 0.1}};
  const Summary summary = run_to_completion(make_mixture_model(64, 3, components), {.ess = 1000}).summary;
  EXPECT_EQ(summary.move, "hmc");
  expect_mixture_recovered(summary, components);
}

TEST(GradientSampler, StopsOnAFailureOnlyAfterWarmUp) {
  const auto run_with_failure_above = [](double threshold) {
    const Model model = make_gradient_model({{.name = "x", .prior = "normal(0, 1)", .size = 50}},
                                            [=](const double* x, double* gradient) {
                                              gradient[0] = -400 * x[0];
                                              return x[0] > threshold ? std::nan("") : -200 * square(x[0]);
                                            });
    return run_to_completion(model, {.ess = 1000}).summary;
  };
  const Summary summary = run_with_failure_above(1);
  EXPECT_TRUE(summary.converged) << join_text(summary.problems, "\n");
  EXPECT_GT(summary.rejected_errors, 0);
  EXPECT_THROW(run_with_failure_above(0.05), RunError);
}

// Only every second derivative is compared with finite differences, and each parameter's last.
TEST(GradientSampler, ChecksTheGradientOfALargeModel) {
  const Model model = make_gradient_model({{.name = "x", .prior = "normal(0, 1)", .size = 1200}},
                                          [](const double* x, double*) { return x[1199]; });
  EXPECT_INPUT_ERROR(check_gradient(model, {}), "x[1199]");
}

TEST(GradientSampler, MovesBranchCutsAwayFromTheMode) {
  const Model model = make_gradient_model({{.name = "angle", .prior = "periodic(0, 2 * pi)", .size = 50}},
                                          [](const double* x, double* gradient) {
                                            double log_likelihood = 0;
                                            for (int r = 0; r < 50; ++r) {
                                              gradient[r] = -20 * std::sin(x[r]);
                                              log_likelihood += 20 * std::cos(x[r]);
                                            }
                                            return log_likelihood;
                                          });
  const Summary summary = run_to_completion(model, {.ess = 1000}).summary;
  EXPECT_TRUE(summary.converged) << join_text(summary.problems, "\n");
  EXPECT_EQ(summary.modes.size(), 1);
  EXPECT_NEAR(summary.log_evidence.value(), 50 * std::log(std::cyl_bessel_i(0, 20)),
              kMaxZScore * summary.log_evidence_error.value());
}

TEST(GradientSampler, FindsTheModeOfAStartPoint) {
  const std::vector<IsotropicComponent> components{{0.7, 0, 0.1}, {0.3, 12, 0.1}};
  std::vector<double> start(210);
  start[0] = 12;
  expect_mixture_recovered(
      run_to_completion(make_mixture_model(210, 1, components), {.ess = 1000, .start = {start}}).summary,
      components);
}

TEST(GradientSampler, ReportsAFunnelThatItCannotEnterSlow) {
  const Summary summary =
      run_to_completion(make_funnel_model(50, 3), {.sweeps = 100, .max_evaluations = 3'000'000}).summary;
  EXPECT_FALSE(summary.converged);
  EXPECT_GT(summary.nested_r_hat.value(), 1.01);
  EXPECT_TRUE(has_problem_with(summary, "nested R-hat of x[0]")) << join_text(summary.problems, "\n");
}

// The likelihood has a step that its gradient does not show.
TEST(GradientSampler, ReportsDivergences) {
  const Model model = make_gradient_model({{.name = "x", .prior = "normal(0, 1)", .size = 50}},
                                          [](const double* x, double*) { return x[0] > 2 ? -30.0 : 0; });
  const Summary summary = run_to_completion(model, {.sweeps = 60}).summary;
  EXPECT_GT(summary.divergence_count.value(), 20);
  EXPECT_TRUE(has_problem_with(summary, "trajectories diverged"));
}

TEST(GradientSampler, SamplesBesideAHardBoundaryWithoutDivergences) {
  const Model model = make_gradient_model({{.name = "x", .prior = "normal(0, 1)", .size = 50}},
                                          [](const double* x, double*) { return x[0] < 0 ? -kInfinity : 0; });
  const Summary summary = run_to_completion(model, {.ess = 2000}).summary;
  EXPECT_TRUE(summary.converged) << join_text(summary.problems, "\n");
  EXPECT_EQ(summary.divergence_count, 0);
  EXPECT_LT(summary.evaluations - summary.warm_up_evaluations, 150'000);
  EXPECT_NEAR(summary.parameters[0].mean, std::sqrt(2 / std::numbers::pi),
              kMaxZScore * summary.parameters[0].mean_error);
  EXPECT_NEAR(summary.log_evidence.value(), std::log(0.5), kMaxZScore * summary.log_evidence_error.value());
}

TEST(GradientSampler, ReportsAnImproperPosteriorAndAnEmptySupportSlow) {
  const Model improper_model = make_gradient_model(
      {{.name = "a", .prior = "flat"}, {.name = "x", .prior = "normal(0, 1)", .size = 50}},
      [](const double*, double*) { return 0.0; }, {std::vector(51, 0.0)});
  const Summary summary =
      run_to_completion(improper_model, {.start = {std::vector(51, 0.0)}, .search_evaluations = 0}).summary;
  EXPECT_TRUE(has_problem_with(summary, "improper")) << join_text(summary.problems, "\n");
  const Model empty_model = make_gradient_model({{.name = "x", .prior = "normal(0, 1)", .size = 210}},
                                                [](const double*, double*) { return -kInfinity; });
  EXPECT_TRUE(has_problem_with(run_to_completion(empty_model, {}).summary, "set `start`"));
}

TEST(GradientSamplerMpi, ResultIsIndependentOfRankCountAndResumption) {
  const Model model = make_mixture_model(61, 3, {{0.6, -3, 0.1}, {0.4, 3, 0.2}});
  for (const std::int64_t walker_count : {2, 67}) {
    const Settings settings{.walkers = walker_count, .sweeps = 20, .search_evaluations = 3000};
    EXPECT_EQ(format_summary_after_resuming(model, settings, Communicator::get_world(), 3),
              format_summary_exactly(run_to_completion(model, settings).summary))
        << walker_count;
  }
}

TEST(SamplerSelection, DependsOnTheDimensionTheGradientAndTheSettings) {
  const auto is_selected = [](int dimension, const Settings& settings) {
    const Model model = make_mixture_model(dimension, 1, {{1, 0, 1}});
    return prefers_gradient_sampler(model, {model.space, settings});
  };
  EXPECT_TRUE(is_selected(50, {}));
  EXPECT_TRUE(is_selected(50, {.move = "mala"}));
  EXPECT_FALSE(is_selected(49, {}));
  EXPECT_FALSE(is_selected(50, {.move = "teleport"}));
  EXPECT_FALSE(is_selected(50, {.kernel = "pairwise"}));
  EXPECT_FALSE(is_selected(50, {.tempering = Tempering{}}));
}

TEST(SamplerSelection, SwitchesOnlyAfterTheModeSearch) {
  const auto should_switch = [](int dimension, const WarmUpStatus& status, const Settings& settings = {}) {
    const Model model = make_mixture_model(dimension, 1, {{1, 0, 1}});
    return should_switch_to_gradient_sampler(model, {model.space, settings}, status);
  };
  const auto make_status = [](std::size_t mode_count, std::int64_t evaluation_count) {
    return WarmUpStatus{
        .mode_count = mode_count, .other_evaluation_count = evaluation_count, .is_search_finished = true};
  };
  EXPECT_FALSE(should_switch(40, make_status(1, 100'000)));
  EXPECT_TRUE(should_switch(40, make_status(1, 300'000)));
  EXPECT_FALSE(should_switch(40, make_status(2, 300'000)));
  EXPECT_FALSE(should_switch(40, make_status(1, 300'000), {.move = "teleport"}));
  EXPECT_FALSE(should_switch(20, make_status(1, 300'000)));
  EXPECT_TRUE(should_switch(20, make_status(1, 3'000'000)));
  EXPECT_FALSE(should_switch(5, make_status(1, 3'000'000)));
  EXPECT_TRUE(should_switch(100, make_status(16, 0)));
  EXPECT_FALSE(should_switch(100, make_status(17, 0)));
  EXPECT_FALSE(should_switch(100, {.mode_count = 2, .search_evaluation_count = 500'000}));
  EXPECT_TRUE(should_switch(100, {.mode_count = 1, .search_evaluation_count = 500'000}));
}

TEST(SamplerSelection, ProlongsAShortSearchThatFoundSeveralModes) {
  const Model model = make_mixture_model(100, 1, {{1, 0, 1}});
  const auto should_prolong = [&](std::size_t mode_count, std::int64_t evaluation_count) {
    return should_prolong_mode_search(
        model, {model.space, {}},
        {.mode_count = mode_count, .search_evaluation_count = evaluation_count, .is_search_finished = true});
  };
  EXPECT_TRUE(should_prolong(2, 50'000));
  EXPECT_FALSE(should_prolong(1, 50'000));
  EXPECT_FALSE(should_prolong(2, 300'000));
}

TEST(SamplerSelection, LargeModelWithoutAGradientIsWarnedOrRejected) {
  const auto make_flat_model = [](int dimension) {
    return make_model(make_uniform_parameters(dimension, 1), [](const double*) { return 0.0; });
  };
  const auto describe_risk = [&](int dimension) {
    const Model model = make_flat_model(dimension);
    return describe_dimension_risk(model, {model.space, {}}).value_or("");
  };
  EXPECT_EQ(describe_risk(30), "");
  EXPECT_TRUE(describe_risk(200).contains("Define a gradient"));
  const Communicator communicator = Communicator::get_self();
  EXPECT_INPUT_ERROR(Sampler(make_flat_model(600), {}, communicator), "Define a gradient");
  EXPECT_NO_THROW(Sampler(make_flat_model(600), {.move = "teleport"}, communicator));
  EXPECT_INPUT_ERROR(Sampler(make_flat_model(1001), {.move = "teleport"}, communicator), "limit of 1000");
}

}  // namespace
}  // namespace jaunt::testing
