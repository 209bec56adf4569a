// The sampling phase with thousands of modes, starting from an exact proposal.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>

#include "core/numbers.hpp"
#include "sampler/fixtures.hpp"
#include "sampler/sampling_phase.hpp"
#include "sampler/state/proposal_density.hpp"

namespace jaunt::testing {
namespace {

// The weights' z-scores have a mean square of 1 +- 0.03, so the false-alarm rate is that of the evidence.
TEST(ManyModes, LatticeHasExpectedEvidenceAndWeightsSlow) {
  constexpr int kSideLength = 64, kModeCount = kSideLength * kSideLength, kSweepCount = 200;
  constexpr double kSpacing = 40, kHalfWidth = kSideLength * kSpacing / 2;
  const auto compute_log_likelihood = [](const double* x) {
    return -(square(std::remainder(x[0] - kSpacing / 2, kSpacing)) +
             square(std::remainder(x[1] - kSpacing / 2, kSpacing))) /
           2;
  };
  const EvaluationContext context(make_model(make_uniform_parameters(2, kHalfWidth), compute_log_likelihood),
                                  Communicator::get_self());
  const ParameterSpace& space = context.get_space();
  const double expected_log_evidence = std::log(2 * std::numbers::pi / square(kSpacing));

  AdaptationResult adaptation;
  adaptation.parameterization = space.make_parameterization(TransformKind::identity);
  Points centers;
  for (int row = 0; row < kSideLength; ++row) {
    for (int column = 0; column < kSideLength; ++column) {
      centers.push_back({(row + 0.5) * kSpacing - kHalfWidth, (column + 0.5) * kSpacing - kHalfWidth});
      adaptation.proposal.modes.push_back(
          ModeProposal::make_gaussian(Gaussian::make_diagonal(centers.back(), std::array{1.1, 1.1})));
    }
  }
  adaptation.proposal.mode_masses.assign(kModeCount, 1.0 / kModeCount);
  adaptation.centering_offsets = {{0, 0, 0}, expected_log_evidence};
  adaptation.initial_points = ReplicatedPoints(space, adaptation.parameterization, centers);
  adaptation.ess = kModeCount;
  adaptation.expected_acceptance_rate = 0.8;
  const WalkerView points = adaptation.initial_points.get_view();
  Target(context, adaptation.parameterization).evaluate_distributed(points, context.model.on_error);
  evaluate_proposal_density(adaptation.proposal, adaptation.proposal.compute_mixture_weights(), points);

  Settings settings;
  settings.walkers = 1024;
  const ResolvedSettings resolved_settings(space, settings);
  SamplingPhase phase(context, resolved_settings, std::move(adaptation), RandomKey(31));
  while (phase.get_sweep_count() < kSweepCount) phase.run_sweep();
  Result result;
  result.summary.parameters.resize(2);
  phase.fill_result(result);

  const Summary& summary = result.summary;
  EXPECT_NEAR(*summary.log_evidence, expected_log_evidence, kMaxZScore * *summary.log_evidence_error);
  ASSERT_EQ(summary.modes.size(), kModeCount);
  double sum_of_squares = 0;
  for (const Mode& mode : summary.modes) {
    sum_of_squares += square((mode.weight - 1.0 / kModeCount) / mode.weight_error);
    EXPECT_GT(compute_log_likelihood(mode.mean.data()), -1) << "a mode's mean is not near a lattice site";
  }
  EXPECT_NEAR(sum_of_squares / kModeCount, 1, 0.3);
}

}  // namespace
}  // namespace jaunt::testing
