#include "sampler/diagnostics/tail_probes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "optimize/marginal_profile.hpp"
#include "sampler/diagnostics/improper_posterior.hpp"
#include "target/sentinel_values.hpp"

namespace jaunt {
namespace {

// Further out, cancellation corrupts common models, such as a difference of two lgamma values.
constexpr int kDecadeCount = 10;
constexpr int kMinResolvedDecadeCount = 6;  // Two windows of three decades.
constexpr int kMaxRidgeDecadeCount = 24;
constexpr std::size_t kProbedDrawCount = 8, kMinImproperDrawCount = 3;
// Over three decades. A density that falls as x^-1.015 or faster is proper.
constexpr double kMinLogMassDecrease = 0.1;

// The normal score z of a flat prior is asymptotically proportional to log |x|, or to the log of the
// distance from a bound, so the density with respect to z is proportional to the mass per decade.
struct ProbeDirection {
  int coordinate = 0;
  double sign = 1;
  double decade_length = 0;  // In z.
  double extent = 0;  // The maximum of sign * z over the draws, or of |z| if x has no bound. At least 0.
  bool is_bounded = false;
};

// Returns the directions of at most `max_coordinate_count` flat priors, the widest first.
std::vector<ProbeDirection> find_probe_directions(const Target& target, WalkerView draws,
                                                  std::size_t max_coordinate_count) {
  constexpr double kRemoteScore = 100;
  constexpr double kBoundApproachRate = 1.6;  // The slope in NormalScoreTransform::fit_to_start_values().
  const ParameterSpace& space = target.context.get_space();
  const std::vector<Prior> priors = list_coordinate_priors(space);
  std::vector<std::tuple<int, double, double>> ranges;
  for (int r = 0; r < space.get_dimension(); ++r) {
    if (priors[r].family != PriorFamily::flat) continue;
    const auto [low, high] = std::ranges::minmax(std::span(draws.get_z()[r], draws.get_point_count()));
    ranges.emplace_back(r, low, high);
  }
  std::ranges::stable_sort(ranges, std::greater(),
                           [](const auto& range) { return std::get<2>(range) - std::get<1>(range); });
  ranges.resize(std::min(ranges.size(), max_coordinate_count));
  std::vector<ProbeDirection> directions;
  for (const auto& [r, low, high] : ranges) {
    for (const double sign : {1.0, -1.0}) {
      const ReplicatedPoints pair(space, 2);
      const WalkerView points = pair.get_view();
      for (const int i : {0, 1}) points.get_z()[r][i] = sign * (kRemoteScore + i);
      space.to_model_space(target.parameterization, points.get_z(), points.get_x(), points.get_log_prior());
      const double growth_rate = points.get_log_prior()[1] - points.get_log_prior()[0];
      // At kRemoteScore, x may round to a bound, so the rate toward a bound is not measured.
      const bool is_bounded = !(std::isfinite(growth_rate) && growth_rate > 0.5);
      ProbeDirection& direction = directions.emplace_back(
          r, sign, std::numbers::ln10 / (is_bounded ? kBoundApproachRate : growth_rate),
          std::max({sign * low, sign * high, 0.0}), is_bounded);
      // Draws may come within rounding error of the bound. The probes then begin further from it.
      for (; is_bounded && direction.extent > direction.decade_length;
           direction.extent -= direction.decade_length) {
        points.get_z()[r][0] = sign * (direction.extent + kMinResolvedDecadeCount * direction.decade_length);
        space.to_model_space(target.parameterization, points.get_z(), points.get_x(), points.get_log_prior());
        if (points.get_log_prior()[0] > -kInfinity) break;
      }
    }
    // On the side opposite to the draws, the mass per decade also increases until it reaches their magnitude.
    ProbeDirection &upward = directions.end()[-2], &downward = directions.back();
    if (!upward.is_bounded && !downward.is_bounded)
      upward.extent = downward.extent = std::max(upward.extent, downward.extent);
  }
  return directions;
}

// Compares the last few decades with those before them, so an earlier local minimum has no influence. Maxima
// tolerate an oscillating likelihood.
bool is_non_decreasing(std::span<const double> log_masses) {
  const std::size_t window_size = std::min<std::size_t>(3, log_masses.size() / 2);
  return window_size >= 2 &&
         std::ranges::max(log_masses.last(window_size)) >
             std::ranges::max(log_masses.last(2 * window_size).first(window_size)) - kMinLogMassDecrease;
}

// `points` are at least 4 probes toward a bound. Near it, the log prior mass falls by 2.3 per decade, and so
// does the log posterior mass unless the likelihood is singular. The probes do not reach a remote bound.
bool is_singular_at_bound(WalkerView points) {
  const std::size_t last = points.get_point_count() - 1;
  return points.get_log_prior()[last] < points.get_log_prior()[last - 3] - 6 &&
         points.get_log_density()[last] > points.get_log_density()[last - 1] - 1;
}

// A sentinel value is constant, but is no plateau of the posterior. Warm-up need not have encountered it.
bool is_sentinel_level(double log_value, double reference_log_value) {
  return log_value <= kMaxSentinelValue / 2 && log_value < reference_log_value - 1e6;
}

// By Fubini's theorem the posterior is improper if it is so along the lines through a positive fraction of
// it.
bool is_improper_along_axis(const Target& target, const ReplicatedPoints& scores,
                            const ProbeDirection& direction) {
  const WalkerView draws = scores.get_view();
  const auto get_draw_index = [&](std::size_t line) {
    return line * draws.get_point_count() / kProbedDrawCount;
  };
  ReplicatedPoints probe_points(target.context.get_space(), kProbedDrawCount * kDecadeCount);
  const WalkerView probes = probe_points.get_view();
  for (std::size_t i = 0; i < probes.get_point_count(); ++i) {
    copy_column(draws.get_z(), get_draw_index(i / kDecadeCount), probes.get_z(), i);
    probes.get_z()[direction.coordinate][i] =
        direction.sign *
        (direction.extent + direction.decade_length * static_cast<double>(i % kDecadeCount + 1));
  }
  target.evaluate_distributed(probes, ErrorPolicy::reject);

  std::size_t improper_count = 0;
  for (std::size_t line = 0; line < kProbedDrawCount; ++line) {
    const WalkerView points = probes.slice_columns(line * kDecadeCount, kDecadeCount);
    const std::span log_masses(points.get_log_density(), kDecadeCount);
    // The trailing points of zero density are either outside the support or failures, which show nothing.
    std::size_t finite_count = kDecadeCount;
    while (finite_count > 0 && log_masses[finite_count - 1] == -kInfinity) --finite_count;
    if (!is_non_decreasing(log_masses.first(finite_count)) ||
        is_sentinel_level(log_masses[finite_count - 1], draws.get_log_density()[get_draw_index(line)]))
      continue;
    if (direction.is_bounded && !is_singular_at_bound(points.slice_columns(0, finite_count))) continue;
    const auto is_failure = [&](WalkerView point) {
      return target.context.communicator.all_reduce_or(
          target.context.communicator.is_root() &&
          target.context.evaluate_likelihoods(point, point.get_log_likelihood(), nullptr, ErrorPolicy::reject)
                  .failed > 0);
    };
    if (finite_count == kDecadeCount ||
        (direction.is_bounded &&
         points.get_log_prior()[finite_count] == -kInfinity) ||  // Rounded to the bound.
        is_failure(points.slice_columns(finite_count, 1)))
      ++improper_count;
  }
  if (improper_count < kMinImproperDrawCount) return false;
  // The plateau may be a sentinel value that exceeds the log likelihood of the draws.
  probe_points.append_points(scores);
  register_rare_sentinel_value(target.context, probe_points);
  return true;
}

// Detects a posterior that is improper only along a combination of parameters, such as a sum or a ratio.
// `draw` is one evaluated point.
bool is_improper_along_ridge(const EvaluationContext& context, Parameterization parameterization,
                             const ReplicatedPoints& draw, const ProbeDirection& direction) {
  parameterization.transforms[direction.coordinate] = TransformKind::normal_score;
  const Target target(context, parameterization);
  const std::vector<double> start = copy_column_values(
      draw.copy_reparameterized(context.get_space(), parameterization).get_view().get_z(), 0);
  MarginalProfile profile(target, direction.coordinate, start);
  std::vector<double> log_masses;
  int unconverged_count = 0;
  for (int decade = 1; decade <= kMaxRidgeDecadeCount; ++decade) {
    const double distance = direction.sign * start[direction.coordinate] + decade * direction.decade_length;
    const std::optional<double> log_mass = profile.advance_to(direction.sign * distance);
    if (!log_mass) {
      log_masses.clear();
      if (++unconverged_count == 3) return false;
      continue;
    }
    if (*log_mass == -kInfinity || is_sentinel_level(*log_mass, draw.get_view().get_log_density()[0]))
      return false;
    log_masses.push_back(*log_mass);
    if (profile.is_at_precision_limit() || decade == kMaxRidgeDecadeCount ||
        (decade >= kDecadeCount && distance > direction.extent + 3 * direction.decade_length))
      return is_non_decreasing(log_masses);
    // A large and accelerating decrease is an exponential tail.
    if (const auto last = log_masses.rbegin();
        log_masses.size() >= 3 && last[1] - last[0] > std::max(1e3, 5 * (last[2] - last[1])))
      return false;
  }
  return false;
}

// The innermost draw is the least affected by rounding if warm-up has followed a ridge far out.
ReplicatedPoints select_innermost_draw(const ReplicatedPoints& draws) {
  const MatrixView<double> z = draws.get_view().get_z();
  std::vector<double> squared_norms(z.column_count);
  for (int r = 0; r < z.row_count; ++r) {
    for (std::size_t i = 0; i < z.column_count; ++i) squared_norms[i] += square(z[r][i]);
  }
  const std::size_t index = std::ranges::min_element(squared_norms) - squared_norms.begin();
  return draws.select_columns({&index, 1});
}

// Scalars that are unbounded on both sides keep their own scale, in which a linear ridge is straight.
Parameterization make_ridge_parameterization(const Target& target,
                                             const std::vector<ProbeDirection>& directions) {
  Parameterization parameterization = target.parameterization;
  for (const ParameterSpace::ParameterBlock& block : target.context.get_space().get_blocks()) {
    if (block.coordinate_count == 1 &&
        std::ranges::count(directions, block.first_coordinate, &ProbeDirection::coordinate) == 2)
      parameterization.transforms[block.first_coordinate] = TransformKind::identity;
  }
  return parameterization;
}

std::string describe_improper_bound(const ParameterSpace& space, const ProbeDirection& direction) {
  const Prior prior = list_coordinate_priors(space)[direction.coordinate];
  const bool is_ordered =
      std::ranges::any_of(space.get_blocks(), [&](const ParameterSpace::ParameterBlock& block) {
        return block.coordinate_count > 1 && direction.coordinate >= block.first_coordinate &&
               direction.coordinate < block.first_coordinate + block.coordinate_count;
      });
  const bool is_lower = std::isfinite(prior.lower) && (direction.sign < 0 || !std::isfinite(prior.upper));
  return format_text(
      "The posterior is improper: its mass per decade does not decrease as {0} approaches {1}. Change the "
      "prior "
      "of {0}, or move the bound away from the singularity.",
      space.get_element_names()[find_element_index(space, direction.coordinate)],
      is_ordered ? std::string("a bound or an adjacent element")
                 : format_text("its {} bound {}", is_lower ? "lower" : "upper",
                               is_lower ? prior.lower : prior.upper));
}

std::string describe_improper_tail(const ParameterSpace& space, const ProbeDirection& direction,
                                   const char* qualifier) {
  const std::string& name = space.get_element_names()[find_element_index(space, direction.coordinate)];
  return format_text(
      "The posterior is improper: its mass per decade does not decrease as {0} goes to {1}infinity{2}. Give "
      "{0} a proper prior, or bounds.",
      name, direction.sign > 0 ? "+" : "-", qualifier);
}

}  // namespace

std::optional<std::string> probe_for_improper_tail(const EvaluationContext& context,
                                                   const ReplicatedPoints& draws,
                                                   std::int64_t max_evaluation_count) {
  const ParameterSpace& space = context.get_space();
  const Target target(context, space.make_parameterization(TransformKind::normal_score));
  const ReplicatedPoints scores =
      draws.copy_reparameterized(space, target.parameterization).select_in_support();
  if (scores.get_point_count() == 0) return std::nullopt;
  std::vector<ProbeDirection> directions = find_probe_directions(
      target, scores.get_view(), max_evaluation_count / (2 * kProbedDrawCount * kDecadeCount));
  for (const ProbeDirection& direction : directions) {
    if (is_improper_along_axis(target, scores, direction))
      return direction.is_bounded ? describe_improper_bound(space, direction)
                                  : describe_improper_tail(space, direction, "");
  }

  std::erase_if(directions, [](const ProbeDirection& direction) { return direction.is_bounded; });
  const std::int64_t d = space.get_dimension(), min_ridge_cost = 3 * d * d;
  const Parameterization ridge_parameterization = make_ridge_parameterization(target, directions);
  const ReplicatedPoints innermost_draw = select_innermost_draw(scores);
  for (const ProbeDirection& direction : directions) {
    if (d == 1 || context.count_pending_evaluations() + min_ridge_cost > max_evaluation_count) break;
    if (is_improper_along_ridge(context, ridge_parameterization, innermost_draw, direction))
      return describe_improper_tail(space, direction, " and other parameters compensate");
  }
  return std::nullopt;
}

}  // namespace jaunt
