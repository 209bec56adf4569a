#include "model/transforms/normal_score_transform.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/format.hpp"
#include "core/matrix_view.hpp"
#include "jaunt/error.hpp"
#include "model/transforms/transform_kernels.hpp"

namespace jaunt {
namespace {

constexpr double kMaxKnotScore = 5, kKnotSpacing = 0.125;  // In units of z.

/// A prior's quantiles at z = first_z, first_z + kKnotSpacing, ..., over the range where they are distinct in
/// double precision.
struct QuantileKnots {
  explicit QuantileKnots(const Prior& prior) {
    for (int k = 0; k <= 2 * kMaxKnotScore / kKnotSpacing; ++k) {
      const double z = k * kKnotSpacing - kMaxKnotScore, quantile = compute_prior_quantile(prior, z);
      const double margin = std::max(1e-300, 1e-14 * std::abs(quantile));
      const bool is_usable = std::abs(quantile) < 1e300 && quantile - prior.lower > margin &&
                             prior.upper - quantile > margin && (x.empty() || quantile - x.back() > margin);
      if (!is_usable && x.size() > 1) break;
      if (!is_usable) x.clear();
      if (is_usable && x.empty()) first_z = z;
      if (is_usable) x.push_back(quantile);
    }
    if (x.size() < 2)
      throw InputError(
          format_text("nearly all of the prior mass is within rounding error of one value or a bound: the "
                      "median is {}, and the bounds are [{}, {}]",
                      compute_prior_quantile(prior, 0), prior.lower, prior.upper));
  }

  double get_knot_at_fraction(double fraction) const {
    return x[static_cast<std::size_t>(fraction * static_cast<double>(x.size() - 1))];
  }

  CubicSpline make_spline(const LinkFunction& link) const {
    std::vector<double> y(x.size());
    std::ranges::transform(x, y.begin(), [&](double value) { return link.evaluate_inverse(value); });
    return {first_z, kKnotSpacing, y};
  }

  double first_z = 0;
  std::vector<double> x;
};

/// Returns the link function for a prior whose mass is concentrated in a range of `width` around `center`.
LinkFunction make_link_function(const Prior& prior, double center, double width) {
  // An offset from a bound such as -1e30 would lose all precision in x, so the link ignores such bounds. The
  // log prior still enforces them.
  const double distance_threshold = 1e4 * (std::abs(center) + width);
  if (prior.lower < -distance_threshold && prior.upper > distance_threshold)
    return {.center = center, .scale = width};
  return {prior.lower, prior.upper, center, std::min(center - prior.lower, prior.upper - center)};
}

double compute_log_ratio(double numerator, double denominator) {
  return numerator < 2 * denominator ? std::log1p((numerator - denominator) / denominator)
                                     : std::log(numerator) - std::log(denominator);
}

double compute_normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

}  // namespace

ValueAndDerivatives LinkFunction::evaluate_with_derivatives(double y) const {
  if (std::isinf(lower) && std::isinf(upper)) {
    return {center + scale * std::sinh(y), scale * std::cosh(y), std::tanh(y)};
  }
  if (std::isinf(upper)) return {lower + scale * std::exp(y), scale * std::exp(y), 1};
  if (std::isinf(lower)) return {upper - scale * std::exp(-y), scale * std::exp(-y), -1};
  const double fraction = 1 / (1 + std::exp(std::abs(y))), bound_distance = (upper - lower) * fraction;
  return {y < 0 ? lower + bound_distance : upper - bound_distance, bound_distance * (1 - fraction),
          -std::tanh(y / 2)};
}

double LinkFunction::evaluate_inverse(double x) const {
  if (std::isinf(lower) && std::isinf(upper)) return std::asinh((x - center) / scale);
  const double lower_distance = std::isinf(lower) ? scale : x - lower,
               upper_distance = std::isinf(upper) ? scale : upper - x;
  return lower_distance > upper_distance ? compute_log_ratio(lower_distance, upper_distance)
                                         : -compute_log_ratio(upper_distance, lower_distance);
}

NormalScoreTransform::NormalScoreTransform(const Prior& prior, std::span<const double> start)
    : prior_(prior) {
  const bool is_unbounded_normal = prior.family == PriorFamily::normal && std::isinf(prior.lower);
  const bool is_unbounded_log_normal = prior.family == PriorFamily::log_normal && prior.lower == 0;
  if (prior.family == PriorFamily::flat) {
    fit_to_start_values(start);
  } else if (!is_uniform_family() &&
             !((is_unbounded_normal || is_unbounded_log_normal) && std::isinf(prior.upper))) {
    tabulate_quantiles();
  }
  if (prior.lower_tail.is_present()) lower_scores_ = compute_tail_scores(prior.lower_tail, -1);
  if (prior.upper_tail.is_present()) upper_scores_ = compute_tail_scores(prior.upper_tail, 1);
}

NormalScoreTransform::TailScores NormalScoreTransform::compute_tail_scores(const CompressedTail& tail,
                                                                           double sign) const {
  const double edge = invert_interior_transform(tail.edge), probability = compute_normal_cdf(-sign * edge);
  const double log_mass = tail.log_density + std::log(std::abs(tail.edge - tail.end));
  return {edge, probability, log_mass - std::log(probability) - kLogTwoPi / 2};
}

void NormalScoreTransform::tabulate_quantiles() {
  const QuantileKnots knots(prior_);
  link_ = make_link_function(prior_, knots.get_knot_at_fraction(0.5),
                             knots.get_knot_at_fraction(1) - knots.get_knot_at_fraction(0));
  if (std::isinf(link_.lower) && std::isinf(link_.upper) && knots.x.size() > 10) {
    link_.scale = knots.get_knot_at_fraction(0.7) - knots.get_knot_at_fraction(0.3);
  }
  // The quantiles of a Student t with dof near 0 are so far apart that such a link could not resolve its
  // peak.
  if (std::isinf(link_.lower) && std::isinf(link_.upper) && link_.scale > 1e9 * prior_.scale)
    link_ = {.center = prior_.location, .scale = prior_.scale};
  spline_ = knots.make_spline(link_);
}

void NormalScoreTransform::fit_to_start_values(std::span<const double> start) {
  const auto [min_start, max_start] = std::ranges::minmax(start);
  const double center = min_start / 2 + max_start / 2,
               magnitude = std::max(std::abs(center), max_start - min_start);
  // The parameter's scale is unknown. Assume 1, clamped to [magnitude, 1e6 magnitude] of the start values.
  const double width = magnitude == 0 ? 1 : std::clamp(1.0, magnitude, 1e6 * magnitude);
  const double margin = std::min(width, prior_.upper / 2 - prior_.lower / 2);
  link_ = make_link_function(prior_, std::min(std::max(center, prior_.lower + margin), prior_.upper - margin),
                             width);
  const double center_y = link_.evaluate_inverse(link_.center);
  const double slope = std::isinf(link_.lower) && std::isinf(link_.upper) ? 1 : 1.6;
  spline_ = CubicSpline(0, 1, {center_y, center_y + slope});
}

void NormalScoreTransform::to_model_space(const double* z, double* x, std::size_t column_count,
                                          double* log_prior) const {
  if (!prior_.has_compressed_tail()) return apply_interior_transform(z, x, column_count, log_prior);
  thread_local std::vector<double> scores, input_log_prior;  // Copies, because `x` may alias `z`.
  scores.assign(z, z + pad_to_lanes(column_count));
  input_log_prior.assign(log_prior, log_prior + pad_to_lanes(column_count));
  apply_interior_transform(z, x, column_count, log_prior);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const bool is_lower = scores[i] < lower_scores_.edge;
    if (!is_lower && !(scores[i] > upper_scores_.edge)) continue;
    const TailScores& tail_scores = is_lower ? lower_scores_ : upper_scores_;
    x[i] = (is_lower ? prior_.lower_tail : prior_.upper_tail)
               .interpolate_value(compute_normal_cdf(is_lower ? scores[i] : -scores[i]) /
                                  tail_scores.probability);
    log_prior[i] = input_log_prior[i] + tail_scores.log_constant - square(scores[i]) / 2;
  }
}

void NormalScoreTransform::apply_interior_transform(const double* z, double* x, std::size_t column_count,
                                                    double* log_prior) const {
  if (is_closed_form()) return apply_closed_form_transform(prior_, z, x, column_count, log_prior);
  apply_spline(spline_, z, x, column_count, log_prior);
  apply_link_function(link_, x, x, column_count, log_prior);
  add_log_prior_density(prior_, x, column_count, log_prior);
}

double NormalScoreTransform::to_sampler_space(double x) const {
  if (!prior_.is_in_support(x)) return std::numeric_limits<double>::quiet_NaN();
  const CompressedTail* tail = prior_.find_compressed_tail(x);
  if (tail == nullptr) return invert_interior_transform(x);
  return tail == &prior_.lower_tail
             ? compute_normal_quantile(tail->compute_fraction(x) * lower_scores_.probability)
             : -compute_normal_quantile(tail->compute_fraction(x) * upper_scores_.probability);
}

double NormalScoreTransform::invert_interior_transform(double x) const {
  if (!is_closed_form()) return spline_.evaluate_inverse(link_.evaluate_inverse(x));
  if (!is_uniform_family())
    return ((prior_.family == PriorFamily::normal ? x : std::log(x)) - prior_.location) / prior_.scale;
  const bool is_uniform = prior_.family == PriorFamily::uniform;
  const double lower_distance = is_uniform ? x - prior_.lower : compute_log_ratio(x, prior_.lower);
  const double upper_distance = is_uniform ? prior_.upper - x : compute_log_ratio(prior_.upper, x);
  return std::copysign(
      compute_normal_quantile(std::min(lower_distance, upper_distance) / (lower_distance + upper_distance)),
      lower_distance - upper_distance);
}

TransformDerivatives NormalScoreTransform::compute_derivatives(double z) const {
  // The likelihood is taken as constant in a compressed tail.
  if (z < lower_scores_.edge || z > upper_scores_.edge) return {0, -z};
  if (!is_closed_form()) {
    const ValueAndDerivatives y = spline_.evaluate_with_derivatives(z),
                              x = link_.evaluate_with_derivatives(y.value);
    return {x.derivative * y.derivative,
            (prior_.compute_score(x.value) * x.derivative + x.log_derivative_gradient) * y.derivative +
                y.log_derivative_gradient};
  }
  if (prior_.family == PriorFamily::normal) return {prior_.scale, -z};
  if (prior_.family == PriorFamily::log_normal)
    return {prior_.scale * std::exp(prior_.location + prior_.scale * z), -z};
  const double derivative = std::exp(-(z * z + kLogTwoPi) / 2 - prior_.log_constant);
  if (prior_.family == PriorFamily::uniform) return {derivative, -z};
  const double log_x =
      std::log(prior_.lower) + std::exp(-prior_.log_constant) * std::erfc(-z / std::sqrt(2)) / 2;
  return {derivative * std::exp(log_x), -z};
}

CubicSpline make_log_exponential_spline() {
  return QuantileKnots({.family = PriorFamily::gamma, .lower = 0}).make_spline({.lower = 0});
}

CubicSpline make_beta_logit_spline(double a, double b) {
  const Prior prior{.family = PriorFamily::beta, .shape = a, .second_shape = b, .lower = 0, .upper = 1};
  return QuantileKnots(prior).make_spline({.lower = 0, .upper = 1});
}

}  // namespace jaunt
