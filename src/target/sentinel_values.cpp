#include "target/sentinel_values.hpp"

#include <algorithm>
#include <set>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// Fewer repetitions occur by chance in single precision.
constexpr std::ptrdiff_t kMinRepetitionCount = 4;
// Repeated values that differ by more than this factor are unrelated constants, such as -1e30 and -1e300.
constexpr double kMaxStepRatio = 1e6;
constexpr std::size_t kComparedPriorDrawCount = 512;
// A value this close to another has comparable posterior density.
constexpr double kAbsoluteIsolation = 100;
// About 100 rounding steps of a float. An unrelated value can be this close by chance, so a few are allowed.
constexpr double kRelativeIsolation = 1e-5;

std::optional<double> find_sentinel_value_at(WalkerView points) {
  std::set<std::vector<double>> distinct_points;
  std::vector<double> log_likelihoods;
  for (std::size_t i = 0; i < points.get_point_count(); ++i) {
    const double value = points.get_log_likelihood()[i];
    if (value <= kMaxSentinelValue + kAbsoluteIsolation &&
        distinct_points.insert(copy_column_values(points.get_x(), i)).second)
      log_likelihoods.push_back(value);
  }
  return find_sentinel_value(std::move(log_likelihoods));
}

}  // namespace

std::optional<double> find_sentinel_value(std::vector<double> log_likelihoods) {
  std::erase(log_likelihoods, -kInfinity);
  std::ranges::sort(log_likelihoods);
  const auto count_within = [&](double value, double distance) {
    return std::ranges::upper_bound(log_likelihoods, value + distance) -
           std::ranges::lower_bound(log_likelihoods, value - distance);
  };
  std::vector<double> sentinel_values;
  for (auto next = log_likelihoods.begin(); next != log_likelihoods.end() && *next <= kMaxSentinelValue;) {
    const double value = *next;
    const std::ptrdiff_t repetition_count = count_within(value, 0);
    next += repetition_count;
    if (repetition_count >= kMinRepetitionCount &&
        count_within(value, kAbsoluteIsolation) == repetition_count &&
        count_within(value, -kRelativeIsolation * value) - repetition_count < repetition_count / 4)
      sentinel_values.push_back(value);
  }
  const auto are_steps = [](double lower, double higher) { return lower / higher < kMaxStepRatio; };
  if (sentinel_values.empty() ||
      std::ranges::adjacent_find(sentinel_values, are_steps) != sentinel_values.end())
    return std::nullopt;
  return sentinel_values.front();
}

bool register_sentinel_values(const EvaluationContext& context, WalkerView prior_draws) {
  const std::size_t previous_count = context.sentinel_values.size();
  while (const std::optional<double> sentinel_value = find_sentinel_value_at(prior_draws)) {
    for (std::size_t i = 0; i < prior_draws.get_point_count(); ++i) {
      if (prior_draws.get_log_likelihood()[i] == *sentinel_value)
        prior_draws.get_log_likelihood()[i] = prior_draws.get_log_density()[i] = -kInfinity;
    }
    context.sentinel_values.push_back(*sentinel_value);
  }
  return context.sentinel_values.size() > previous_count;
}

bool register_rare_sentinel_value(const EvaluationContext& context, const ReplicatedPoints& points) {
  if (!find_sentinel_value_at(points.get_view())) return false;
  const ParameterSpace& space = context.get_space();
  ReplicatedPoints compared_points =
      draw_standard_normal_points(space, kComparedPriorDrawCount, RandomKey(0)["sentinel comparison"]);
  Target(context, space.make_parameterization(TransformKind::normal_score))
      .evaluate_distributed(compared_points.get_view(), ErrorPolicy::reject);
  compared_points.append_points(points);
  return register_sentinel_values(context, compared_points.get_view());
}

}  // namespace jaunt
