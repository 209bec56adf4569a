#include <gtest/gtest.h>

#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "sampler/fixtures.hpp"
#include "sampler/moves/hmc.hpp"
#include "sampler/moves/mala.hpp"
#include "sampler/moves/pairwise_teleport.hpp"
#include "sampler/moves/serial_teleport.hpp"
#include "sampler/moves/stretch.hpp"

namespace jaunt::testing {
namespace {

// Moves with injected faults.

class TeleportWithKdeOfMovingHalf final : public PairwiseTeleport {
  using PairwiseTeleport::PairwiseTeleport;
  void prepare_half(Ensemble& ensemble, int moving_half_index, const Sweep& sweep) override {
    draw_and_evaluate_kde(ensemble, moving_half_index, moving_half_index, sweep);
  }
};

class TeleportWithoutProposalRatio final : public SubsetTeleport {
  using SubsetTeleport::SubsetTeleport;
  void compute_log_proposal_density(const Tile& /*tile*/, bool /*is_proposal*/,
                                    MatrixView<const double> subset_points,
                                    double* log_proposal_density) const override {
    std::fill_n(log_proposal_density, subset_points.column_count, 0.0);
  }
};

class TeleportWithParentDeletion final : public SerialTeleport {
  using SerialTeleport::SerialTeleport;
  std::size_t select_deleted_walker(std::size_t parent_index, double /*uniform*/) const override {
    return parent_index;
  }
};

class StretchWithoutJacobian final : public Stretch {
  using Stretch::Stretch;
  double compute_log_jacobian(double /*stretch_factor*/, int /*dimension*/) const override { return 0; }
};

template <class Base>
class MoveWithoutMetricRatio final : public Base {
  using Base::Base;
  double compute_log_metric_probability(double /*metric_index*/, double /*mode_index*/) const override {
    return 0;
  }
};

// The modes are close enough for every move to cross between them.
class MoveInvarianceTest : public ::testing::Test {
 protected:
  template <class ExactMove, class FaultyMove, class... Arguments>
  void expect_only_exact_move_invariant(std::size_t walker_count, int replicate_count,
                                        const Arguments&... arguments) {
    ExactMove exact_move(target_, mixture_, arguments...);
    FaultyMove faulty_move(target_, mixture_, arguments...);
    EXPECT_LT(compute_z_score(exact_move, walker_count, replicate_count), kMaxInvarianceZScore);
    EXPECT_GT(compute_z_score(faulty_move, walker_count, replicate_count), kMaxInvarianceZScore)
        << "injected fault";
  }
  double compute_z_score(Move& move, std::size_t walker_count, int replicate_count) {
    const auto draw_sample = [&](RandomStream& random) { return bimodal_model_.draw_sample(random); };
    return compute_invariance_z_score(move, target_, mixture_, draw_sample, walker_count, replicate_count);
  }
  CoordinateSubset make_subset(const std::vector<std::string>& names) const {
    return {context_.get_space(), mixture_, names};
  }

  const TwoGaussianMixture bimodal_model_{2.5};
  const EvaluationContext context_{bimodal_model_.make_model(), Communicator::get_self()};
  const Target target_{context_, context_.get_space().make_parameterization(TransformKind::identity)};
  const MixtureProposal mixture_ = bimodal_model_.make_mismatched_proposal();
};

TEST_F(MoveInvarianceTest, PairwiseTeleport) {
  expect_only_exact_move_invariant<PairwiseTeleport, TeleportWithKdeOfMovingHalf>(8, 3000, make_subset({}));
}
TEST_F(MoveInvarianceTest, PairwiseTeleportInASubset) {
  expect_only_exact_move_invariant<PairwiseTeleport, TeleportWithKdeOfMovingHalf>(8, 3000,
                                                                                  make_subset({"x[0]"}));
}
TEST_F(MoveInvarianceTest, SubsetTeleport) {
  expect_only_exact_move_invariant<SubsetTeleport, TeleportWithoutProposalRatio>(8, 3000,
                                                                                 make_subset({"x[0]"}));
}
TEST_F(MoveInvarianceTest, SerialTeleport) {
  expect_only_exact_move_invariant<SerialTeleport, TeleportWithParentDeletion>(17, 2000, make_subset({}),
                                                                               false);
}
TEST_F(MoveInvarianceTest, SerialTeleportInASubset) {
  expect_only_exact_move_invariant<SerialTeleport, TeleportWithParentDeletion>(8, 3000, make_subset({"x[0]"}),
                                                                               false);
}
TEST_F(MoveInvarianceTest, Stretch) {
  expect_only_exact_move_invariant<Stretch, StretchWithoutJacobian>(8, 3000);
}
TEST_F(MoveInvarianceTest, Mala) {
  expect_only_exact_move_invariant<Mala, MoveWithoutMetricRatio<Mala>>(64, 1500);
}
TEST_F(MoveInvarianceTest, Hmc) {
  expect_only_exact_move_invariant<Hmc, MoveWithoutMetricRatio<Hmc>>(64, 1500);
}

TEST_F(MoveInvarianceTest, RandomWalkWithAxisSteps) {
  EXPECT_LT(compute_z_score(*make_move({.move = "random-walk"}, target_, mixture_, 0), 32, 2000),
            kMaxInvarianceZScore);
}

TEST_F(MoveInvarianceTest, RandomWalkWithAFixedCovariance) {
  const auto move =
      make_move({.move = "random-walk", .proposal_covariance = {{1, 0}, {0, 1}}}, target_, mixture_, 0);
  EXPECT_LT(compute_z_score(*move, 32, 2000), kMaxInvarianceZScore);
}

std::vector<Settings> make_settings_for_all_moves() {
  return {{.kernel = "pairwise"},
          {.teleported = {"x[0]"}},
          {.kernel = "pairwise", .teleported = {"x[0]"}},
          {.move = "serial-teleport"},
          {.move = "serial-teleport", .teleported = {"x[0]"}},
          {.move = "random-walk"},
          {.move = "stretch"},
          {.move = "mala"},
          {.move = "hmc"}};
}

std::string describe_move(const Settings& settings) {
  return settings.move + " " + settings.kernel + (settings.teleported.empty() ? "" : " in a subset");
}

// The tolerance is 4.5 reported standard errors, a false-alarm rate of 7e-6 per comparison.
TEST(Moves, MatchExactValuesAndReportEvidenceOnlyWhenAvailable) {
  for (const Settings& settings : make_settings_for_all_moves()) {
    SCOPED_TRACE(describe_move(settings));
    const Summary summary = run_to_completion(TwoGaussianMixture{1}.make_model(), settings).summary;
    EXPECT_TRUE(summary.converged);
    EXPECT_NEAR(summary.parameters[0].mean, -0.4, 4.5 * summary.parameters[0].mean_error);
    EXPECT_NEAR(summary.parameters[1].sd, std::sqrt(0.925), 0.05);
    ASSERT_EQ(summary.log_evidence.has_value(),
              settings.move == "hmc" || settings.move == "mala" ||
                  (settings.kernel == "pairwise" && settings.teleported.empty()));
    if (!summary.log_evidence) continue;
    EXPECT_NEAR(*summary.log_evidence, -2 * std::log(42), 4.5 * *summary.log_evidence_error);
  }
}

// Half of the walkers start in each mode, and only teleports can correct those fractions.
TEST(Moves, SerialTeleportRecoversSeparatedModeWeightsUnlikeRandomWalk) {
  Settings settings{.walkers = 100,
                    .sweeps = 1500,
                    .start = {{-30, 0}, {30, 0}},
                    .move = "serial-teleport",
                    .proposal_covariance = {{0.25, 0}, {0, 0.25}},
                    .warm_up = false};
  const Estimate teleport_estimate =
      run_to_completion(TwoGaussianMixture{60}.make_model(), settings).summary.parameters[0];
  EXPECT_NEAR(teleport_estimate.mean, -24, 4.5 * teleport_estimate.mean_error);
  EXPECT_LT(teleport_estimate.mean_error, 0.3);
  settings.move = "random-walk";
  const Summary random_walk_summary =
      run_to_completion(TwoGaussianMixture{60}.make_model(), settings).summary;
  EXPECT_NEAR(random_walk_summary.parameters[0].mean, 0, 0.1);
  EXPECT_FALSE(random_walk_summary.converged);
}

TEST(Moves, SerialTeleportRecoversWeightOfOftenEmptyMode) {
  const Summary summary =
      run_to_completion(TwoGaussianMixture{60}.make_model(), {.walkers = 6, .move = "serial-teleport"})
          .summary;
  EXPECT_TRUE(summary.converged);
  EXPECT_NEAR(summary.parameters[0].mean, -24, 4.5 * summary.parameters[0].mean_error);
}

TEST(Moves, RejectInvalidSettings) {
  const Points single_point{{0, 0}},
      collinear_points{{0, 0}, {1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}, {6, 6}, {7, 7}, {8, 8}};
  const auto make_fixed_covariance_settings = [&](const Points& covariance, const Points& start) {
    return Settings{
        .start = start, .move = "random-walk", .proposal_covariance = covariance, .warm_up = false};
  };
  const std::vector<std::pair<Settings, std::string>> cases{
      {{.move = "hmc"}, "needs a gradient"},
      {{.move = "stretch", .kernel = "pairwise"}, "has no kernel"},
      {{.move = "stretch", .teleported = {"x"}}, "applies only to teleport moves"},
      {{.teleported = {"y[1]"}}, "x[1]"},
      {{.walkers = 1, .kernel = "pairwise"}, "at least 2 walkers"},
      {{.walkers = 5, .move = "stretch"}, "at least 6 walkers"},
      {{.walkers = 100001, .move = "serial-teleport"}, "at most 100000"},
      {{.warm_up = false}, "needs `start`"},
      {{.start = single_point, .warm_up = false}, "at least 8 points"},
      {{.start = collinear_points, .move = "stretch", .warm_up = false}, "full-rank covariance"},
      {{.proposal_covariance = {{1, 0}, {0, 1}}}, "proposal_covariance applies only to"},
      {{.move = "random-walk", .proposal_covariance = {{1, 0}, {0, 1}}}, "needs warm_up = false"},
      {make_fixed_covariance_settings({{1}}, single_point), "2 rows of 2"},
      {make_fixed_covariance_settings({{1, 0.5}, {0, 1}}, single_point), "not symmetric"},
      {make_fixed_covariance_settings({{1, 2}, {2, 1}}, single_point), "positive definite"},
      {make_fixed_covariance_settings({{1, 0}, {0, 1}}, {{0, 0}, {9, 0}}), "point 2 has zero density"}};
  const Model model =
      make_model(make_uniform_parameters(2, 10), [](const double* x) { return x[0] > 8.5 ? -kInfinity : 0; });
  for (const auto& [settings, expected_message] : cases) {
    try {
      run_to_completion(model, settings);
      ADD_FAILURE() << "expected an InputError containing: " << expected_message;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(expected_message), std::string::npos) << error.what();
    }
  }
}

TEST(MovesMpi, ResultIsIndependentOfRankCountAndResumption) {
  const TwoGaussianMixture bimodal_model{4};
  Points start;
  for (RandomStream random{RandomKey(1)}; start.size() < 50;)
    start.push_back(bimodal_model.draw_sample(random));
  for (Settings settings : make_settings_for_all_moves()) {
    for (const bool has_warm_up : {true, false}) {
      const bool is_serial_teleport = settings.move == "serial-teleport";
      settings.warm_up = has_warm_up;
      settings.start = has_warm_up ? Points{} : start;
      settings.walkers = !has_warm_up ? 9 : is_serial_teleport ? 35 : 4201;
      settings.sweeps = 8;
      settings.ess = 1000;
      EXPECT_EQ(
          format_summary_after_resuming(bimodal_model.make_model(), settings, Communicator::get_world(), 3),
          format_summary_exactly(run_to_completion(bimodal_model.make_model(), settings).summary))
          << describe_move(settings) << " " << has_warm_up;
    }
  }
}

}  // namespace
}  // namespace jaunt::testing
