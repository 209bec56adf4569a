#include "sampler/adaptation/tail_starts.hpp"

#include <cmath>
#include <ranges>

#include "optimize/point_batch.hpp"

namespace jaunt {
namespace {

// The tail of a mode of lower mass contributes little variance.
constexpr std::size_t kMaxTailModeCount = 4, kMaxTailStartCount = 4;
// One side of a Gaussian has a standardized sixth moment of 7.5. A thin tail may add little to the estimate,
// since few draws reach it.
constexpr double kMinOneSidedSixthMoment = 9;

struct OneSidedMoment {
  double moment = 0, max_term = 0;
  std::size_t column = 0;  // Of the largest term.
  int mode_index = 0, coordinate = 0, sign = 0;
};

}  // namespace

std::vector<TailStart> select_tail_starts(const AdaptationState& state) {
  const auto z = map_matrix_view(state.sample_buffer.get_points().get_view().get_z());
  const auto d = static_cast<int>(z.rows());
  std::vector<OneSidedMoment> sides;
  for (const auto& [k, mode] :
       std::views::enumerate(state.mode_set.modes) | std::views::take(kMaxTailModeCount)) {
    const auto mode_index = static_cast<int>(k);
    const ImportanceWeights weights = state.sample_buffer.compute_weights(1, mode_index);
    for (int r = 0; r < d; ++r) {
      const double mean = mode.get_gaussian().get_mean()[r], sd = mode.get_gaussian().get_marginal_sd(r);
      OneSidedMoment lower{.mode_index = mode_index, .coordinate = r, .sign = -1}, upper = lower;
      upper.sign = 1;
      for (const auto [column, weight] : std::views::zip(weights.columns, weights.weights)) {
        const double score = (z(r, static_cast<Eigen::Index>(column)) - mean) / sd,
                     term = weight * square(score * square(score));
        OneSidedMoment& side = score < 0 ? lower : upper;
        side.moment += term;
        if (term > side.max_term) std::tie(side.max_term, side.column) = std::pair(term, column);
      }
      sides.insert(sides.end(), {lower, upper});
    }
  }
  std::erase_if(sides, [](const OneSidedMoment& side) { return !(side.moment > kMinOneSidedSixthMoment); });
  std::ranges::stable_sort(sides, std::greater(), &OneSidedMoment::moment);
  std::vector<TailStart> starts;
  for (const OneSidedMoment& side : sides | std::views::take(kMaxTailStartCount)) {
    const double sd = state.mode_set.modes[side.mode_index].get_gaussian().get_marginal_sd(side.coordinate);
    starts.push_back({z.col(static_cast<Eigen::Index>(side.column)),
                      side.sign / sd * Eigen::VectorXd::Unit(d, side.coordinate)});
  }
  return starts;
}

}  // namespace jaunt
