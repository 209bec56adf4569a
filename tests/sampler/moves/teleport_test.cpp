#include "sampler/moves/teleport.hpp"

#include <gtest/gtest.h>

#include "sampler/fixtures.hpp"
#include "sampler/moves/random_walk.hpp"
#include "sampler/state/proposal_density.hpp"

namespace jaunt::testing {
namespace {

// Scales the walker counts to those of a large ensemble, so that they fully determine the mixture weights
// even with eight walkers.
template <bool kUsesMovingHalf>
class TeleportWithScaledCounts final : public Teleport {
 public:
  using Teleport::Teleport;

 private:
  void prepare_half(Ensemble& ensemble, int moving_half_index, const Sweep& /*sweep*/) override {
    std::vector<std::int64_t> walker_counts = ensemble.count_walkers_by_mode(
        kUsesMovingHalf ? moving_half_index : 1 - moving_half_index, mixture_.get_mode_count());
    for (std::int64_t& walker_count : walker_counts) walker_count *= 10000;
    mixture_weights_ = mixture_.compute_mixture_weights(walker_counts);
  }
};

// Injected fault: a random walk that omits the Hastings term for steps between modes.
class RandomWalkWithoutHastingsTerm final : public TileMove {
 public:
  using TileMove::TileMove;

 private:
  std::int64_t move_tile(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override {
    for (std::size_t i = 0; i < proposals.get_point_count(); ++i) {
      RandomStream random(sweep.key, tile.first_index + i);
      const Gaussian& gaussian =
          mixture_.modes[static_cast<std::size_t>(tile.walkers.get_mode_indices()[i])].gaussian;
      for (int r = 0; r < 2; ++r)
        proposals.get_z()[r][i] =
            tile.walkers.get_z()[r][i] + gaussian.get_marginal_sd(r) * random.draw_normal();
    }
    target_.evaluate_points(proposals);
    evaluate_proposal_density(mixture_, mixture_weights_, proposals);
    return accept_or_reject(tile, proposals, nullptr, sweep.key);
  }
};

template <class MoveType>
double compute_z_score(const TwoGaussianMixture& bimodal_model, std::size_t walker_count) {
  const EvaluationContext context(bimodal_model.make_model(), Communicator::get_self());
  const Target target(context, context.get_space().make_parameterization(TransformKind::identity));
  const MixtureProposal mixture = bimodal_model.make_mismatched_proposal();
  MoveType move(target, mixture);
  return compute_invariance_z_score(
      move, target, mixture, [&](RandomStream& random) { return bimodal_model.draw_sample(random); },
      walker_count, 6000);
}

TEST(Teleport, IsExactAtEightWalkers) {
  EXPECT_LT(compute_z_score<Teleport>({12}, 8), kMaxInvarianceZScore);
  EXPECT_LT(compute_z_score<TeleportWithScaledCounts<false>>({12}, 8), kMaxInvarianceZScore);
}

TEST(Teleport, IsNotExactWhenProposalDependsOnMovingHalf) {
  EXPECT_GT(compute_z_score<TeleportWithScaledCounts<true>>({12}, 8), kMaxInvarianceZScore);
}

TEST(RandomWalk, IsExactForOverlappingModes) {
  EXPECT_LT(compute_z_score<RandomWalk>({2}, 32), kMaxInvarianceZScore);
  EXPECT_GT(compute_z_score<RandomWalkWithoutHastingsTerm>({2}, 32), kMaxInvarianceZScore)
      << "injected fault";
}

template <class MoveType>
double compute_dominant_mode_fraction() {
  const TwoGaussianMixture bimodal_model{60};
  const EvaluationContext context(bimodal_model.make_model(), Communicator::get_world());
  const Target target(context, context.get_space().make_parameterization(TransformKind::identity));
  const MixtureProposal mixture = bimodal_model.make_mismatched_proposal();
  Ensemble ensemble(context, 20000);
  initialize_walkers(ensemble, target, mixture,
                     [](std::size_t i) { return std::vector{i % 2 == 0 ? -30.0 : 30.0, 0.0}; });
  MoveType move(target, mixture);
  for (int sweep_index = 0; sweep_index < 30; ++sweep_index)
    move.run_sweep(ensemble, {sweep_index, RandomKey(1)[sweep_index]});
  return static_cast<double>(ensemble.count_walkers_by_mode(0, 2)[0] +
                             ensemble.count_walkers_by_mode(1, 2)[0]) /
         20000;
}

// The fraction has standard deviation 0.0021, so the false-alarm rate is 2e-6.
TEST(TeleportMpi, RecoversSeparatedModeWeightsUnlikeRandomWalk) {
  EXPECT_NEAR(compute_dominant_mode_fraction<Teleport>(), 0.9, 0.01);
  EXPECT_EQ(compute_dominant_mode_fraction<RandomWalk>(), 0.5);
}

}  // namespace
}  // namespace jaunt::testing
