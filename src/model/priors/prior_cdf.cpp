// The properties of a prior that follow from its CDF: normalizer, quantiles and compressed tails.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "model/priors/prior.hpp"

namespace jaunt {
namespace {

/// A tail with less mass than this is truncated instead of compressed.
constexpr double kMinCompressedMass = 1e-6;
/// The range of magnitudes that are resolved. It leaves a factor of 1e18 for the model's arithmetic.
constexpr double kMinResolvedMagnitude = 1e-290, kMaxResolvedMagnitude = 1e290;
/// The width of a compressed tail relative to a nonzero bound: 64 to 128 ULPs.
constexpr double kRelativeTailWidth = 0x1p-46;

/// Computes the probability between `bound` and x as a difference of whichever tail is smaller at `bound`.
struct MassFromBound {
  MassFromBound(const Prior& prior, double bound)
      : prior(prior),
        side(prior.family->compute_tail_probability(prior, bound, TailSide::lower) < 0.5 ? TailSide::lower
                                                                                         : TailSide::upper),
        tail_at_bound(prior.family->compute_tail_probability(prior, bound, side)) {}
  LongDouble compute_mass_to(double x) const {
    return std::abs(prior.family->compute_tail_probability(prior, x, side) - tail_at_bound);
  }

  const Prior& prior;
  TailSide side;
  LongDouble tail_at_bound;
};

LongDouble compute_log_truncated_mass(const Prior& prior) {
  const MassFromBound from_lower(prior, prior.lower), from_upper(prior, prior.upper);
  const MassFromBound& from_bound = from_upper.side == TailSide::lower ? from_upper : from_lower;
  const LongDouble mass =
      from_bound.compute_mass_to(from_upper.side == TailSide::lower ? prior.lower : prior.upper);
  if (!std::isnormal(mass) || mass < 1e-13L * from_bound.tail_at_bound) {
    throw InputError(format_text("the prior mass between lower = {} and upper = {} is too small to normalize",
                                 prior.lower, prior.upper));
  }
  return std::log(mass);
}

/// Returns the double that is the same number of ULPs from `a` and from `b`.
double compute_ulp_midpoint(double a, double b) {
  const auto to_ordered_integer = [](double x) {
    return std::bit_cast<std::int64_t>(std::abs(x)) * (x < 0 ? -1 : 1);
  };
  const std::int64_t midpoint = std::midpoint(to_ordered_integer(a), to_ordered_integer(b));
  return std::bit_cast<double>(std::abs(midpoint)) * (midpoint < 0 ? -1 : 1);
}

/// Returns the limits of the unresolved tail at `bound`. `sign` is -1 for a lower and 1 for an upper bound.
CompressedTail locate_unresolved_tail(const Prior& prior, double bound, double sign) {
  if (bound == 0) return {-sign * kMinResolvedMagnitude * std::max(prior.scale, 1.0), 0};
  const double max_magnitude =
      std::min(kMaxResolvedMagnitude, prior.family->max_standardized_value * prior.scale);
  if (sign * bound > 2 * max_magnitude) return {sign * max_magnitude, 2 * sign * max_magnitude};
  return {bound - sign * kRelativeTailWidth * std::abs(bound), bound};
}

}  // namespace

double CompressedTail::interpolate_value(double fraction) const {
  // The minimum fraction keeps x a normal double if `end` is 0.
  const double x = end + (edge - end) * std::max(fraction, 1e-15);
  return x == end ? std::nextafter(end, edge) : x;
}

Prior normalize_prior(Prior prior) {
  const bool has_cdf = prior.family->compute_tail_probability != nullptr;
  prior.log_constant = static_cast<double>(-prior.family->compute_log_normalizer(prior) -
                                           (has_cdf ? compute_log_truncated_mass(prior) : 0));
  return prior;
}

Prior compress_tails(Prior prior) {
  if (prior.family == PriorFamily::dirichlet) {
    // An element's factor x^(shape - 1) integrates to edge^shape / shape, and edge^shape approximates the
    // marginal mass of the tail.
    const double log_edge = std::log(kMinResolvedMagnitude);
    if (std::exp(prior.shape * log_edge) > kMinCompressedMass)
      prior.lower_tail = {kMinResolvedMagnitude, 0, (prior.shape - 1) * log_edge - std::log(prior.shape)};
  }
  if (prior.family->compute_tail_probability == nullptr) return prior;
  const CompressedTail lower_tail = locate_unresolved_tail(prior, prior.lower, -1),
                       upper_tail = locate_unresolved_tail(prior, prior.upper, 1);
  if (lower_tail.edge >= upper_tail.edge) return prior;
  const auto compress_tail = [&](const CompressedTail& tail, double bound, CompressedTail& destination) {
    const LongDouble log_mass =
        std::log(MassFromBound(prior, bound).compute_mass_to(tail.edge)) - compute_log_truncated_mass(prior);
    if (log_mass > std::log(kMinCompressedMass))
      destination = {tail.edge, tail.end,
                     static_cast<double>(log_mass) - std::log(std::abs(tail.edge - tail.end))};
  };
  compress_tail(lower_tail, prior.lower, prior.lower_tail);
  compress_tail(upper_tail, prior.upper, prior.upper_tail);
  return prior;
}

double compute_prior_quantile(const Prior& prior, double z) {
  double tail_bound = z < 0 ? prior.lower : prior.upper, opposite_bound = z < 0 ? prior.upper : prior.lower;
  const MassFromBound from_bound(prior, tail_bound);
  const LongDouble target_mass =
      compute_normal_tail(std::abs(z), TailSide::upper) * std::exp(compute_log_truncated_mass(prior));
  while (true) {
    const double x = compute_ulp_midpoint(tail_bound, opposite_bound);
    if (x == tail_bound || x == opposite_bound) return x;
    const LongDouble mass = from_bound.compute_mass_to(x);
    if (std::abs(mass - target_mass) < 1e-6L * target_mass) return x;
    (mass < target_mass ? tail_bound : opposite_bound) = x;
  }
}

}  // namespace jaunt
