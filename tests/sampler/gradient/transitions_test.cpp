// Each transition starts from exact draws, and must leave a few statistics unchanged. With at most 4
// statistics and 4.8 standard errors, the false-alarm rate of a test is below 1e-5.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "sampler/gradient/annealed_teleport.hpp"
#include "sampler/gradient/bridge_estimator.hpp"
#include "sampler/gradient/gradient_fixtures.hpp"
#include "sampler/gradient/hmc_transition.hpp"
#include "sampler/gradient/mode_jumps.hpp"

namespace jaunt::testing {
namespace {

using TileTransition = std::function<void(const RandomKey&, ChainView)>;

double compute_chain_invariance_z_score(const Target& target, const Chains& initial_chains,
                                        const TileTransition& run_transition, double threshold) {
  Chains chains;
  chains.assign_columns(initial_chains.get_view());
  for (int iteration = 0; iteration < 3; ++iteration) {
    for_each_chain_tile(target.context, chains.get_view(),
                        [&](ChainView tile) { run_transition(RandomKey(7)[iteration], tile); });
  }
  const auto compute_statistics = [&](ChainView view, std::size_t i) {
    const double first = view.get_z()[0][i];
    return std::array{first, square(first), first < threshold ? 1.0 : 0.0,
                      view.get_walkers().get_log_density()[i]};
  };
  std::array<double, 4> sums{}, square_sums{};
  for (std::size_t i = 0; i < chains.get_chain_count(); ++i) {
    const auto before = compute_statistics(initial_chains.get_view(), i),
               after = compute_statistics(chains.get_view(), i);
    for (std::size_t s = 0; s < sums.size(); ++s) {
      sums[s] += after[s] - before[s];
      square_sums[s] += square(after[s] - before[s]);
    }
  }
  double max_z_score = 0;
  for (std::size_t s = 0; s < sums.size(); ++s)
    max_z_score = std::max(max_z_score, std::abs(sums[s]) / std::sqrt(square_sums[s] + 1e-300));
  return max_z_score;
}

class FunnelTransitionTest : public ::testing::Test {
 protected:
  Chains draw_exact_chains(std::size_t chain_count) const {
    RandomStream random{RandomKey(3)};
    Points points(chain_count);
    for (std::vector<double>& point : points) {
      const double log_scale = 1.5 * random.draw_normal();
      point = {log_scale, std::exp(log_scale) * random.draw_normal(),
               std::exp(log_scale) * random.draw_normal()};
    }
    return make_evaluated_chains(target_, points);
  }
  TileTransition make_transition(TransitionOptions::Stability stability) const {
    return [this, stability](const RandomKey& key, ChainView tile) {
      run_hmc_transition([this](std::size_t) -> const Target& { return target_; }, mixture_,
                         {.max_step_count = 8, .stability = stability}, key, tile);
    };
  }

  const EvaluationContext context_{make_funnel_model(3, 1.5), Communicator::get_self()};
  const Target target_{context_, context_.get_space().make_parameterization(TransformKind::identity)};
  // The step size is unstable in a quarter of the funnel.
  const ModeMixture mixture_{{{.mean = {0, 0, 0},
                               .metric = LowRankMetric(std::vector(3, 1.0)),
                               .step_size = 0.7,
                               .integration_time = 2}}};
};

TEST_F(FunnelTransitionTest, RefinedTrajectoriesPreserveTheTarget) {
  const TileTransition run_refined = make_transition(TransitionOptions::Stability::refine_step_size);
  const Chains chains = draw_exact_chains(30000);
  EXPECT_LT(compute_chain_invariance_z_score(target_, chains, run_refined, -1), kMaxInvarianceZScore);

  // The injected fault also selects the step size by stability, but without testing the reverse trajectory.
  const TileTransition run_unrefined = make_transition(TransitionOptions::Stability::reject);
  const auto run_faulty = [&](const RandomKey& key, ChainView tile) {
    run_unrefined(key, tile);
    Chains retried;
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < tile.get_chain_count(); ++i) {
      if (tile.get_divergence_flags()[i] > 0) columns.push_back(i);
    }
    ModeMixture fine_mixture = mixture_;
    fine_mixture.modes[0].step_size /= 8;
    run_hmc_transition([&](std::size_t) -> const Target& { return target_; }, fine_mixture,
                       {.max_step_count = 64, .stability = TransitionOptions::Stability::reject}, key,
                       retried.assign_columns(tile, columns));
    for (std::size_t c = 0; c < columns.size(); ++c)
      copy_column(retried.get_view().matrix, c, tile.matrix, columns[c]);
  };
  EXPECT_GT(compute_chain_invariance_z_score(target_, chains, run_faulty, -1), kMaxInvarianceZScore);
}

TEST_F(FunnelTransitionTest, RefinementMovesChainsInTheNeckAndFlagsThoseBeyondIt) {
  const auto run_from_log_scale = [&](double log_scale, TransitionOptions::Stability stability) {
    Chains chains = make_evaluated_chains(target_, Points(200, {log_scale, std::exp(log_scale), 0}));
    make_transition(stability)(RandomKey(1), chains.get_view());
    const ChainView view = chains.get_view();
    const double* rejection_counts = view.get_walkers().get_consecutive_rejections();
    return std::pair(std::count(rejection_counts, rejection_counts + 200, 0.0),
                     std::count(view.get_divergence_flags(), view.get_divergence_flags() + 200, 1.0));
  };
  EXPECT_EQ(run_from_log_scale(-3, TransitionOptions::Stability::reject).first, 0);
  EXPECT_GT(run_from_log_scale(-3, TransitionOptions::Stability::refine_step_size).first, 50);
  EXPECT_EQ(run_from_log_scale(-12, TransitionOptions::Stability::refine_step_size).second, 200);
}

// The modes overlap, and their approximations have deliberately incorrect scales and weights.
class ModeTransitionTest : public ::testing::Test {
 protected:
  Chains draw_exact_chains(std::size_t chain_count) const {
    RandomStream random{RandomKey(4)};
    Points points(chain_count);
    for (std::vector<double>& point : points) point = posterior_.draw_sample(random);
    Chains chains = make_evaluated_chains(target_, points);
    resample_mode_indices(mixture_, RandomKey(5), chains.get_view());
    return chains;
  }
  double compute_z_score(const TileTransition& run_transition) const {
    return compute_chain_invariance_z_score(target_, draw_exact_chains(20000), run_transition, 0);
  }

  const TwoGaussianMixture posterior_{2.5};
  const EvaluationContext context_{posterior_.make_model(), Communicator::get_self()};
  const Target target_{context_, context_.get_space().make_parameterization(TransformKind::identity)};
  const ModeMixture mixture_{
      {{.mean = {-1, 0},
        .metric = LowRankMetric({1.3, 0.8}, {0.6, 0.8}, {2}),
        .weight = 0.3,
        .step_size = 0.5},
       {.mean = {1.25, 0}, .metric = LowRankMetric({0.4, 0.7}), .weight = 0.7, .step_size = 0.8}}};
};

TEST_F(ModeTransitionTest, TrajectoriesPreserveTheTargetOnlyWithTheResponsibilities) {
  const auto make_transition = [&](double exponent) {
    return [this, exponent](const RandomKey& key, ChainView tile) {
      run_hmc_transition([this](std::size_t) -> const Target& { return target_; }, mixture_,
                         {.max_step_count = 4, .responsibility_exponent = exponent}, key, tile);
      resample_mode_indices(mixture_, key["mode"], tile);
    };
  };
  EXPECT_LT(compute_z_score(make_transition(1)), kMaxInvarianceZScore);
  EXPECT_GT(compute_z_score(make_transition(0)), kMaxInvarianceZScore) << "injected fault";
}

TEST_F(ModeTransitionTest, AffineJumpsPreserveTheTargetOnlyWithExactModeIndices) {
  EXPECT_LT(compute_z_score([&](const RandomKey& key, ChainView tile) {
              run_affine_jumps(target_, mixture_, key, tile);
            }),
            kMaxInvarianceZScore);
  const auto run_faulty = [&](const RandomKey& key, ChainView tile) {
    std::fill_n(tile.get_walkers().get_mode_indices(), tile.get_chain_count(), 0.0);
    run_affine_jumps(target_, mixture_, key, tile);
  };
  EXPECT_GT(compute_z_score(run_faulty), kMaxInvarianceZScore) << "injected fault";
}

TEST_F(ModeTransitionTest, AnnealedTeleportsPreserveTheTargetAndGiveTheEvidence) {
  for (const int level_count : {0, 3}) {
    EXPECT_LT(compute_z_score([&](const RandomKey& key, ChainView tile) {
                run_annealed_teleports(target_, mixture_, level_count, key, tile);
              }),
              kMaxInvarianceZScore)
        << level_count;
    const Chains chains = draw_exact_chains(8000);
    BridgeEstimator estimator;
    estimator.add_round(
        run_annealed_teleports(target_, mixture_, level_count, RandomKey(6), chains.get_view()), 0);
    const ValueWithError log_evidence = estimator.compute_log_evidence().value();
    EXPECT_NEAR(log_evidence.value, -2 * std::log(45), kMaxZScore * log_evidence.error) << level_count;
    EXPECT_LT(log_evidence.error, 0.03);
  }
}

// For Gaussian log weights of variance v, the means are log Z - v / 2 and log Z + v / 2.
std::vector<PathWeights> draw_path_weights(double log_evidence, double variance, std::size_t pair_count,
                                           RandomStream& random) {
  std::vector<PathWeights> weights(pair_count);
  for (auto& [forward, reverse] : weights) {
    forward = log_evidence - variance / 2 + std::sqrt(variance) * random.draw_normal();
    reverse = log_evidence + variance / 2 + std::sqrt(variance) * random.draw_normal();
  }
  return weights;
}

// The root mean square of 300 z-scores has a standard error of 0.04: a false-alarm rate of 1e-6.
TEST(BridgeEstimator, StandardErrorsAreCalibrated) {
  RandomStream random{RandomKey(8)};
  double sum_of_squares = 0;
  for (int replicate = 0; replicate < 300; ++replicate) {
    BridgeEstimator estimator;
    for (int round = 0; round < 8; ++round) estimator.add_round(draw_path_weights(-500, 9, 64, random), 0);
    const ValueWithError estimate = estimator.compute_log_evidence().value();
    sum_of_squares += square((estimate.value + 500) / estimate.error);
  }
  EXPECT_NEAR(std::sqrt(sum_of_squares / 300), 1, 0.2);
}

TEST(BridgeEstimator, GivesNoEstimateWithoutOverlapAndAddsLevels) {
  RandomStream random{RandomKey(9)};
  BridgeEstimator estimator;
  for (int round = 0; round < 16; ++round) {
    estimator.add_round(draw_path_weights(0, 100, 64, random), 0);
    EXPECT_FALSE(estimator.compute_log_evidence());
  }
  EXPECT_GT(estimator.get_level_count(), 0);
}

}  // namespace
}  // namespace jaunt::testing
