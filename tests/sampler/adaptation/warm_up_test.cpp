#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>

#include "core/byte_archive.hpp"
#include "core/numbers.hpp"
#include "sampler/adaptation/warm_up.hpp"
#include "sampler/fixtures.hpp"
#include "sampler/state/proposal_density.hpp"

namespace jaunt::testing {
namespace {

// Two Gaussians of equal mass in 16 dimensions. The narrow one dominates the density on less than 1e-4 of the
// prior mass: near its own mean, and far out along the axes in which the wide one has the smallest variance.
struct WideAndNarrowMixture {
  static constexpr int kDimension = 16;
  static double get_wide_sd(int r) { return std::pow(0.1, r / (kDimension - 1.0)); }
  static double get_narrow_mean(int r) { return r % 3 == 0 ? 4 : -1; }

  static double compute_wide_log_density(const double* x) {
    double sum = 0;
    for (int r = 0; r < kDimension; ++r) sum -= square(x[r] / get_wide_sd(r)) / 2 + std::log(get_wide_sd(r));
    return sum;
  }
  static double compute_narrow_log_density(const double* x) {
    double sum = 0;
    for (int r = 0; r < kDimension; ++r)
      sum -= square((x[r] - get_narrow_mean(r)) / 0.13) / 2 + std::log(0.13);
    return sum;
  }
  static Model make_model(bool has_narrow_mode = true) {
    return testing::make_model(make_uniform_parameters(kDimension, 40), [=](const double* x) {
      return has_narrow_mode ? compute_log_add_exp(compute_wide_log_density(x), compute_narrow_log_density(x))
                             : compute_wide_log_density(x);
    });
  }
};

// Evaluates `batches`, and returns their widths.
std::vector<std::size_t> evaluate_batches(const EvaluationContext& context, BatchSequence batches) {
  std::vector<std::size_t> widths;
  for (PointBatch& batch : batches) {
    evaluate_batch(context, batch);
    widths.push_back(batch.points.get_point_count());
  }
  return widths;
}

AdaptationState sample_prior(const EvaluationContext& context, double fit_ess) {
  AdaptationState state;
  state.mode_set.parameterization = context.get_space().make_parameterization(TransformKind::normal_score);
  PriorSampling prior_sampling(context, fit_ess);
  bool is_finished = false;
  for (int step = 0; !is_finished; ++step)
    evaluate_batches(context, prior_sampling.run_step(state, RandomKey(7)[step], is_finished));
  return state;
}

// The estimate has an ESS above 60, so its sd is below 0.13 and the false-alarm rate below 1e-4. Ending two
// steps early changes the mass by more than the tolerance.
TEST(Annealing, ReachesNarrowModeWithItsMass) {
  const EvaluationContext context(
      make_model(make_uniform_parameters(4, 10),
                 [](const double* x) {
                   return -(square(x[0] - 3) + square(x[1]) + square(x[2]) + square(x[3] - x[2])) /
                          (2 * square(0.01));
                 }),
      Communicator::get_self());
  Annealing annealing(context, 1e4);
  AdaptationState state = sample_prior(context, annealing.get_min_fit_ess());
  std::vector<double> log_evidences;
  for (bool is_finished = false; !is_finished;) {
    evaluate_batches(context, annealing.run_step(state, RandomKey(8)[log_evidences.size()], is_finished));
    log_evidences.push_back(state.mode_set.compute_log_evidence());
  }
  const double expected = 4 * (kLogTwoPi / 2 + std::log(0.01 / 20));
  EXPECT_EQ(annealing.get_beta(), 1);
  EXPECT_NEAR(log_evidences.back(), expected, 0.5);
  EXPECT_GT(std::abs(log_evidences[log_evidences.size() - 3] - expected), 0.5);
}

// Far beyond the prior's width, a draw wraps around to a density that would imply an enormous mass.
TEST(GaussianFitCheck, FindsNoWiderMassAroundAPeriodicMode) {
  constexpr int kDimension = 30;
  const LaplaceApproximation approximation{
      Gaussian::make_diagonal(std::vector(kDimension, 0.0), std::vector(kDimension, 0.15))};
  GaussianFitCheck check;
  run_task(check_gaussian_fit(approximation, RandomKey(1), check), [](PointRequest& request) {
    request.values = (((2 * request.points.array()).cos() - 1) / square(0.3)).colwise().sum().transpose();
  });
  EXPECT_TRUE(check.fits_bulk);
  EXPECT_FALSE(check.has_wider_mass);
}

TEST(WarmUp, BatchWidthFollowsWalkers) {
  const EvaluationContext context(WideAndNarrowMixture::make_model(false), Communicator::get_self());
  const auto compute_mean_width = [&](const Settings& settings) {
    WarmUp warm_up(context, settings);
    std::vector<std::size_t> widths;
    while (!warm_up.is_finished()) widths.append_range(evaluate_batches(context, warm_up.run_step()));
    return std::ranges::fold_left(widths, 0.0, std::plus()) / static_cast<double>(widths.size());
  };
  const double default_width = compute_mean_width({});
  EXPECT_GT(default_width, 100);
  EXPECT_GT(compute_mean_width({.walkers = 20'000}), 3 * default_width);
}

TEST(WarmUp, ContinuesAfterStopBeforeAnyBatch) {
  const EvaluationContext context(TwoGaussianMixture{30}.make_model(), Communicator::get_self());
  WarmUp expected(context, {});
  while (!expected.is_finished()) evaluate_batches(context, expected.run_step());
  const std::int64_t expected_count = context.collect_evaluation_counts().total;

  std::optional<WarmUp> warm_up(std::in_place, context, Settings{});
  while (!warm_up->is_finished()) {
    bool has_evaluated = false;
    for (PointBatch& batch : warm_up->run_step()) {
      if (std::exchange(has_evaluated, true)) break;
      evaluate_batch(context, batch);
    }
    std::string bytes;
    ByteArchive output_archive(&bytes);
    warm_up->serialize(output_archive);
    ByteArchive input_archive(bytes);
    warm_up.emplace(context, Settings{}).serialize(input_archive);
  }
  EXPECT_EQ(context.collect_evaluation_counts().total, expected_count);
  EXPECT_EQ(warm_up->get_result().value().proposal.mode_masses,
            expected.get_result().value().proposal.mode_masses);
}

// The false-alarm rate is 7e-6.
TEST(WarmUp, FindsModeMissedByPriorDraws) {
  const Summary summary = run_to_completion(WideAndNarrowMixture::make_model(), {}).summary;
  ASSERT_EQ(summary.modes.size(), 2);
  EXPECT_NEAR(summary.modes[0].weight, 0.5, 4.5 * summary.modes[0].weight_error);
}

// The false-alarm rate is 7e-6.
TEST(WarmUp, FindsNarrowModeInsideWideModeFromStartPoint) {
  const Model model = make_model(make_uniform_parameters(10, 10), [](const double* x) {
    double wide_log_density = 0, narrow_log_density = 0;
    for (int r = 0; r < 10; ++r) {
      const double sd = 0.01 * (1 + 0.3 * r);
      wide_log_density -= square(x[r]) / 2;
      narrow_log_density -= square((x[r] - 0.1) / sd) / 2 + std::log(sd);
    }
    return compute_log_add_exp(wide_log_density, narrow_log_density);
  });
  const Summary summary = run_to_completion(model, {.start = {std::vector(10, 0.1)}}).summary;
  EXPECT_NEAR(*summary.log_evidence, std::log(2) + 10 * (kLogTwoPi / 2 - std::log(20)),
              4.5 * *summary.log_evidence_error);
}

// Returns the error of the evidence estimate, in standard errors. If unbiased, its magnitude exceeds 4.5 with
// probability 7e-6.
double compute_evidence_z_score(const ProposalBatch& batch, const ReplicatedPoints& points) {
  double sum = 0, sum_of_squares = 0;
  for (std::size_t i = 0; i < points.get_point_count(); ++i) {
    const double weight =
        std::exp(points.get_view().get_log_density()[i] - points.get_view().get_log_proposal_density()[i]);
    sum += weight;
    sum_of_squares += square(weight);
  }
  const auto draw_count = static_cast<double>(batch.draw_count);
  return (sum - draw_count * 2 * std::numbers::pi / 400) /
         std::sqrt(sum_of_squares - square(sum) / draw_count);
}

TEST(ProposalBatch, OversamplesTailsWithoutBias) {
  const EvaluationContext context(
      make_model(make_uniform_parameters(2, 10),
                 [](const double* x) { return -(square(x[0]) + square(x[1])) / 2; }),
      Communicator::get_self());
  const MixtureProposal proposal{
      {ModeProposal::make_gaussian(Gaussian::make_diagonal({0, 0}, std::array{1.0, 1.0}))}, {1}, {}};
  const auto count_tail_points = [&](const ProposalBatch& batch) {
    return std::ranges::count_if(compute_nearest_mode_distances(proposal, batch.points.get_view().get_z()),
                                 [](float squared_distance) { return squared_distance > 9; });
  };
  const auto draw_evaluated_batch = [&](int oversampling_factor) {
    ProposalBatch batch = draw_proposal_batch(
        context.get_space(), context.get_space().make_parameterization(TransformKind::identity), proposal,
        proposal.compute_mixture_weights(), 20000, RandomKey(3), oversampling_factor);
    evaluate_batch(context, batch);
    batch.remove_outside_support();
    return batch;
  };
  const ProposalBatch batch = draw_evaluated_batch(6);
  EXPECT_LT(context.collect_evaluation_counts().total, 21000);
  EXPECT_GT(count_tail_points(batch), 4 * count_tail_points(draw_evaluated_batch(1)));
  EXPECT_LT(std::abs(compute_evidence_z_score(batch, batch.points)), 4.5);

  // Injected fault: the proposal density omits the retention probability.
  ReplicatedPoints faulty_points = batch.points;
  evaluate_proposal_density(proposal, proposal.compute_mixture_weights(), faulty_points.get_view());
  EXPECT_GT(std::abs(compute_evidence_z_score(batch, faulty_points)), 4.5);
}

TEST(MixtureRefinement, MovesBranchCutOutOfModeDuringNetworkTraining) {
  const EvaluationContext context(
      make_model({{.name = "angle", .prior = "periodic(0, 10)"}, {.name = "y", .prior = "uniform(-5, 5)"}},
                 [](const double* x) { return -(square((x[0] - 5) / 0.1) + square(x[1])) / 2; }),
      Communicator::get_self());
  AdaptationState state;
  state.mode_set.parameterization = context.get_space().make_parameterization(TransformKind::identity);
  state.mode_set.parameterization.branch_cuts[0] = 4.9;
  const Gaussian gaussian = Gaussian::make_diagonal({5.03, 0}, std::array{0.08, 1.0});
  WeightedPoints training_points{PaddedMatrix<float>(2, 16), std::vector(16, 1 / 16.F), {}};
  state.mode_set.modes = {
      {{ModeProposal::make_gaussian(gaussian),
        AutoregressiveComponent{gaussian, AutoregressiveDensity(training_points, 0, RandomKey(4))}},
       -5}};
  state.annealing_samples.prior_draws = draw_standard_normal_points(context.get_space(), 100, RandomKey(5));
  Target(context, {std::vector(2, TransformKind::normal_score), state.mode_set.parameterization.branch_cuts})
      .evaluate_points(state.annealing_samples.prior_draws.get_view());
  state.annealing_samples.prior_draws.reparameterize(context.get_space(), state.mode_set.parameterization);
  MixtureRefinement refinement(context, 1e4);
  for (int iteration = 0; !refinement.is_finished(); ++iteration)
    evaluate_batches(context, refinement.run_step(state, RandomKey(6)[iteration]));
  EXPECT_GT(std::abs(state.mode_set.parameterization.branch_cuts[0] - 5), 1);
  // The mass beyond the initial branch cut contributes 0.17 to the log evidence.
  EXPECT_NEAR(state.mode_set.compute_log_evidence(), std::log(2 * std::numbers::pi * 0.1 / 100), 0.1);
}

}  // namespace
}  // namespace jaunt::testing
