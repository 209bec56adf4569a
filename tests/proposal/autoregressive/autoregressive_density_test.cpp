#include "proposal/autoregressive/autoregressive_density.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <ranges>

#include "core/byte_archive.hpp"
#include "core/numbers.hpp"
#include "proposal/autoregressive/network_passes.hpp"

namespace jaunt {
namespace {

using Point = std::vector<double>;

// A density with zero mean and identity covariance, defined by a map from standard normal noise and its
// inverse.
struct StandardizedDensity {
  int dimension;
  std::function<void(Point&)> transform_from_noise;
  std::function<double(Point&)> transform_to_noise;  // Returns the log Jacobian determinant.

  double compute_log_density(MatrixView<const float> points, std::size_t i) const {
    Point x(dimension);
    for (int j = 0; j < dimension; ++j) x[j] = points[j][i];
    const double log_jacobian = transform_to_noise(x);
    return log_jacobian -
           (std::inner_product(x.begin(), x.end(), x.begin(), 0.0) + dimension * kLogTwoPi) / 2;
  }

  WeightedPoints draw_sample(std::size_t point_count) const {
    WeightedPoints result{
        PaddedMatrix<float>(dimension, point_count), std::vector<float>(point_count, 1.F / point_count), {}};
    RandomStream random(RandomKey(1));
    Point x(dimension);
    for (std::size_t i = 0; i < point_count; ++i) {
      for (double& value : x) value = random.draw_normal();
      transform_from_noise(x);
      for (int j = 0; j < dimension; ++j) result.points[j][i] = x[j];
      result.log_volumes.push_back(-std::log(point_count) - compute_log_density(result.points, i));
    }
    return result;
  }
};

StandardizedDensity make_normal_density(int dimension) {
  return {dimension, [](Point&) {}, [](Point&) { return 0.0; }};
}

// Pairs (a, a^2 + 0.3 noise), each rotated by `angle`.
StandardizedDensity make_banana_density(int dimension, double angle) {
  const double sd = std::sqrt(2.09);
  const auto rotate_pair = [](double& a, double& b, double rotation_angle) {
    b = std::sin(rotation_angle) *
            std::exchange(a, std::cos(rotation_angle) * a - std::sin(rotation_angle) * b) +
        std::cos(rotation_angle) * b;
  };
  return {dimension,
          [=](Point& x) {
            for (int j = 0; j < dimension; j += 2) {
              x[j + 1] = (square(x[j]) - 1 + 0.3 * x[j + 1]) / sd;
              rotate_pair(x[j], x[j + 1], angle);
            }
          },
          [=](Point& x) {
            for (int j = 0; j < dimension; j += 2) {
              rotate_pair(x[j], x[j + 1], -angle);
              x[j + 1] = (sd * x[j + 1] + 1 - square(x[j])) / 0.3;
            }
            return dimension / 2.0 * std::log(sd / 0.3);
          }};
}

// The last coordinate determines the scale of the other coordinates.
StandardizedDensity make_funnel_density(int dimension) {
  const auto scale_coordinates = [=](Point& x, double sign) {
    const double log_scale = sign * (0.75 * x.back() - square(0.75));
    for (int j = 0; j + 1 < dimension; ++j) x[j] *= std::exp(log_scale);
    return (dimension - 1) * log_scale;
  };
  return {dimension, [=](Point& x) { scale_coordinates(x, 1); },
          [=](Point& x) { return scale_coordinates(x, -1); }};
}

AutoregressiveDensity make_trained_network(const WeightedPoints& training_set, int variant, int step_count) {
  AutoregressiveDensity network(training_set, variant, RandomKey(2));
  network.train_weights(training_set, step_count, RandomKey(3));
  return network;
}

PaddedMatrix<float> draw_from_network(const AutoregressiveDensity& network, int dimension,
                                      std::size_t point_count) {
  PaddedMatrix<float> uniforms(2 * dimension, point_count), points(dimension, point_count);
  fill_uniform(RandomKey(4), 0, uniforms);
  network.draw_points(uniforms, points);
  return points;
}

std::vector<float> compute_log_densities(const AutoregressiveDensity& network,
                                         MatrixView<const float> points) {
  std::vector<float> result(pad_to_lanes(points.column_count));
  network.compute_log_density(points, result.data());
  result.resize(points.column_count);
  return result;
}

// Returns Kish's effective sample size of the importance weights, as a fraction of the draw count.
double compute_ess_fraction(const AutoregressiveDensity& network, const StandardizedDensity& target) {
  const PaddedMatrix<float> points = draw_from_network(network, target.dimension, 5000);
  const std::vector<float> log_densities = compute_log_densities(network, points);
  double sum = 0, sum_of_squares = 0;
  for (std::size_t i = 0; i < log_densities.size(); ++i) {
    const double weight = std::exp(target.compute_log_density(points, i) - log_densities[i]);
    if (std::isnan(weight)) continue;  // The target density overflowed in the network's extreme tail.
    sum += weight;
    sum_of_squares += square(weight);
  }
  return square(sum) / sum_of_squares / log_densities.size();
}

TEST(AutoregressiveDensity, LearnsNonGaussianDensitiesFromFewPoints) {
  const std::tuple<const char*, StandardizedDensity, int> cases[] = {
      {"normal", make_normal_density(12), 0},         {"one dimension", make_normal_density(1), 1},
      {"bananas", make_banana_density(8, 0), 0},      {"rotated banana", make_banana_density(2, 0.8), 1},
      {"funnel, sorted", make_funnel_density(10), 2}, {"funnel, reversed", make_funnel_density(10), 3}};
  for (const auto& [name, target, variant] : cases)
    EXPECT_GT(compute_ess_fraction(make_trained_network(target.draw_sample(2000), variant, 400), target),
              0.85)
        << name;
  EXPECT_LT(compute_ess_fraction(make_trained_network(make_banana_density(8, 0).draw_sample(2000), 0, 0),
                                 make_banana_density(8, 0)),
            0.1)
      << "untrained";
}

// Returns standard normal draws, as from an untrained proposal, with importance weights for `target`.
WeightedPoints draw_weighted_normals(const StandardizedDensity& target, std::size_t point_count) {
  WeightedPoints points = make_normal_density(target.dimension).draw_sample(point_count);
  for (std::size_t i = 0; i < point_count; ++i)
    points.weights[i] = std::exp(target.compute_log_density(points.points, i) + points.log_volumes[i]);
  const float sum = std::accumulate(points.weights.begin(), points.weights.end(), 0.F);
  for (float& weight : points.weights) weight /= sum;
  return points;
}

// If `is_coupled`, the first three coordinate pairs are quadratically coupled; otherwise the first twelve
// coordinates are skewed. A product of Householder reflections then rotates all coordinates.
StandardizedDensity make_rotated_density(int dimension, bool is_coupled) {
  constexpr double kCoupling = 0.6, kSkew = 0.6, kSkewedMean = 0.8624, kSkewedSd = 1.2134;
  const double coupled_sd = std::sqrt(1 + 2 * square(kCoupling));
  std::vector<Point> reflection_vectors(dimension, Point(dimension));
  RandomStream random(RandomKey(9));
  for (Point& reflection_vector : reflection_vectors)
    std::ranges::generate(reflection_vector, [&] { return random.draw_normal(); });
  const auto reflect_point = [](Point& x, const Point& reflection_vector) {
    const double projection = std::inner_product(x.begin(), x.end(), reflection_vector.begin(), 0.0) /
                              std::inner_product(reflection_vector.begin(), reflection_vector.end(),
                                                 reflection_vector.begin(), 0.0);
    for (std::size_t j = 0; j < x.size(); ++j) x[j] -= 2 * projection * reflection_vector[j];
  };
  return {dimension,
          [=](Point& x) {
            for (int j = 0; is_coupled && j < 6; j += 2)
              x[j + 1] = (x[j + 1] + kCoupling * (square(x[j]) - 1)) / coupled_sd;
            for (int j = 0; !is_coupled && j < 12; ++j)
              x[j] = (std::sinh(std::asinh(x[j]) + kSkew) - kSkewedMean) / kSkewedSd;
            for (const Point& reflection_vector : reflection_vectors) reflect_point(x, reflection_vector);
          },
          [=](Point& x) {
            for (const Point& reflection_vector : std::views::reverse(reflection_vectors))
              reflect_point(x, reflection_vector);
            double log_jacobian = is_coupled ? 3 * std::log(coupled_sd) : 0;
            for (int j = 0; is_coupled && j < 6; j += 2)
              x[j + 1] = coupled_sd * x[j + 1] - kCoupling * (square(x[j]) - 1);
            for (int j = 0; !is_coupled && j < 12; ++j) {
              const double y = kSkewedSd * x[j] + kSkewedMean;
              x[j] = std::sinh(std::asinh(y) - kSkew);
              log_jacobian += std::log(kSkewedSd * std::hypot(1, x[j]) / std::hypot(1, y));
            }
            return log_jacobian;
          }};
}

TEST(AutoregressiveDensity, ProjectionPursuitRecoversRotatedCouplingsAndSkews) {
  for (const bool is_coupled : {true, false}) {
    const StandardizedDensity target = make_rotated_density(36, is_coupled);
    const WeightedPoints training_set = draw_weighted_normals(target, 5000),
                         exact_sample = target.draw_sample(2000);
    const auto estimate_divergence = [&](int variant) {
      const std::vector<float> log_densities =
          compute_log_densities(make_trained_network(training_set, variant, 400), exact_sample.points);
      double sum = 0;
      for (std::size_t i = 0; i < log_densities.size(); ++i)
        sum += target.compute_log_density(exact_sample.points, i) - log_densities[i];
      return sum / log_densities.size();
    };
    EXPECT_LT(estimate_divergence(4), 0.15) << is_coupled;
    EXPECT_GT(estimate_divergence(0), 0.3)
        << "variant 0 must not recover the axes without projection pursuit";
  }
}

// Returns Pearson's chi-square statistic of the draws against the integrated density, over 8 x 8 unit bins
// and one overflow bin. With at most 64 degrees of freedom it exceeds 135 with probability below 1e-6.
double compute_pearson_statistic(const AutoregressiveDensity& sampled_network,
                                 const AutoregressiveDensity& evaluated_network) {
  constexpr int kBinsPerAxis = 8, kGridPointsPerBin = 100,
                kGridPointsPerAxis = kBinsPerAxis * kGridPointsPerBin, kDrawCount = 200000;
  const auto get_bin_index = [](float x, float y) {
    return std::max(std::abs(x), std::abs(y)) < 4
               ? 1 + static_cast<int>(x + 4.0) * kBinsPerAxis + static_cast<int>(y + 4.0)
               : 0;
  };
  PaddedMatrix<float> grid(2, kGridPointsPerAxis * kGridPointsPerAxis);
  for (int a = 0; a < kGridPointsPerAxis; ++a) {
    for (int b = 0; b < kGridPointsPerAxis; ++b) {
      grid[0][a * kGridPointsPerAxis + b] = (a + 0.5F) / kGridPointsPerBin - 4;
      grid[1][a * kGridPointsPerAxis + b] = (b + 0.5F) / kGridPointsPerBin - 4;
    }
  }
  std::vector<double> expected_counts(1 + kBinsPerAxis * kBinsPerAxis),
      observed_counts(expected_counts.size());
  const std::vector<float> log_densities = compute_log_densities(evaluated_network, grid);
  for (std::size_t i = 0; i < log_densities.size(); ++i)
    expected_counts[get_bin_index(grid[0][i], grid[1][i])] +=
        kDrawCount * std::exp(log_densities[i]) / square(kGridPointsPerBin);
  expected_counts[0] = kDrawCount - std::accumulate(expected_counts.begin(), expected_counts.end(), 0.0);
  const PaddedMatrix<float> points = draw_from_network(sampled_network, 2, kDrawCount);
  for (int i = 0; i < kDrawCount; ++i) ++observed_counts[get_bin_index(points[0][i], points[1][i])];
  double statistic = 0;
  for (std::size_t c = 0; c < observed_counts.size(); ++c)
    statistic += square(observed_counts[c] - expected_counts[c]) / std::max(expected_counts[c], 10.0);
  return statistic;
}

TEST(AutoregressiveDensity, DrawsMatchNormalizedDensity) {
  const WeightedPoints training_set = make_banana_density(2, 0.8).draw_sample(2000);
  const AutoregressiveDensity network = make_trained_network(training_set, 0, 200);
  EXPECT_LT(compute_pearson_statistic(network, network), 135);
  EXPECT_GT(compute_pearson_statistic(network, make_trained_network(training_set, 0, 150)), 135)
      << "injected fault: density of a different network";
}

TEST(AutoregressiveDensity, GradientMatchesFiniteDifferences) {
  const network::NetworkLayout layout(3);
  RandomStream random(RandomKey(5));
  std::vector<float> weights(layout.weight_count), gradient(layout.weight_count);
  for (float& weight : weights) weight = 0.1 * random.draw_normal();
  for (int j = 0; j < 3; ++j) weights[layout.linear_layer.get_weight_index(j, j)] += 1;
  network::Tape tape;
  tape.reshape(layout, network::kTileColumnCount, true);
  fill_normal(RandomKey(6), 0, tape.points);
  fill_normal(RandomKey(7), 0, tape.coefficients);
  const auto evaluate_objective = [&](std::size_t index, float shift) {
    std::vector<float> shifted_weights = weights;
    shifted_weights[index] += shift;
    network::run_forward_pass(layout, shifted_weights.data(), 0, tape);
    return std::inner_product(tape.coefficients[0], tape.coefficients[0] + network::kTileColumnCount,
                              tape.log_density[0], 0.0);
  };
  evaluate_objective(0, 0);
  network::run_backward_pass(layout, weights.data(), tape);
  network::compute_weight_gradient(layout.linear_layer, tape.points, tape.transformed_gradient,
                                   gradient.data());
  for (int j = 0; j < 3; ++j) network::compute_stage_gradient(layout, j, tape, gradient.data());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    EXPECT_NEAR(gradient[i], (evaluate_objective(i, 0.002F) - evaluate_objective(i, -0.002F)) / 0.004,
                0.01 + 0.01 * std::abs(gradient[i]))
        << "weight " << i;
  }
}

TEST(AutoregressiveDensity, ExtremePointsHaveFiniteLowLogDensity) {
  const AutoregressiveDensity network =
      make_trained_network(make_funnel_density(4).draw_sample(1000), 3, 200);
  const float extreme_values[] = {1e6F, -1e6F, 1e11F, -3e38F, INFINITY, -INFINITY, NAN};
  PaddedMatrix<float> points(4, 4 * std::size(extreme_values));
  for (std::size_t i = 0; i < points.get_column_count(); ++i) points[i % 4][i] = extreme_values[i / 4];
  for (const float value : compute_log_densities(network, points)) {
    EXPECT_TRUE(std::isfinite(value));
    EXPECT_LT(value, -30);
  }
}

TEST(AutoregressiveDensity, StaysFiniteWithDegenerateTrainingPoints) {
  WeightedPoints training_set = make_normal_density(3).draw_sample(40);
  std::ranges::fill(training_set.weights, 0.F);
  training_set.points[1][8] = INFINITY;
  for (const auto& [weight, has_degenerate_weights] : {std::pair{0.F, true}, {1.F, true}, {1.F, false}}) {
    training_set.weights[7] = weight;
    training_set.has_degenerate_weights = has_degenerate_weights;
    for (int variant = 0; variant < AutoregressiveDensity::kVariantCount; ++variant) {
      const AutoregressiveDensity network = make_trained_network(training_set, variant, 300);
      for (const float value : compute_log_densities(network, draw_from_network(network, 3, 500)))
        ASSERT_TRUE(std::isfinite(value));
    }
  }
}

TEST(AutoregressiveDensity, LogDensityIsInvariantToColumnOffsetAndSerialization) {
  const WeightedPoints training_set = make_banana_density(4, 0.3).draw_sample(500);
  AutoregressiveDensity network = make_trained_network(training_set, 1, 50), loaded_network;
  std::string bytes;
  ByteArchive{&bytes}("network", network);
  ByteArchive{std::string_view(bytes)}("network", loaded_network);
  network.train_weights(training_set, 20, RandomKey(8));
  loaded_network.train_weights(training_set, 20, RandomKey(8));
  const std::vector<float> all_log_densities = compute_log_densities(network, training_set.points);
  EXPECT_EQ(compute_log_densities(loaded_network, training_set.points.get_view().slice_columns(37, 101)),
            std::vector<float>(all_log_densities.begin() + 37, all_log_densities.begin() + 138));
}

}  // namespace
}  // namespace jaunt
