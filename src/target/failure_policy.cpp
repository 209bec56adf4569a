#include "target/failure_policy.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// The tail probability of both is about 3e-7.
constexpr double kMaxPriorNormalScore = 5, kPriorLogTailProbability = -15;
// Subtracted from the lowest log density of some thousand draws. For a Gaussian, the result is the log
// density at about 5 standard deviations.
constexpr double kLogDensityMargin = 7;
// Resolves the boundary of the failing region to about 1e-12 of the posterior's width.
constexpr int kMaxBisectionCount = 45;

// The chi-square tail bound of Laurent and Massart: P(r^2 > d + 2 sqrt(d t) + 2 t) < exp(-t).
double compute_max_squared_radius(double dimension) {
  const double t = -kPriorLogTailProbability;
  return dimension + 2 * std::sqrt(dimension * t) + 2 * t;
}

}  // namespace

bool are_normal_scores_typical(std::span<const double> normal_scores) {
  double squared_radius = 0;
  for (const double score : normal_scores) {
    if (!(std::abs(score) < kMaxPriorNormalScore)) return false;
    squared_radius += square(score);
  }
  return squared_radius < compute_max_squared_radius(static_cast<double>(normal_scores.size()));
}

bool has_prior_mass(const ParameterSpace& space, const std::vector<double>& x) {
  if (space.has_flat_prior()) return false;
  const ReplicatedPoints point(space, space.make_parameterization(TransformKind::normal_score), {x});
  return are_normal_scores_typical(copy_column_values(point.get_view().get_z(), 0));
}

PosteriorRegion::PosteriorRegion(Parameterization parameterization, ReplicatedPoints draws,
                                 bool are_start_points)
    : parameterization_(std::move(parameterization)), draws_(std::move(draws)) {
  const WalkerView points = draws_.get_view();
  const std::size_t draw_count = points.get_point_count();
  const auto [lowest, highest] = std::ranges::minmax(std::span(points.get_log_density(), draw_count));
  min_log_density_ = lowest - kLogDensityMargin;
  // A Gaussian's mass extends to this depth below its mode.
  if (are_start_points)
    min_log_density_ = std::min(min_log_density_, highest - compute_max_squared_radius(points.dimension) / 2);
  for (int r = 0; r < points.dimension; ++r) {
    const std::span row(points.get_z()[r], draw_count);
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(draw_count);
    double deviation = 0;
    for (const double value : row) deviation += std::abs(value - mean) / static_cast<double>(draw_count);
    scales_.push_back(deviation > 0 ? deviation : 1);
  }
}

bool PosteriorRegion::is_adjacent_to_failure(const EvaluationContext& context,
                                             const std::vector<double>& failed_point,
                                             std::int64_t& evaluation_count) const {
  const ParameterSpace& space = context.get_space();
  const ReplicatedPoints probe_point(space, parameterization_, {failed_point});
  const WalkerView probe = probe_point.get_view(), draws = draws_.get_view();
  const std::vector<double> end = copy_column_values(probe.get_z(), 0);
  std::vector<double> squared_distances(draws.get_point_count());
  for (int r = 0; r < draws.dimension; ++r) {
    for (std::size_t i = 0; i < squared_distances.size(); ++i)
      squared_distances[i] += square((draws.get_z()[r][i] - end[r]) / scales_[r]);
  }
  const auto nearest = std::ranges::min_element(squared_distances);
  const double distance = std::sqrt(*nearest);
  if (!std::isfinite(distance)) return false;
  if (distance == 0) return true;
  const std::vector<double> start = copy_column_values(draws.get_z(), nearest - squared_distances.begin());

  // The bisection is in asinh(distance from `start`), since the distance can span hundreds of decades. The
  // density is significant at `inner`, and the model fails at `outer`.
  const auto ignore_failure = [](const ModelFailure& /*failure*/) {};
  double inner = 0, outer = std::asinh(distance);
  for (int iteration = 0; iteration < kMaxBisectionCount; ++iteration) {
    const double middle = std::midpoint(inner, outer);
    for (int r = 0; r < probe.dimension; ++r)
      probe.get_z()[r][0] = std::lerp(start[r], end[r], std::sinh(middle) / distance);
    space.to_model_space(parameterization_, probe.get_z(), probe.get_x(), probe.get_log_prior());
    const EvaluationCounts counts =
        context.model.evaluate_batch(probe.get_x(), probe.get_log_prior(), probe.get_log_likelihood(),
                                     std::cref(ignore_failure), context.sentinel_values);
    evaluation_count += counts.total;
    const bool has_failed = counts.failed > 0;
    if (!has_failed && probe.get_log_prior()[0] + probe.get_log_likelihood()[0] < min_log_density_)
      return false;
    (has_failed ? outer : inner) = middle;
  }
  return true;
}

}  // namespace jaunt
