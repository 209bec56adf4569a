#include "sampler/gradient/trajectory_tuning.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// In whitened units. The leapfrog integrator is unstable beyond 2.
constexpr double kMinWhitenedStepSize = 1e-100, kMaxWhitenedStepSize = 1.6;
constexpr double kBoundaryTimeFactor = 0.7;

// Returns the coordinates whose chain means differ most, relative to their `variances`.
std::vector<Eigen::Index> find_slowest_coordinates(const DrawWindow& window,
                                                   std::span<const std::size_t> members,
                                                   const DrawWindow::Moments& moments) {
  constexpr Eigen::Index kSlowCoordinateCount = 2;
  Eigen::ArrayXd spreads = Eigen::ArrayXd::Zero(moments.means.size());
  for (const std::size_t c : members)
    spreads += (window.compute_moments({&c, 1}, 0, window.get_length()).means - moments.means).square();
  spreads = (moments.variances > 0).select(spreads / moments.variances, 0);
  std::vector<Eigen::Index> coordinates(window.get_dimension());
  std::ranges::iota(coordinates, 0);
  std::ranges::stable_sort(coordinates, std::greater(), [&](Eigen::Index r) { return spreads[r]; });
  coordinates.resize(std::min(kSlowCoordinateCount, window.get_dimension()));
  return coordinates;
}

}  // namespace

void adapt_mode_step_sizes(ChainView chains, double target_rejection_rate, double gain,
                           ModeMixture& mixture) {
  for (std::size_t k = 0; k < mixture.modes.size(); ++k) {
    ChainMode& mode = mixture.modes[k];
    std::vector<std::size_t> columns = find_mode_columns(chains, k);
    const std::size_t outside_count =
        std::erase_if(columns, [&](std::size_t i) { return chains.get_outside_support_flags()[i] > 0; });
    if (outside_count > columns.size()) {
      mode.integration_time = std::max(mode.integration_time * kBoundaryTimeFactor, kMinWhitenedStepSize);
      mode.step_size = std::min(mode.step_size, mode.integration_time);
      continue;
    }
    double rejection_rate = 0;
    for (const std::size_t i : columns)
      rejection_rate += (1 - chains.get_acceptance_probabilities()[i]) / static_cast<double>(columns.size());
    // A rejection rate near 1 saturates, and no longer indicates the size of the error.
    const double factor = rejection_rate > 0.9
                              ? 0.3
                              : std::min(std::pow(target_rejection_rate / rejection_rate, gain / 2), 2.0);
    mode.step_size = std::clamp(mode.step_size * factor, kMinWhitenedStepSize,
                                std::min(kMaxWhitenedStepSize, mode.integration_time));
  }
}

void adapt_chain_step_sizes(ChainView chains, ChainMode& mode) {
  constexpr double kTargetAcceptance = 0.7, kLearningRate = 1.2, kDivergenceFactor = 0.25;
  const std::span step_sizes(chains.get_step_factors(), chains.get_chain_count());
  for (std::size_t i = 0; i < step_sizes.size(); ++i) {
    const double factor =
        chains.get_divergence_flags()[i] > 0
            ? kDivergenceFactor
            : std::exp(kLearningRate * (chains.get_acceptance_probabilities()[i] - kTargetAcceptance));
    step_sizes[i] =
        std::clamp(step_sizes[i] * mode.step_size * factor, kMinWhitenedStepSize, kMaxWhitenedStepSize);
  }
  mode.step_size = find_upper_median({step_sizes.begin(), step_sizes.end()});
  for (double& step_size : step_sizes) step_size /= mode.step_size;
}

// Let J = 1 - (lag-1 autocorrelation), half the squared jump in standard deviations. For an autoregressive
// series, the ESS per draw is J / (2 - J). Its logarithmic derivative in the time is 1 at the optimum.
double compute_time_correction(const DrawWindow& window, std::span<const std::size_t> members) {
  constexpr double kLearningRate = 0.5, kMaxCorrection = 1.6;
  const DrawWindow::Moments moments = window.compute_moments(members, 0, window.get_length());
  const std::vector<Eigen::Index> coordinates = find_slowest_coordinates(window, members, moments);
  std::array<double, 2> jump_sums{}, time_sums{}, weights{};  // Of the short and of the long trajectories.
  for (std::size_t t = 1; t < window.get_length(); ++t) {
    const std::size_t is_long = window.get_time_factor(t) > 1 ? 1 : 0;
    for (const std::size_t c : members) {
      for (const Eigen::Index r : coordinates) {
        jump_sums[is_long] += square(window.get_features(t, c)[r] - window.get_features(t - 1, c)[r]) /
                              (2 * moments.variances[r]);
        time_sums[is_long] += window.get_time_factor(t);
        ++weights[is_long];
      }
    }
  }
  const double jump = (jump_sums[0] + jump_sums[1]) / (weights[0] + weights[1]),
               jump_exponent = std::log(jump_sums[1] / jump_sums[0] * weights[0] / weights[1]) /
                               std::log(time_sums[1] / time_sums[0] * weights[0] / weights[1]),
               ess_exponent = 2 * jump_exponent / std::max(2 - jump, 0.5);
  if (!std::isfinite(ess_exponent)) return 1;
  return std::clamp(std::exp(kLearningRate * (ess_exponent - 1)), 1 / kMaxCorrection, kMaxCorrection);
}

}  // namespace jaunt
