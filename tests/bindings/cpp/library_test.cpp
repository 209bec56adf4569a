#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/temporary_directory.hpp"
#include "jaunt/jaunt.hpp"

namespace jaunt {
namespace {

const std::vector<Parameter> kParameters{{"a", "normal(0, 1)"}, {.name = "fixed", .prior = "", .fixed = 3}};

// With the prior, the posterior is normal(1.5, sqrt(1/2)).
double compute_log_likelihood(std::span<const double> x) { return -(x[0] - x[1]) * (x[0] - x[1]) / 2; }

TEST(Library, SamplesALambda) {
  const Posterior posterior = sample(compute_log_likelihood, kParameters);
  ASSERT_TRUE(posterior.summary.converged && posterior.finished);
  // The tolerance is 5 standard errors, for a false-alarm rate of 1e-6. The prior mean is over 100 standard
  // errors away.
  const Estimate& a = posterior.summary.parameters.at(0);
  EXPECT_NEAR(a.mean, 1.5, 5 * a.mean_error);
  const std::vector<double>& draws = posterior["a"];
  EXPECT_NEAR(std::reduce(draws.begin(), draws.end()) / draws.size(), 1.5,
              5 / std::sqrt(2 * posterior.summary.draws_ess));
  EXPECT_EQ(posterior.log_likelihood.back(), compute_log_likelihood(std::array{draws.back(), 3.0}));
  EXPECT_THROW(posterior["fixed"], InputError);
}

TEST(Library, BatchCallbackGivesSameDrawsAndDerivedQuantities) {
  Functions model;
  model.batch = [](std::span<const double> points, std::span<double> values) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = compute_log_likelihood(points.subspan(2 * i, 2));
  };
  model.derived = {{"twice", [](std::span<const double> x) { return 2 * x[0]; }}};
  const Posterior posterior = sample(model, kParameters);
  EXPECT_EQ(posterior["a"], sample(compute_log_likelihood, kParameters)["a"]);
  EXPECT_EQ(posterior["twice"].back(), 2 * posterior["a"].back());
}

TEST(Library, RejectsInvalidInput) {
  EXPECT_THROW(sample(compute_log_likelihood, {{"a", "nromal(0, 1)"}}), InputError);
  EXPECT_THROW(sample(Functions(), kParameters), InputError);
  EXPECT_THROW(sample(compute_log_likelihood, kParameters, {.walkers = 0}), InputError);
  EXPECT_THROW(sample(compute_log_likelihood, kParameters, {}, {.communicator = MPI_COMM_NULL}), InputError);
}

TEST(Library, RejectsResumeAfterChangeFarFromPosterior) {
  const TemporaryDirectory directory;
  const Execution execution{.communicator = MPI_COMM_SELF, .output = directory.get_path() / "run.h5"};
  const auto sample_with_second_mode = [&](double lower_bound) {
    const auto log_likelihood = [&](std::span<const double> x) {
      return x[0] > lower_bound && x[0] < lower_bound + 4 ? 0 : -x[0] * x[0];
    };
    return sample(log_likelihood, {{"a", "uniform(-50, 50)"}}, {.ess = 200}, execution);
  };
  sample_with_second_mode(100);
  EXPECT_NO_THROW(sample_with_second_mode(200));
  EXPECT_THROW(sample_with_second_mode(31), InputError);
}

TEST(LibraryMpi, NestsModelExceptionAndNextCallSucceeds) {
  try {
    sample([](std::span<const double>) -> double { throw std::domain_error("model error"); }, kParameters);
    FAIL();
  } catch (const RunError& error) {
    EXPECT_THROW(std::rethrow_if_nested(error), std::domain_error);
  }
  EXPECT_TRUE(sample(compute_log_likelihood, kParameters).summary.converged);
}

TEST(LibraryMpi, SplitCommunicatorsRunIndependently) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &group);
  const Settings settings{.seed = 7U + rank % 2};
  const Posterior group_posterior =
      sample(compute_log_likelihood, kParameters, settings, {.communicator = group});
  const Posterior single_rank_posterior =
      sample(compute_log_likelihood, kParameters, settings, {.communicator = MPI_COMM_SELF});
  MPI_Comm_free(&group);
  EXPECT_EQ(group_posterior.draws, single_rank_posterior.draws);
  EXPECT_EQ(group_posterior.summary.log_evidence, single_rank_posterior.summary.log_evidence);
}

TEST(LibraryMpi, CutsAndClustersAGraph) {
  const std::vector<WeightedEdge> triangles{{0, 1}, {1, 2}, {2, 0}, {3, 4}, {4, 5}, {5, 3}, {2, 3, 0.01}};
  const Cut cut = maxcut(6, triangles);
  EXPECT_NEAR(cut.cut, 4.01, 1e-12);
  EXPECT_NEAR(cut.upper_bound, 4.51, 0.01);  // A triangle's relaxation is 9/4.
  const std::vector<QuboEntry> entries{{0, 0, -1}, {1, 1, -2}, {1, 0, 3}};
  const QuboSolution solution = solve_qubo(2, entries, {.search_sweeps = 10});
  EXPECT_EQ(solution.x, (std::vector<std::uint8_t>{0, 1}));
  EXPECT_EQ(solution.objective, -2);
  EXPECT_LE(solution.lower_bound, -2);
  EXPECT_EQ(embed(6, triangles, 2).labels, (std::vector{0, 0, 0, 1, 1, 1}));
}

// The largest eigenvalue of [[1, 2], [2, 1]] + u u', for u = (1, 1), is 5.
TEST(LibraryMpi, SolvesASemidefiniteProgram) {
  const SymmetricMatrix objective{{{0, 0, 1}, {1, 0, 2}, {1, 1, 1}}, {{.values = {1, 1}}}};
  const std::vector<SymmetricMatrix> constraints{{{{0, 0, 1}, {1, 1, 1}}}};
  const SdpSolution solution = solve_sdp(2, objective, constraints, std::vector{1.0});
  EXPECT_EQ(solution.status, "optimal");
  EXPECT_NEAR(solution.upper_bound.value_or(0), 5.00005, 0.00005);
  EXPECT_NEAR(solution.multipliers.at(0), 5, 1e-4);
  EXPECT_NEAR(solution.factor.at(0) * solution.factor.at(solution.column_count), 0.5, 1e-4);
  EXPECT_EQ(solve_sdp(2, objective, constraints, std::vector{-1.0}).status, "infeasible");
  EXPECT_THROW(solve_sdp(2, objective, constraints, {}), InputError);
}

}  // namespace
}  // namespace jaunt
