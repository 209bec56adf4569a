// End-to-end tests of temperature ladders. The tolerance is 4.5 reported standard errors, a false-alarm rate
// of 7e-6 per comparison.
#include <gtest/gtest.h>

#include <cmath>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "model/backends/builtin_model.hpp"
#include "sampler/fixtures.hpp"
#include "sampler/sampling_phase.hpp"
#include "sampler/tempering/beta_schedule.hpp"

namespace jaunt::testing {
namespace {

constexpr double kMaxLadderZScore = 4.5;

/// A mixture component with the same skew-normal marginal in every coordinate.
struct SkewNormalComponent {
  double weight, location, scale, skewness = 0;
};

struct MixtureProblem {
  Model model;
  std::vector<double> weights;
  Points modes;
};

MixtureProblem make_mixture_problem(int d, const std::vector<SkewNormalComponent>& components) {
  const auto compute_log_likelihood = [=](const double* x) {
    double log_density = -kInfinity;
    for (const SkewNormalComponent& component : components) {
      double component_log_density =
          std::log(component.weight) - d * (std::log(component.scale) + kLogTwoPi / 2);
      for (int r = 0; r < d; ++r) {
        const double z = (x[r] - component.location) / component.scale,
                     t = -component.skewness * z / std::sqrt(2.0);
        component_log_density += -square(z) / 2 + (t == 0   ? 0
                                                   : t < 25 ? std::log(std::erfc(t))
                                                            : -square(t) - 3.8);
      }
      log_density = compute_log_add_exp(log_density, component_log_density);
    }
    return log_density;
  };
  MixtureProblem problem{make_model(make_uniform_parameters(d, 100), compute_log_likelihood), {}, {}};
  for (const SkewNormalComponent& component : components) {
    problem.weights.push_back(component.weight);
    problem.modes.emplace_back(
        d, component.location + std::clamp(component.skewness, -0.3, 0.3) * component.scale);
  }
  return problem;
}

MixtureProblem make_unequal_1d_problem() { return make_mixture_problem(1, {{0.8, -40, 0.1}, {0.2, 40, 5}}); }
MixtureProblem make_unequal_10d_problem() { return make_mixture_problem(10, {{0.2, -10, 3}, {0.8, 10, 1}}); }
MixtureProblem make_skewed_5d_problem() {
  return make_mixture_problem(5, {{0.25, -15, 1, 2}, {0.25, 15, 1, 2}, {0.25, 45, 3, 2}, {0.25, -45, 3, 2}});
}

MixtureProblem make_builtin_skew_problem(int d) {
  const BuiltinModel builtin = make_builtin_model(format_text("skew-{}", d));
  MixtureProblem problem{
      {ParameterSpace(builtin.parameters, {}), builtin.likelihood}, std::vector(4, 0.25), {}};
  for (const double location : {20, -20, 10, -10}) {
    std::vector<double>& mode = problem.modes.emplace_back(d, location + 0.3);
    if (std::abs(location) == 10) std::fill_n(mode.begin(), d / 2, 0.3 - location);
  }
  return problem;
}

// Samples with a random walk, or with the default move if `tempering` is nullopt. Warm-up is skipped: the
// mode locations are supplied, and every walker starts in mode 0. Sampling continues until an error of 0.01
// in a mode weight equals 3.5 standard errors, a false-alarm rate of 5e-4 per comparison.
Summary sample_from_single_mode_start(const MixtureProblem& problem,
                                      const std::optional<Tempering>& tempering) {
  const EvaluationContext context(problem.model, Communicator::get_self());
  const ParameterSpace& space = context.get_space();
  const Parameterization parameterization = space.make_parameterization(TransformKind::identity);
  const LaplaceMixture laplace_mixture = fit_laplace_mixture(
      context, parameterization, ReplicatedPoints(space, parameterization, problem.modes));
  AdaptationResult adaptation;
  adaptation.parameterization = parameterization;
  adaptation.proposal = laplace_mixture.make_weight_preserving_proposal(1);
  adaptation.initial_points = laplace_mixture.mode_centers.select_columns(std::array<std::size_t, 1>{0});
  adaptation.centering_offsets.means.resize(space.get_element_count() + 1);
  adaptation.ess = 1;
  adaptation.expected_acceptance_rate = 0.001;
  const ResolvedSettings resolved_settings(
      space, {.move = tempering ? "random-walk" : "teleport", .warm_up = false, .tempering = tempering});
  SamplingPhase sampling(context, resolved_settings, adaptation, RandomKey(3));

  const auto has_reached_precision = [&] {
    return std::ranges::all_of(sampling.compute_estimates().chain.mode_weights,
                               [](ValueWithError weight) { return weight.error < 0.01 / 3.5; });
  };
  for (std::int64_t evaluation_count = 0; evaluation_count < 300'000'000;
       evaluation_count += context.collect_evaluation_counts().total) {
    sampling.run_sweep();
    if (sampling.get_sweep_count() > 0 && sampling.get_sweep_count() % 64 == 0 && has_reached_precision())
      break;
  }
  Result result;
  result.summary.parameters.resize(space.get_element_count());
  sampling.fill_result(result);
  return result.summary;
}

void expect_mode_weights(const MixtureProblem& problem, const Summary& summary, double tolerance = 0.01) {
  EXPECT_EQ(summary.problems, std::vector<std::string>{});
  for (std::size_t k = 0; k < problem.modes.size(); ++k) {
    double weight = 0;
    for (const Mode& mode : summary.modes) {
      const auto compute_distance = [&](const std::vector<double>& point) {
        return std::hypot(point.front() - mode.mean.front(), point.back() - mode.mean.back());
      };
      if (std::ranges::min(problem.modes, {}, compute_distance) == problem.modes[k]) weight += mode.weight;
    }
    EXPECT_NEAR(weight, problem.weights[k], tolerance) << "mode " << k;
  }
}

TEST(TemperatureLadder, HatRecoversModeWeights) {
  for (const MixtureProblem& problem :
       {make_unequal_1d_problem(), make_unequal_10d_problem(), make_skewed_5d_problem()})
    expect_mode_weights(problem, sample_from_single_mode_start(problem, Tempering{.ladder = "hat"}));
}

TEST(TemperatureLadder, AlpsRecoversModeWeights) {
  for (const MixtureProblem& problem :
       {make_unequal_1d_problem(), make_unequal_10d_problem(), make_skewed_5d_problem()})
    expect_mode_weights(problem, sample_from_single_mode_start(problem, Tempering{.ladder = "alps"}));
}

TEST(TemperatureLadder, AlpsRecoversSkewedModeWeightsIn20DimensionsSlow) {
  const MixtureProblem problem = make_builtin_skew_problem(20);
  expect_mode_weights(problem, sample_from_single_mode_start(problem, Tempering{.ladder = "alps"}));
}

TEST(TemperatureLadder, SimulatedHatRecoversModeWeightsWithoutModeJumps) {
  const MixtureProblem problem = make_unequal_1d_problem();
  const Summary summary = sample_from_single_mode_start(
      problem, Tempering{.ladder = "hat", .scheme = "simulated", .leaps = false});
  expect_mode_weights(problem, summary);
  EXPECT_FALSE(summary.ladder.value().leap_rate);
}

TEST(TemperatureLadder, IsAddedWhenTeleportAcceptanceIsLowSlow) {
  const MixtureProblem similar_modes = make_builtin_skew_problem(40),
                       mirrored_modes = make_mixture_problem(8, {{0.7, -20, 1, 8}, {0.3, 20, 2, -8}});
  for (const MixtureProblem* problem : {&similar_modes, &mirrored_modes}) {
    const Summary summary = sample_from_single_mode_start(*problem, std::nullopt);
    expect_mode_weights(*problem, summary);
    EXPECT_NE(summary.notes.at(0).find("added an alps ladder"), std::string::npos);
    EXPECT_EQ(summary.ladder.value().betas.size() > 1, problem == &mirrored_modes);
  }
  EXPECT_FALSE(run_to_completion(TwoGaussianMixture{30}.make_model(), {}).summary.ladder);
}

TEST(TemperatureLadder, KeepsModesDistinctAtHighestTemperature) {
  // At the beta where modes 0 and 1 are one standard deviation apart, mode 0 would dominate mode 1
  // everywhere. Mode 2 is much more distant.
  const MixtureProblem problem = make_mixture_problem(1, {{0.7, -10, 1}, {0.05, 5, 0.7}, {0.25, 80, 1}});
  for (const bool uses_mode_jumps : {true, false})
    expect_mode_weights(problem, sample_from_single_mode_start(problem, Tempering{.leaps = uses_mode_jumps}));
}

TEST(TemperatureLadder, ReportsNonConvergenceWhenModesDoNotMix) {
  // Warm-up supplies the correct weights, but a power ladder never crosses between these modes.
  const Settings settings{
      .max_evaluations = 1500000, .move = "random-walk", .tempering = {{.ladder = "power"}}};
  const Summary summary = run_to_completion(make_unequal_10d_problem().model, settings).summary;
  EXPECT_FALSE(summary.converged);
  EXPECT_NE(summary.problems.at(0).find("has not mixed the walkers between the modes"), std::string::npos);
  EXPECT_GT(summary.modes.at(0).weight_error, 0.1);
}

TEST(TemperatureLadder, SteppingStoneEvidenceMatchesTeleportEvidence) {
  // The likelihood is 0 on half of the prior's support.
  const Model model = make_model(make_uniform_parameters(3, 10), [](const double* x) {
    return x[2] < 0 ? -kInfinity : -(square(x[0]) + square((x[1] - square(x[0])) / 0.5) + square(x[2])) / 2;
  });
  const double expected_log_evidence = 1.5 * kLogTwoPi + std::log(0.5 * 0.5 / 8000) - 0.0018;
  for (const char* scheme : {"parallel", "simulated"}) {
    const Summary summary =
        run_to_completion(model, {.tempering = {{.ladder = "power", .scheme = scheme}}}).summary;
    const double stepping_stone_estimate = summary.ladder.value().log_evidence.value();
    const double standard_error = summary.ladder.value().log_evidence_error.value();
    EXPECT_LT(standard_error, 0.1);
    EXPECT_NE(stepping_stone_estimate, summary.log_evidence.value());
    EXPECT_NEAR(stepping_stone_estimate, summary.log_evidence.value(),
                kMaxLadderZScore * std::hypot(standard_error, summary.log_evidence_error.value()));
    EXPECT_NEAR(stepping_stone_estimate, expected_log_evidence, kMaxLadderZScore * standard_error);
  }
}

// Each case combines a Gaussian of mass 0.4 at (5, 0) with one irregular mode of mass 0.6 near (-10, 0) or
// (-5, 0).
TEST(TemperatureLadder, RecoversWeightsOfIrregularModes) {
  const auto compute_normal_log_pdf = [](double x) { return -(square(x) + kLogTwoPi) / 2; };
  const std::vector<LogLikelihood> mode_log_densities{
      [=](const double* x) {
        return std::log(3.0) - 3 * (x[0] + 10) + compute_normal_log_pdf(x[1]);
      },  // On a prior bound.
      [=](const double* x) {
        return -std::pow(x[0] + 5, 4) - std::log(2 * std::tgamma(1.25)) + compute_normal_log_pdf(x[1]);
      },
      [=](const double* x) {
        return std::abs(x[0] + 5) < 1 ? compute_normal_log_pdf(x[1]) - std::log(2.0) : -kInfinity;
      },
      [=](const double* x) {  // The specified mode location is a saddle point.
        return compute_log_add_exp(compute_normal_log_pdf(x[1] - 1.5), compute_normal_log_pdf(x[1] + 1.5)) -
               std::log(2.0) + compute_normal_log_pdf(x[0] + 5);
      }};
  for (std::size_t s = 0; s < mode_log_densities.size(); ++s) {
    const Model model = make_model(make_uniform_parameters(2, 10), [&](const double* x) {
      return compute_log_add_exp(
          std::log(0.6) + mode_log_densities[s](x),
          std::log(0.4) + compute_normal_log_pdf(x[0] - 5) + compute_normal_log_pdf(x[1]));
    });
    const MixtureProblem problem{model, {0.6, 0.4}, {{s == 0 ? -9.9 : -5, 0}, {5, 0}}};
    for (const char* ladder : {"hat", "alps"}) {
      SCOPED_TRACE(format_text("shape {} on {}", s, ladder));
      const Settings settings{.move = "random-walk",
                              .tempering = {{.ladder = ladder, .modes = problem.modes}}};
      expect_mode_weights(problem, run_to_completion(model, settings).summary, kMaxLadderZScore * 0.005);
    }
  }
}

TEST(TemperatureLadder, SupportsEveryMoveOnEveryLevel) {
  for (const char* move : {"teleport", "pairwise", "serial-teleport", "stretch", "mala", "hmc"}) {
    for (const char* scheme : {"parallel", "simulated"}) {
      const bool is_pairwise = move == std::string("pairwise");
      const Settings settings{.walkers = 64,
                              .sweeps = 100,
                              .move = is_pairwise ? "teleport" : move,
                              .kernel = is_pairwise ? "pairwise" : "islands",
                              .tempering = {{.scheme = scheme}}};
      const Summary summary = run_to_completion(TwoGaussianMixture{30}.make_model(), settings).summary;
      EXPECT_GT(summary.ladder.value().round_trips, 300) << move << " " << scheme;
      EXPECT_NEAR(summary.modes.at(0).weight, 0.9, kMaxLadderZScore * summary.modes[0].weight_error)
          << move << " " << scheme;
    }
  }
}

TEST(TemperatureLadder, UsesSpecifiedTemperatures) {
  const Settings settings{.sweeps = 20,
                          .tempering = {{.ladder = "power", .temperatures = {kInfinity, 4, 1, 32}}}};
  EXPECT_EQ(run_to_completion(TwoGaussianMixture{6}.make_model(), settings).summary.ladder.value().betas,
            (std::vector{1.0, 0.25, 0.03125, 0.0}));
}

TEST(TemperatureLadder, IncludesUserSpecifiedMode) {
  const MixtureProblem problem = make_mixture_problem(4, {{0.5, -20, 2}, {0.5, 61, 1e-4}});
  const Settings settings{.move = "random-walk", .tempering = {{.modes = {std::vector(4, 61.0001)}}}};
  expect_mode_weights(problem, run_to_completion(problem.model, settings).summary, kMaxLadderZScore * 0.005);
}

TEST(TemperatureLadder, RejectsInvalidSettings) {
  const std::vector<Tempering> invalid_settings{{.temperatures = {1}},
                                                {.temperatures = {2, 2}},
                                                {.temperatures = {0.5}},
                                                {.temperatures = {kInfinity}},
                                                {.temperatures = {std::nan("")}},
                                                {.ladder = "alps", .temperatures = {2}},
                                                {.modes = {{1}}},
                                                {.modes = {{1, 1000}}}};
  for (const Tempering& tempering : invalid_settings)
    EXPECT_THROW(
        Sampler(TwoGaussianMixture{6}.make_model(), {.tempering = tempering}, Communicator::get_self()),
        InputError);
}

TEST(BetaSchedule, EqualizesSwapRatesAndTerminates) {
  // The swap rate decreases with the step in log beta, three times as fast above beta = 30.
  const auto compute_swap_rates = [](const std::vector<double>& betas) {
    const auto compute_barrier = [](double beta) {
      return std::log(beta) + 2 * std::max(std::log(beta / 30), 0.0);
    };
    std::vector<double> rates;
    for (std::size_t k = 1; k < betas.size(); ++k)
      rates.push_back(std::erfc((compute_barrier(betas[k]) - compute_barrier(betas[k - 1])) / 2));
    return rates;
  };
  std::vector<double> betas{1, 1.1, 1.2, 1000};
  int round_count = 0;
  for (; const auto next_betas = adapt_beta_schedule(betas, compute_swap_rates(betas), 0.5); ++round_count)
    betas = *next_betas;
  EXPECT_LE(round_count, 4);
  EXPECT_EQ(betas.back(), 1000);
  for (const double rate : compute_swap_rates(betas)) EXPECT_NEAR(rate, 0.55, 0.25);
}

TEST(TemperatureLadderMpi, ResultIsIndependentOfRankCountAndResumption) {
  const std::vector<std::pair<const char*, Tempering>> cases{
      {"teleport", {.ladder = "power", .temperatures = {10, kInfinity}}},
      {"random-walk", {.ladder = "hat"}},
      {"mala", {.ladder = "alps", .scheme = "simulated"}}};
  for (const auto& [move, tempering] : cases) {
    const Settings settings{.walkers = 603, .sweeps = 5, .move = move, .tempering = tempering};
    const Summary single_rank_summary =
        run_to_completion(TwoGaussianMixture{5}.make_model(), settings).summary;
    EXPECT_EQ(single_rank_summary.sweeps, 5);
    EXPECT_EQ(format_summary_after_resuming(TwoGaussianMixture{5}.make_model(), settings,
                                            Communicator::get_world(), 3),
              format_summary_exactly(single_rank_summary))
        << move;
  }
}

}  // namespace
}  // namespace jaunt::testing
