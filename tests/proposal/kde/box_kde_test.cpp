#include "proposal/kde/box_kde.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "core/numbers.hpp"
#include "proposal/kde/incremental_gaussian_kde.hpp"

namespace jaunt {
namespace {

// Returns a correlated component at the origin and a narrow component at 4.
std::vector<GaussianComponent> make_two_components(int d) {
  std::vector<double> cholesky_factor(static_cast<std::size_t>(d) * d);
  for (int c = 0; c < d; ++c) {
    for (int r = c; r < d; ++r) cholesky_factor[c * d + r] = r == c ? 1 : 0.3;
  }
  return {{0.7, Gaussian(std::vector(d, 0.0), cholesky_factor)},
          {0.3, Gaussian::make_diagonal(std::vector(d, 4.0), std::vector(d, 0.05))}};
}

// Cycles through two points from the wide component, one from the narrow component, one in a tight cluster, a
// duplicate and an isolated point.
PaddedMatrix<double> make_edge_case_points(int d, std::size_t point_count, std::uint64_t seed) {
  PaddedMatrix<double> points(d, point_count);
  RandomStream random{RandomKey(seed)};
  for (std::size_t i = 0; i < point_count; ++i) {
    const double means[] = {0, 0, 4, 1, -1, 0}, standard_deviations[] = {1, 1, 0.05, 1e-7, 0, 300};
    for (int r = 0; r < d; ++r)
      points[r][i] = means[i % 6] + standard_deviations[i % 6] * random.draw_normal();
  }
  return points;
}

// Returns, at each column of `z`, the mean over all kernels of 1 / volume if the kernel contains the point,
// and 0 otherwise.
std::vector<double> compute_brute_force_density(const BoxKde& kde, std::size_t center_count,
                                                MatrixView<const double> z) {
  std::vector<double> densities(z.column_count);
  PaddedMatrix<double> u(z.row_count, z.column_count);
  for (std::size_t k = 0; k < center_count; ++k) {
    const auto [gaussian, bounds] = kde.get_kernel(k);
    gaussian.whiten(z, u);
    double volume = std::exp(gaussian.get_log_det_cholesky());
    for (int r = 0; r < z.row_count; ++r) volume *= bounds[2 * r + 1] - bounds[2 * r];
    for (std::size_t i = 0; i < z.column_count; ++i) {
      int r = 0;
      while (r < z.row_count && u[r][i] >= bounds[2 * r] && u[r][i] < bounds[2 * r + 1]) ++r;
      if (r == z.row_count) densities[i] += 1 / volume / static_cast<double>(center_count);
    }
  }
  return densities;
}

TEST(BoxKde, MatchesBruteForceForClusteredDuplicatedAndIsolatedPoints) {
  for (const int d : {1, 2, 3, 4, 7}) {
    for (const std::size_t point_count : {1, 33, 1500}) {
      const PaddedMatrix<double> centers = make_edge_case_points(d, point_count, 1),
                                 query_points = make_edge_case_points(d, 301, 2);
      BoxKde kde(Communicator::get_self(), make_two_components(d));
      kde.build_kernels(Partition(point_count, Communicator::get_self()), centers);
      PaddedMatrix<double> draws(d, 301);
      kde.draw_points(RandomKey(3), 0, draws);
      for (const MatrixView<const double> z :
           {centers.get_view(), query_points.get_view(), std::as_const(draws).get_view()}) {
        std::vector<double> log_densities(z.column_count);
        kde.compute_log_density(z, log_densities.data());
        const std::vector<double> expected = compute_brute_force_density(kde, point_count, z);
        for (std::size_t i = 0; i < z.column_count; ++i) {
          ASSERT_NEAR(std::exp(log_densities[i]), expected[i], 1e-6 * expected[i])
              << d << " " << point_count << " " << i;
          ASSERT_TRUE(expected[i] > 0 || z.data == query_points.get_view().data);
        }
      }
    }
  }
}

// If g is the density of the draws, the mean of f / g over the draws estimates the integral of f. The
// tolerance is 5 standard errors, a false-alarm rate of 6e-7, and is small enough to detect a factor of 1.05.
TEST(BoxKde, DrawsMatchEvaluatedDensity) {
  constexpr std::size_t kDrawCount = 100000;
  const PaddedMatrix<double> centers = make_edge_case_points(2, 6000, 1);
  BoxKde kde(Communicator::get_self(), make_two_components(2));
  kde.build_kernels(Partition(centers.get_column_count(), Communicator::get_self()), centers);
  PaddedMatrix<double> z(2, kDrawCount);
  kde.draw_points(RandomKey(3), 0, z);
  std::vector<double> log_proposal_density(kDrawCount);
  kde.compute_log_density(z, log_proposal_density.data());
  double sum = 0, sum_of_squares = 0;
  for (std::size_t i = 0; i < kDrawCount; ++i) {
    const double term =
        std::max(std::abs(z[0][i]), std::abs(z[1][i])) < 0.5 ? std::exp(-log_proposal_density[i]) : 0;
    sum += term / kDrawCount;
    sum_of_squares += square(term / kDrawCount);
  }
  EXPECT_NEAR(sum, 1, 5 * std::sqrt(sum_of_squares));
  EXPECT_LT(5 * std::sqrt(sum_of_squares), 0.1);
}

// Returns this rank's draws, each followed by its log g.
std::vector<double> draw_and_evaluate_points(const Communicator& communicator, std::size_t center_count,
                                             std::size_t draw_count) {
  const PaddedMatrix<double> centers = make_edge_case_points(3, center_count, 1);
  const Partition center_partition(center_count, communicator), draw_partition(draw_count, communicator);
  BoxKde kde(communicator, make_two_components(3));
  kde.build_kernels(center_partition, centers.get_view().slice_columns(center_partition.get_first_index(),
                                                                       center_partition.get_local_count()));
  PaddedMatrix<double> results(4, draw_partition.get_local_count());
  kde.draw_points(RandomKey(3), draw_partition.get_first_index(), results.get_view().slice_rows(0, 3));
  kde.compute_log_density(results.get_view().slice_rows(0, 3), results[3]);
  std::vector<double> values(4 * results.get_column_count());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = results[static_cast<int>(i % 4)][i / 4];
  return values;
}

// In the first case some ranks have no kernels or points. The last case needs two chunks.
TEST(BoxKdeMpi, IsBitwiseIdenticalForAnyRankCount) {
  for (const auto& [center_count, draw_count] : {std::pair{1, 2}, {5000, 3001}, {200, 750000}}) {
    EXPECT_TRUE(Communicator::get_world().all_gather(
                    draw_and_evaluate_points(Communicator::get_world(), center_count, draw_count)) ==
                draw_and_evaluate_points(Communicator::get_self(), center_count, draw_count))
        << center_count;
  }
}

TEST(IncrementalGaussianKde, MaintainsKernelSumsUnderPointReplacement) {
  constexpr std::size_t kPointCount = 40;
  const std::vector<GaussianComponent> components = make_two_components(2);
  PaddedMatrix<double> points = make_edge_case_points(2, kPointCount, 1);
  const PaddedMatrix<double> candidates = make_edge_case_points(2, 500, 2);
  IncrementalGaussianKde kde(components);
  kde.assign_points(points, 0.1);
  // Includes the constant factor of IncrementalGaussianKde, which is e times the first component's Cholesky
  // determinant.
  const auto evaluate_kernel = [&](std::size_t point_index, std::size_t source_index) {
    PaddedMatrix<float> log_densities(2, 1);
    for (const int c : {0, 1})
      components[c].gaussian.compute_log_density(points.get_view().slice_columns(source_index, 1),
                                                 log_densities[c]);
    const Gaussian& gaussian =
        components[log_densities[0][0] + std::log(0.7 / 0.3) > log_densities[1][0] ? 0 : 1].gaussian;
    PaddedMatrix<double> displacement(2, 1);
    for (int r = 0; r < 2; ++r) displacement[r][0] = (points[r][point_index] - points[r][source_index]) / 0.1;
    gaussian.whiten_displacements(displacement, displacement);
    return std::exp(1 - gaussian.get_log_det_cholesky() -
                    (square(displacement[0][0]) + square(displacement[1][0])) / 2);
  };
  for (std::size_t i = 0; i < candidates.get_column_count(); ++i) {
    const std::size_t replaced_index = RandomStream(RandomKey(3), i).draw_index(kPointCount);
    kde.evaluate_candidate(candidates.get_view().slice_columns(i, 1));
    kde.replace_point(replaced_index);
    copy_column(candidates.get_view(), i, points.get_view(), replaced_index);
    for (std::size_t l = 0; l < kPointCount && i % 10 == 0; ++l) {
      double expected = 0;
      for (std::size_t k = 0; k < kPointCount; ++k) expected += k == l ? 0 : evaluate_kernel(l, k);
      ASSERT_NEAR(kde.get_kernel_sums()[l], expected, 1e-8 * expected + 1e-300) << i << " " << l;
    }
  }
}

}  // namespace
}  // namespace jaunt
