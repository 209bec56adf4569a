#include <gtest/gtest.h>

#include <array>

#include "sampler/diagnostics/convergence_report.hpp"
#include "sampler/fixtures.hpp"
#include "sampler/moves/teleport.hpp"

namespace jaunt::testing {
namespace {

// Runs 40 teleport sweeps with `proposal` from walkers initialized by `draw_position`, and returns the
// convergence report.
ConvergenceReport run_and_check_convergence(
    const MixtureProposal& proposal, const std::function<std::vector<double>(RandomStream&)>& draw_position) {
  const EvaluationContext context(TwoGaussianMixture{12}.make_model(), Communicator::get_self());
  const Target target(context, context.get_space().make_parameterization(TransformKind::identity));
  Ensemble ensemble(context, 2000);
  RandomStream random(RandomKey(5));
  initialize_walkers(ensemble, target, proposal, [&](std::size_t) { return draw_position(random); });
  RunningEstimator estimator(context, ensemble.get_partition(), {{0, 0, -10}, -8.3},
                             static_cast<int>(proposal.get_mode_count()), false);
  Teleport move(target, proposal);
  for (int sweep_index = 0; sweep_index < 40; ++sweep_index) {
    estimator.begin_sweep(true);
    move.run_sweep(ensemble, {sweep_index, RandomKey(6)[sweep_index], &estimator});
    ensemble.for_each_tile([&](const Tile& tile) { estimator.add_walkers(tile); });
  }
  return check_convergence(context, ensemble, estimator, estimator.compute_estimates(), 0.01);
}

std::vector<double> draw_exact_sample(RandomStream& random) {
  return TwoGaussianMixture{12}.draw_sample(random);
}

// The false-alarm rate is 1e-3.
TEST(ConvergenceReport, PassesWithAdequateProposal) {
  EXPECT_EQ(run_and_check_convergence(TwoGaussianMixture{12}.make_mismatched_proposal(), draw_exact_sample)
                .problems,
            std::vector<std::string>{});
}

TEST(ConvergenceReport, FailsWhenProposalOmitsMode) {
  MixtureProposal proposal = TwoGaussianMixture{12}.make_mismatched_proposal();
  proposal.modes[1] = ModeProposal::make_gaussian(Gaussian::make_diagonal({-9, 3}, std::array{0.5, 0.5}));
  for (ModeProposal& mode_proposal : proposal.modes) mode_proposal.tail_weight = 1e-9;
  EXPECT_EQ(run_and_check_convergence(proposal, draw_exact_sample).recovery_action,
            RecoveryAction::resume_adaptation);
}

TEST(ConvergenceReport, FailsWhenProposalIsTooNarrow) {
  MixtureProposal proposal = TwoGaussianMixture{12}.make_mismatched_proposal();
  proposal.modes[0] = ModeProposal::make_gaussian(Gaussian::make_diagonal({-6, 0}, std::array{0.1, 0.1}));
  proposal.modes[0].tail_weight = 1e-4;
  const auto draw_near_center = [](RandomStream& random) {
    return std::vector{-6 + 0.1 * random.draw_normal(), 0.1 * random.draw_normal()};
  };
  EXPECT_EQ(run_and_check_convergence(proposal, draw_near_center).recovery_action,
            RecoveryAction::resume_adaptation);
}

}  // namespace
}  // namespace jaunt::testing
