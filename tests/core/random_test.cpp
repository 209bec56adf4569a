#include "core/random.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "core/numbers.hpp"
#include "core/simd.hpp"
#include "core/threefry.hpp"

namespace jaunt {
namespace {

// Returns the Kolmogorov-Smirnov statistic times sqrt(n). Under the null hypothesis it exceeds 2.7 with
// probability 1e-6.
template <class Cdf>
double compute_kolmogorov_statistic(std::vector<double> values, Cdf cdf) {
  std::sort(values.begin(), values.end());
  const auto n = static_cast<double>(values.size());
  double max_deviation = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    max_deviation = std::max(max_deviation, std::abs(cdf(values[i]) - (i + 0.5) / n));
  return max_deviation * std::sqrt(n);
}

double compute_normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

std::vector<double> generate_values(void (*fill_function)(const RandomKey&, std::uint64_t,
                                                          MatrixView<float>)) {
  PaddedMatrix<float> matrix(7, 20000);
  fill_function(RandomKey(1)["test"], 5, matrix);
  std::vector<double> values;
  for (int r = 0; r < matrix.get_row_count(); ++r)
    values.insert(values.end(), matrix[r], matrix[r] + matrix.get_column_count());
  return values;
}

// The expected blocks are those of the reference implementation, Random123.
TEST(Threefry, MatchesReferenceOutput) {
  EXPECT_EQ(compute_threefry({0, 0, 0, 0}, {0, 0, 0, 0}),
            (ThreefryBlock{0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8}));
  EXPECT_EQ(compute_threefry({1, 2, 3, 0xffffffff}, {0xdeadbeef, 5, 6, 7}),
            (ThreefryBlock{0x97c237d3, 0xc12ffa07, 0x24b2c20c, 0x49e05f19}));
}

TEST(Random, FillsMatchExpectedDistributions) {
  EXPECT_LT(compute_kolmogorov_statistic(generate_values(fill_uniform), [](double x) { return x; }), 2.7);
  EXPECT_LT(
      compute_kolmogorov_statistic(generate_values(fill_log_uniform), [](double x) { return std::exp(x); }),
      2.7);
  EXPECT_LT(compute_kolmogorov_statistic(generate_values(fill_normal), compute_normal_cdf), 2.7);
  EXPECT_GT(compute_kolmogorov_statistic(generate_values(fill_normal),
                                         [](double x) { return compute_normal_cdf(1.05 * x); }),
            2.7)
      << "injected fault: standard deviation scaled by 1.05";
}

TEST(Random, StreamIsNormal) {
  RandomStream random(RandomKey(2), 3);
  std::vector<double> values(100000);
  for (double& value : values) value = random.draw_normal();
  EXPECT_LT(compute_kolmogorov_statistic(values, compute_normal_cdf), 2.7);
}

TEST(Random, ValuesDependOnlyOnKeyAndGlobalIndex) {
  PaddedMatrix<float> full_matrix(3, 50), submatrix(3, 9);
  fill_normal(RandomKey(3), 0, full_matrix);
  fill_normal(RandomKey(3), 37, submatrix);
  for (int r = 0; r < 3; ++r) {
    for (int i = 0; i < 9; ++i) EXPECT_EQ(submatrix[r][i], full_matrix[r][37 + i]);
  }
}

TEST(Simd, ExpAndLogHandleSpecialValues) {
  std::vector<double> values{1, -kInfinity, 1e4, std::nan("")};
  apply_exp(values);
  EXPECT_NEAR(values[0], std::numbers::e, 1e-15);
  EXPECT_EQ(values[1], 0);
  EXPECT_EQ(values[2], kInfinity);
  apply_log(values);
  EXPECT_NEAR(values[0], 1, 1e-15);
  EXPECT_EQ(values[1], -kInfinity);
  EXPECT_EQ(values[2], kInfinity);
  EXPECT_TRUE(std::isnan(values[3]));
}

}  // namespace
}  // namespace jaunt
