#include "proposal/mixture/mixture_proposal.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "proposal/mixture/pruned_mode_sum.hpp"

namespace jaunt {
namespace {

// A square lattice of correlated modes with unequal widths and masses. The second coordinate has units 1000
// times smaller than the first.
MixtureProposal make_lattice_proposal(int side_length, double spacing) {
  MixtureProposal proposal;
  RandomStream random(RandomKey(11));
  for (int k = 0; k < side_length * side_length; ++k) {
    const double sd = 0.5 + random.draw_uniform();
    const int row = k / side_length, column = k % side_length;
    proposal.modes.push_back(ModeProposal::make_gaussian(
        Gaussian({spacing * column, 1000 * spacing * row}, {sd, 500 * random.draw_normal(), 0, 800})));
    proposal.mode_masses.push_back(std::exp(random.draw_normal()));
  }
  const double total_mass = std::reduce(proposal.mode_masses.begin(), proposal.mode_masses.end());
  for (double& mass : proposal.mode_masses) mass /= total_mass;
  const double radius = spacing * side_length / 2;
  proposal.defensive_components = {
      {0.05, Gaussian::make_diagonal({radius, 1000 * radius}, std::array{radius, 1000 * radius})}};
  return proposal;
}

PaddedMatrix<double> draw_from_mixture(const MixtureProposal& proposal, std::size_t point_count) {
  PaddedMatrix<double> z(2, point_count);
  proposal.draw_points(proposal.compute_mixture_weights(), RandomKey(12), 0, z);
  return z;
}

struct MixtureValues {
  std::vector<double> log_densities, mode_indices;
};

MixtureValues evaluate_mixture(const MixtureProposal& proposal, MatrixView<const double> z) {
  MixtureValues values{std::vector<double>(z.column_count), std::vector<double>(z.column_count)};
  proposal.compute_log_density(proposal.compute_mixture_weights(), z, values.log_densities.data(),
                               values.mode_indices.data());
  return values;
}

void expect_exhaustive_sum(const MixtureProposal& proposal) {
  constexpr std::size_t kPointCount = 320;
  const PaddedMatrix<double> z = draw_from_mixture(proposal, kPointCount);
  const std::vector<double> weights = proposal.compute_mixture_weights();
  const auto& [defensive_weight, defensive_gaussian] = proposal.defensive_components.front();
  std::vector<float> log_densities(kPointCount);
  defensive_gaussian.compute_student_t_log_density(z, log_densities.data());
  std::vector<double> sums(kPointCount), best_scores(kPointCount), best_indices(kPointCount);
  for (std::size_t i = 0; i < kPointCount; ++i)
    sums[i] = defensive_weight * std::exp(double{log_densities[i]});
  for (std::size_t k = 0; k < proposal.get_mode_count(); ++k) {
    proposal.modes[k].compute_log_density(z, log_densities.data());
    for (std::size_t i = 0; i < kPointCount; ++i) {
      const double density = std::exp(double{log_densities[i]});
      sums[i] += (1 - defensive_weight) * weights[k] * density;
      if (proposal.mode_masses[k] * density > best_scores[i]) best_indices[i] = static_cast<double>(k);
      best_scores[i] = std::max(best_scores[i], proposal.mode_masses[k] * density);
    }
  }
  const MixtureValues values = evaluate_mixture(proposal, z);
  for (std::size_t i = 0; i < kPointCount; ++i)
    EXPECT_NEAR(values.log_densities[i], std::log(sums[i]), 3e-5) << "point " << i;
  EXPECT_EQ(values.mode_indices, best_indices);

  const MixtureValues slice_values = evaluate_mixture(proposal, z.get_view().slice_columns(37, 101));
  EXPECT_TRUE(
      std::ranges::equal(slice_values.log_densities, std::span(values.log_densities).subspan(37, 101)));
}

TEST(MixtureProposal, DensityEqualsExhaustiveSum) {
  for (const auto& [side_length, spacing] : {std::pair{3, 30.0}, {50, 30.0}, {24, 1.0}})
    expect_exhaustive_sum(make_lattice_proposal(side_length, spacing));
}

TEST(MixtureProposal, DensityFollowsModifiedModes) {
  MixtureProposal proposal = make_lattice_proposal(24, 100);
  expect_exhaustive_sum(proposal);
  std::ranges::reverse(proposal.modes);
  expect_exhaustive_sum(proposal);
  for (ModeProposal& mode : proposal.modes) mode.tail_weight = 0.2;
  expect_exhaustive_sum(proposal);

  WeightedPoints points{PaddedMatrix<float>(2, 1), {1}, {0}};
  for (std::size_t k = 0; k < proposal.get_mode_count(); k += 7)
    proposal.modes[k].autoregressive = {proposal.modes[k].gaussian, {points, 0, RandomKey(13)}};
  expect_exhaustive_sum(proposal);
}

// add_modes() returns nullopt after visiting a fixed fraction of the nodes.
TEST(MixtureProposal, SeparatedModesNeedNoExhaustiveSum) {
  const MixtureProposal proposal = make_lattice_proposal(50, 30);
  const std::vector<double> weights = proposal.compute_mixture_weights();
  const PrunedModeSum pruned_sum(proposal, weights, 1);
  for (std::size_t k = 0; k < proposal.get_mode_count(); k += 13) {
    const auto sum = pruned_sum.add_modes(proposal.modes[k].gaussian.get_mean(), {-1e30, -1e30, 0});
    EXPECT_EQ(sum.transform([](PartialModeSum value) { return value.best_mode_index; }), static_cast<int>(k));
  }
}

// Pearson's statistic has 1599 degrees of freedom, and exceeds 1900 with probability below 1e-6.
TEST(MixtureProposal, DrawsFollowMixtureWeights) {
  constexpr int kSideLength = 40, kDrawCount = 200000;
  constexpr double kSpacing = 300;
  MixtureProposal proposal = make_lattice_proposal(kSideLength, kSpacing);
  proposal.defensive_components.clear();
  const PaddedMatrix<double> z = draw_from_mixture(proposal, kDrawCount);
  const auto get_cell = [](double position) {
    return std::clamp<long>(std::lround(position / kSpacing), 0, kSideLength - 1);
  };
  std::vector<double> counts(proposal.get_mode_count());
  for (int i = 0; i < kDrawCount; ++i) ++counts[get_cell(z[0][i]) + kSideLength * get_cell(z[1][i] / 1000)];
  const auto compute_statistic = [&](std::span<const double> weights) {
    double statistic = 0;
    for (std::size_t k = 0; k < counts.size(); ++k)
      statistic += square(counts[k] - kDrawCount * weights[k]) / (kDrawCount * weights[k]);
    return statistic;
  };
  std::vector<double> weights = proposal.compute_mixture_weights();
  EXPECT_LT(compute_statistic(weights), 1900);
  std::ranges::rotate(weights, weights.begin() + 1);
  EXPECT_GT(compute_statistic(weights), 1900) << "injected fault: weights of other modes";
}

TEST(ClusterComponents, MergesOverlappingPairsOnLattice) {
  std::vector<GaussianComponent> components = make_lattice_proposal(70, 30).collect_components();
  const std::size_t mode_count = components.size();
  for (std::size_t k = 0; k < mode_count; ++k) {
    const Gaussian gaussian = components[k].gaussian;
    components.push_back(
        {components[k].weight / 2,
         Gaussian({gaussian.get_mean()[0], gaussian.get_mean()[1] + 1200}, gaussian.get_cholesky_factor())});
  }
  const std::vector<int> labels = cluster_components(components);
  for (std::size_t c = 0; c < labels.size(); ++c) ASSERT_EQ(labels[c], static_cast<int>(c % mode_count));
}

}  // namespace
}  // namespace jaunt
