// Invariance tests of the moves on temperature levels, in one dimension. The walkers start as exact draws
// from independent reference implementations of the densities, and must have the same distribution after
// several sweeps.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "sampler/fixtures.hpp"
#include "sampler/moves/random_walk.hpp"
#include "sampler/moves/teleport.hpp"
#include "sampler/state/proposal_density.hpp"
#include "sampler/tempering/mode_crossing_moves.hpp"
#include "sampler/tempering/parallel_tempering.hpp"
#include "sampler/tempering/simulated_tempering.hpp"

namespace jaunt::testing {
namespace {

constexpr std::size_t kLevelWalkerCount = 30000;
constexpr int kChiSquareBinCount = 20;
// Chi-square with 19 degrees of freedom exceeds this with probability 1e-6.
constexpr double kMaxChiSquare = 63.7;
constexpr double kPriorBound = 6;

// A narrow mode, and a wide, skewed mode that is truncated by the prior bound.
double compute_log_likelihood(double x) {
  return compute_log_add_exp(std::log(2.0) - square((x + 2) / 0.3) / 2,
                             -1.5 - square((x - 3) / (x > 3 ? 2 : 1)) / 2);
}
constexpr std::array kModeCenters{-2.0, 3.0}, kModeScales{0.3, 1.3};

double compute_log_posterior(double x) {
  return std::abs(x) < kPriorBound ? compute_log_likelihood(x) - std::log(2 * kPriorBound) : -kInfinity;
}

double compute_hat_log_density(double x, double beta) {
  const auto compute_score = [&](int j, double b) {
    return compute_log_posterior(kModeCenters[j]) - b * square((x - kModeCenters[j]) / kModeScales[j]) / 2;
  };
  const auto find_closest_mode = [&](double b) { return compute_score(1, b) > compute_score(0, b) ? 1 : 0; };
  const int a = find_closest_mode(beta);
  if (std::abs(x) >= kPriorBound) return beta < 1 ? compute_score(a, beta) : -kInfinity;
  if (a != find_closest_mode(1)) return compute_score(a, beta);
  return beta * compute_log_posterior(x) + (1 - beta) * compute_log_posterior(kModeCenters[a]);
}

double compute_power_log_density(double z, double beta) {
  return -square(z) / 2 + beta * compute_log_likelihood(kPriorBound * std::erf(z / std::sqrt(2.0)));
}

// A cumulative distribution function, tabulated on a fine grid.
class TabulatedCdf {
 public:
  template <class Density>
  explicit TabulatedCdf(Density log_density) {
    for (int i = 0; i < kCellCount; ++i)
      cumulative_masses_.push_back(cumulative_masses_.back() +
                                   std::exp(log_density(-kGridHalfWidth + (i + 0.5) * kCellWidth)));
  }
  double compute_quantile(double probability) const {
    const double target_mass = probability * cumulative_masses_.back();
    const auto i = std::ranges::upper_bound(cumulative_masses_, target_mass) - cumulative_masses_.begin() - 1;
    return -kGridHalfWidth +
           kCellWidth * (static_cast<double>(i) + (target_mass - cumulative_masses_[i]) /
                                                      (cumulative_masses_[i + 1] - cumulative_masses_[i]));
  }

 private:
  static constexpr int kCellCount = 80000;
  static constexpr double kGridHalfWidth = 40, kCellWidth = 2 * kGridHalfWidth / kCellCount;
  std::vector<double> cumulative_masses_{0};
};

class TemperingFixture {
 public:
  TemperingFixture(bool is_power, const std::vector<double>& betas, bool is_simulated = false)
      : context(make_model(make_uniform_parameters(1, kPriorBound),
                           [](const double* x) { return compute_log_likelihood(x[0]); }),
                Communicator::get_self()) {
    const ParameterSpace& space = context.get_space();
    modes.parameterization =
        space.make_parameterization(is_power ? TransformKind::normal_score : TransformKind::identity);
    modes.mode_centers =
        ReplicatedPoints(space, modes.parameterization, {{kModeCenters[0]}, {kModeCenters[1]}});
    const WalkerView mode_centers = modes.mode_centers.get_view();
    Target(context, modes.parameterization).evaluate_points(mode_centers);
    for (const int j : {0, 1}) {
      const std::array scale{kModeScales[j] / (is_power ? 4 : 1)};
      modes.components.push_back({{Gaussian::make_diagonal({mode_centers.get_z()[0][j]}, scale),
                                   mode_centers.get_log_density()[j], true}});
    }
    // For beta > 1, give the two modes different shifts and scales on each level, so that no Jacobian
    // cancels.
    if (betas.back() > 1) modes.components[1].corrections = {{{0.4}, 0.3}, {{0.2}, 0}, {{0.1}, -0.2}};
    for (const double beta : betas) {
      TemperatureLevel& level = levels.emplace_back(context, modes, is_power, beta,
                                                    is_simulated && beta != 1 ? 0 : kLevelWalkerCount);
      const TabulatedCdf& exact_cdf = distributions_.emplace_back([&](double z) {
        return is_power ? compute_power_log_density(z, beta) : compute_hat_log_density(z, beta);
      });
      const ReplicatedPoints points(space, kLevelWalkerCount);
      RandomStream random(RandomKey(5)[levels.size()]);
      for (std::size_t i = 0; i < kLevelWalkerCount; ++i)
        points.get_view().get_z()[0][i] = exact_cdf.compute_quantile(random.draw_uniform());
      level.target->evaluate_points(points.get_view());
      level.recompute_densities(points.get_view());
      level.ensemble.initialize_walkers(points.get_view(),
                                        [](std::size_t walker_index) { return walker_index; });
    }
  }

  /// Returns the chi-square statistic of the walkers on level `level_index`, over equiprobable bins.
  double compute_chi_square(std::size_t level_index) {
    std::vector<double> bin_edges, bin_counts(kChiSquareBinCount);
    for (int b = 1; b < kChiSquareBinCount; ++b)
      bin_edges.push_back(distributions_[level_index].compute_quantile(1.0 * b / kChiSquareBinCount));
    for (const int h : {0, 1}) {
      const WalkerView walkers = levels[level_index].ensemble.get_half(h);
      for (const double z : std::span(walkers.get_z()[0], walkers.get_point_count()))
        bin_counts[std::ranges::upper_bound(bin_edges, z) - bin_edges.begin()] += 1;
    }
    const double expected_count = 1.0 * kLevelWalkerCount / kChiSquareBinCount;
    return std::transform_reduce(
        bin_counts.begin(), bin_counts.end(), 0.0, std::plus(),
        [&](double bin_count) { return square(bin_count - expected_count) / expected_count; });
  }

  const EvaluationContext context;
  LaplaceMixture modes;
  TemperatureLevels levels;

 private:
  std::vector<TabulatedCdf> distributions_;
};

// Returns the chi-square statistic against the density at `beta`, after 12 sweeps of a move that targets the
// density at `move_beta`.
template <class MoveType>
double compute_chi_square_after_sweeps(bool is_power, double beta, double move_beta) {
  TemperingFixture fixture(is_power, {beta});
  const TemperatureLevel level(fixture.context, fixture.modes, is_power, move_beta, 0);
  Ensemble& ensemble = fixture.levels[0].ensemble;
  ensemble.for_each_tile([&](const Tile& tile) { level.recompute_densities(tile.walkers); });
  MoveType move(*level.target, level.mixture);
  std::int64_t accepted_count = 0;
  for (int sweep_index = 0; sweep_index < 12; ++sweep_index)
    accepted_count += move.run_sweep(ensemble, {sweep_index, RandomKey(6)[sweep_index]});
  EXPECT_GT(accepted_count, kLevelWalkerCount);
  return fixture.compute_chi_square(0);
}

TEST(TemperatureLevel, DensityIsInvariantUnderLocalMoves) {
  for (const double beta : {0.03, 0.4, 6.0}) {
    EXPECT_LT(compute_chi_square_after_sweeps<RandomWalk>(false, beta, beta), kMaxChiSquare) << beta;
    EXPECT_GT(compute_chi_square_after_sweeps<RandomWalk>(false, beta, 1.2 * beta), kMaxChiSquare)
        << "injected fault at beta = " << beta;
  }
  for (const double beta : {0.0, 0.3}) {
    EXPECT_LT(compute_chi_square_after_sweeps<RandomWalk>(true, beta, beta), kMaxChiSquare) << beta;
    EXPECT_GT(compute_chi_square_after_sweeps<RandomWalk>(true, beta, beta + 0.05), kMaxChiSquare)
        << "injected fault at beta = " << beta;
  }
}

// Injected faults: an independence mode jump without the proposal density ratio, or an affine mode jump
// without its Jacobian.
template <bool kIsAffine>
class ModeJumpWithoutCorrection final : public TileMove {
 public:
  using TileMove::TileMove;

 private:
  std::int64_t move_tile(const Tile& tile, WalkerView proposals, const Sweep& sweep) const override {
    mixture_.draw_points(mixture_weights_, sweep.key, tile.first_index, proposals.get_z());
    for (std::size_t i = 0; kIsAffine && i < proposals.get_point_count(); ++i) {
      const auto j = static_cast<int>(tile.walkers.get_mode_indices()[i]);
      proposals.get_z()[0][i] = kModeCenters[1 - j] + (tile.walkers.get_z()[0][i] - kModeCenters[j]) *
                                                          kModeScales[1 - j] / kModeScales[j];
    }
    target_.evaluate_points(proposals);
    evaluate_proposal_density(mixture_, mixture_weights_, proposals);
    return accept_or_reject(tile, proposals, nullptr, sweep.key);
  }
};

TEST(TemperatureLevel, DensityIsInvariantUnderModeJumps) {
  for (const double beta : {0.03, 6.0}) {
    EXPECT_LT(compute_chi_square_after_sweeps<Teleport>(false, beta, beta), kMaxChiSquare) << beta;
    EXPECT_LT(compute_chi_square_after_sweeps<AffineModeJump>(false, beta, beta), kMaxChiSquare) << beta;
    EXPECT_GT(compute_chi_square_after_sweeps<ModeJumpWithoutCorrection<false>>(false, beta, beta),
              kMaxChiSquare)
        << "injected fault at beta = " << beta;
    EXPECT_GT(compute_chi_square_after_sweeps<ModeJumpWithoutCorrection<true>>(false, beta, beta),
              kMaxChiSquare)
        << "injected fault at beta = " << beta;
  }
  EXPECT_LT(compute_chi_square_after_sweeps<CrossScaleRandomWalk>(false, 0.03, 0.03), kMaxChiSquare);
  EXPECT_GT(compute_chi_square_after_sweeps<CrossScaleRandomWalk>(false, 0.03, 0.036), kMaxChiSquare)
      << "injected fault";
  EXPECT_LT(compute_chi_square_after_sweeps<Teleport>(true, 0, 0), kMaxChiSquare);
}

// Injected fault: a swap whose acceptance ratio includes only the walker that moves toward beta = 1.
void swap_with_one_sided_acceptance(TemperatureLevels& levels, std::size_t level_index, const RandomKey& key,
                                    LadderCounters& /*counters*/) {
  levels[level_index].ensemble.for_each_tile([&](const Tile& tile) {
    const WalkerView partners = levels[level_index + 1]
                                    .ensemble.get_half(tile.half_index)
                                    .slice_columns(tile.offset, tile.walkers.get_point_count());
    const ReplicatedPoints inner_proposals(levels[level_index].target->context.get_space(),
                                           partners.get_point_count());
    std::vector<double> log_corrections(partners.get_point_count());
    levels[level_index].propose_transition(levels[level_index + 1], partners, inner_proposals.get_view(),
                                           log_corrections.data());
    accept_or_reject(tile, inner_proposals.get_view(), log_corrections.data(), key);
  });
}

const std::vector<std::pair<bool, std::vector<double>>> kLadderTestCases{
    {true, {1, 0.3, 0}}, {false, {1, 0.3, 0.03}}, {false, {1, 3, 20}}};

TEST(ParallelTempering, SwapsPreserveDensityOfEveryLevel) {
  for (const auto& [is_power, betas] : kLadderTestCases) {
    for (const auto swap_levels : {swap_adjacent_levels, swap_with_one_sided_acceptance}) {
      TemperingFixture fixture(is_power, betas);
      LadderCounters counters(3);
      for (std::size_t sweep_index = 0; sweep_index < 8; ++sweep_index)
        swap_levels(fixture.levels, sweep_index % 2, RandomKey(7)[sweep_index], counters);
      const double max_chi_square = std::max(
          {fixture.compute_chi_square(0), fixture.compute_chi_square(1), fixture.compute_chi_square(2)});
      if (swap_levels == swap_with_one_sided_acceptance) {
        EXPECT_GT(max_chi_square, kMaxChiSquare) << "injected fault at last beta = " << betas[2];
      } else {
        EXPECT_LT(max_chi_square, kMaxChiSquare) << betas[2];
        EXPECT_GT(std::min(counters.compute_acceptance_rate(0), counters.compute_acceptance_rate(1)), 0.2);
      }
    }
  }
}

TEST(SimulatedTempering, ExcursionsPreservePosteriorForAnyLevelWeights) {
  for (const auto& [is_power, betas] : kLadderTestCases) {
    // The injected fault moves the walkers of every level under the untempered posterior.
    for (const bool should_inject_fault : {false, true}) {
      TemperingFixture fixture(is_power, betas, true);
      const LevelMoveCallback move_walkers = [&](std::size_t k, int, std::span<const std::size_t>,
                                                 const RandomKey& key) {
        const TemperatureLevel& level = fixture.levels[should_inject_fault ? 0 : k];
        Ensemble& ensemble = fixture.levels[k].ensemble;
        ensemble.for_each_tile([&](const Tile& tile) { level.recompute_densities(tile.walkers); });
        Teleport(*level.target, level.mixture).run_sweep(ensemble, {0, key});
        ensemble.for_each_tile(
            [&](const Tile& tile) { fixture.levels[k].recompute_densities(tile.walkers); });
      };
      LadderCounters counters(3);
      for (int sweep_index = 0; sweep_index < 4; ++sweep_index)
        run_excursions(fixture.levels, std::array{0.3, -0.2}, move_walkers, RandomKey(8)[sweep_index],
                       counters);
      EXPECT_EQ(fixture.compute_chi_square(0) > kMaxChiSquare, should_inject_fault)
          << betas[2] << ": " << fixture.compute_chi_square(0);
      EXPECT_GT(counters[LadderCounters::kRoundTrips], kLevelWalkerCount / 4);
    }
  }
}

TEST(TemperatureLevel, GradientMatchesFiniteDifference) {
  const EvaluationContext context(TwoGaussianMixture{6}.make_model(), Communicator::get_self());
  const ParameterSpace& space = context.get_space();
  for (const TransformKind transform_kind : {TransformKind::identity, TransformKind::normal_score}) {
    LaplaceMixture modes = fit_laplace_mixture(
        context, space.make_parameterization(transform_kind),
        ReplicatedPoints(space, space.make_parameterization(transform_kind), {{-2, 1}, {3.2, 0.1}}));
    ASSERT_EQ(modes.size(), 2);
    modes.components[1].is_regular = false;
    for (const double beta : {0.01, 0.5, transform_kind == TransformKind::identity ? 3.0 : 0.0}) {
      const TemperatureLevel level(context, modes, transform_kind == TransformKind::normal_score, beta, 0);
      for (const double x : {-27.0, -4.0, 0.3, 0.9, 2.5, 7.0}) {
        const double coordinate_scale = transform_kind == TransformKind::identity ? 1 : 0.05,
                     step = 0.01 * coordinate_scale;
        const ReplicatedPoints buffer(space, 3);
        const WalkerView points = buffer.get_view();
        for (int i = 0; i < 3; ++i)
          points.get_z()[0][i] = coordinate_scale * x + (i == 0 ? 0 : i == 1 ? step : -step);
        std::fill_n(points.get_z()[1], 3, 0.2 * coordinate_scale);
        level.target->evaluate_points(points);
        const double log_density = points.get_log_density()[0];
        const double finite_difference =
            (points.get_log_density()[1] - points.get_log_density()[2]) / (2 * step);
        if (log_density == -kInfinity) continue;
        std::array<double, 2> gradient{};
        EXPECT_NEAR(
            level.target->evaluate_point_gradient(points.slice_columns(0, 1), gradient, ErrorPolicy::stop),
            log_density, 1e-9);
        EXPECT_NEAR(gradient[0], finite_difference, 0.01 * (std::abs(finite_difference) + beta))
            << beta << " " << x;
      }
    }
  }
}

}  // namespace
}  // namespace jaunt::testing
