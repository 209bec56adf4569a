#include "model/transforms/transform_kernels.hpp"

#include "core/matrix_view.hpp"
#include "model/transforms/normal_tail_approximation.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/transforms/transform_kernels.cpp"
#include <hwy/foreach_target.h>

#include "model/priors/prior_density-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::HWY_NAMESPACE {

HWY_INLINE V compute_exp(V x) { return compute_checked_exp(d, x); }

struct TransformedVector {
  V value, log_term;
};

/// Applies `transform` to each vector of `input`. `output` may be null.
template <class Transform>
HWY_INLINE void transform_row(const double* input, double* output, std::size_t column_count, double lower,
                              double upper, double* log_prior, const Transform& transform) {
  for (std::size_t i = 0; i < pad_to_lanes(column_count); i += hn::Lanes(d)) {
    const auto [value, log_term] = transform(hn::LoadU(d, input + i));
    if (output != nullptr) hn::StoreU(value, d, output + i);
    const V sum = hn::LoadU(d, log_prior + i) + log_term;
    const auto is_valid =
        hn::And(hn::And(value > set_lanes(lower), value < set_lanes(upper)), sum < set_lanes(kInfinity));
    hn::StoreU(hn::IfThenElse(is_valid, sum, set_lanes(-kInfinity)), d, log_prior + i);
  }
}

template <class Family>
void add_family_log_density(const Prior& prior, const double* row, std::size_t column_count,
                            double* log_prior) {
  const PriorLogDensity<Family> log_density(prior);
  transform_row(row, nullptr, column_count, std::max(prior.lower, prior.lower_tail.end),
                std::min(prior.upper, prior.upper_tail.end), log_prior,
                [&](V x) HWY_ATTR { return TransformedVector{x, log_density(x)}; });
}

template <class... Families>
constexpr auto list_log_density_kernels(PriorFamilyList<Families...>) {
  return std::array{&add_family_log_density<Families>...};
}

void AddLogPriorDensity(const Prior& prior, const double* row, std::size_t column_count, double* log_prior) {
  static constexpr auto kKernels = list_log_density_kernels(PriorFamilies{});
  kKernels[prior.family->index](prior, row, column_count, log_prior);
}

HWY_INLINE V evaluate_polynomial(const NormalTailApproximation::Polynomial& c, V u) {
  const V u2 = u * u;
  V even = set_lanes(c[NormalTailApproximation::kCoefficientCount - 2]),
    odd = set_lanes(c[NormalTailApproximation::kCoefficientCount - 1]);
#pragma GCC unroll 16
  for (int k = NormalTailApproximation::kCoefficientCount - 4; k >= 0; k -= 2) {
    even = hn::MulAdd(even, u2, set_lanes(c[k]));
    odd = hn::MulAdd(odd, u2, set_lanes(c[k + 1]));
  }
  return hn::MulAdd(odd, u, even);
}

/// Returns the standard normal tail probability beyond |z|. It underflows to 0 for |z| > 37.6.
HWY_INLINE V approximate_normal_tail(V z, const NormalTailApproximation& approximation) {
  const V t = hn::Abs(z);
  V central_value = evaluate_polynomial(
      approximation.central_polynomial,
      hn::MulAdd(set_lanes(2 / NormalTailApproximation::kCentralLimit), t, set_lanes(-1)));
#pragma GCC unroll 4
  for (int iteration = 0; iteration < 4; ++iteration) central_value = central_value * central_value;
  const auto is_central = t < set_lanes(NormalTailApproximation::kCentralLimit);
  if (HWY_LIKELY(hn::AllTrue(d, is_central))) return central_value;
  const V s = set_lanes(1) / (t + set_lanes(NormalTailApproximation::kPole));
  const V u = hn::NegMulAdd(set_lanes(NormalTailApproximation::kFactor), s,
                            set_lanes(NormalTailApproximation::kOffset));
  return hn::IfThenElse(
      is_central, central_value,
      compute_exp(set_lanes(-0.5) * t * t) * (s * evaluate_polynomial(approximation.tail_polynomial, u)));
}

void ApplyClosedFormTransform(const Prior& prior, const double* row, double* x, std::size_t column_count,
                              double* log_prior) {
  const auto apply_transform = [&](const auto& to_x) HWY_ATTR {
    transform_row(row, x, column_count, prior.lower, prior.upper, log_prior, [&](V z) HWY_ATTR {
      return TransformedVector{to_x(z), hn::MulAdd(set_lanes(-0.5) * z, z, set_lanes(-kLogTwoPi / 2))};
    });
  };
  const V location = set_lanes(prior.location), scale = set_lanes(prior.scale);
  if (prior.family == PriorFamily::normal)
    return apply_transform([&](V z) HWY_ATTR { return hn::MulAdd(scale, z, location); });
  if (prior.family == PriorFamily::log_normal) {
    return apply_transform([&](V z) HWY_ATTR { return compute_exp(hn::MulAdd(scale, z, location)); });
  }
  // Computing x as an offset from the nearer bound preserves precision in both tails.
  const NormalTailApproximation& approximation = NormalTailApproximation::get_instance();
  const V lower = set_lanes(prior.lower), upper = set_lanes(prior.upper);
  const V width =
      prior.family == PriorFamily::uniform ? upper - lower : set_lanes(std::exp(-prior.log_constant));
  const auto select_nearest_bound = [&](V z)
                                        HWY_ATTR { return hn::IfThenElse(z < set_lanes(0), lower, upper); };
  const auto compute_bound_offset = [&](V z) HWY_ATTR {
    return hn::IfThenElse(z < set_lanes(0), width, hn::Neg(width)) *
           approximate_normal_tail(z, approximation);
  };
  if (prior.family == PriorFamily::uniform)
    return apply_transform([&](V z) HWY_ATTR { return select_nearest_bound(z) + compute_bound_offset(z); });
  apply_transform([&](V z)
                      HWY_ATTR { return select_nearest_bound(z) * compute_exp(compute_bound_offset(z)); });
}

void ApplySpline(const CubicSpline& spline, const double* row, double* y, std::size_t column_count,
                 double* log_prior) {
  const V origin = set_lanes(spline.origin), inverse_step = set_lanes(1 / spline.step);
  const V last_segment = set_lanes(static_cast<double>(spline.segments.size() - 1));
  const double* table = spline.segments.front().data();
  transform_row(row, y, column_count, -kInfinity, kInfinity, log_prior, [&](V z) HWY_ATTR {
    const V position = (z - origin) * inverse_step;
    const V segment = hn::Floor(hn::Min(hn::IfThenElseZero(position > set_lanes(0), position), last_segment)),
            t = position - segment;
    const auto index = hn::ConvertTo(hn::RebindToSigned<decltype(d)>(), set_lanes(4) * segment);
    const auto gather_coefficient = [&](int power)
                                        HWY_ATTR { return hn::GatherIndex(d, table + power, index); };
    const V c1 = gather_coefficient(1), c2 = gather_coefficient(2), cubic = gather_coefficient(3) * t;
    const V derivative = hn::MulAdd(t, hn::MulAdd(set_lanes(3), cubic, c2 + c2), c1);
    return TransformedVector{hn::MulAdd(t, hn::MulAdd(t, c2 + cubic, c1), gather_coefficient(0)),
                             compute_log(derivative * inverse_step)};
  });
}

void ApplyLinkFunction(const LinkFunction& link, const double* row, double* x, std::size_t column_count,
                       double* log_prior) {
  const auto apply_transform = [&](const auto& transform) HWY_ATTR {
    transform_row(row, x, column_count, link.lower, link.upper, log_prior, transform);
  };
  const bool has_lower = std::isfinite(link.lower), has_upper = std::isfinite(link.upper);
  const double length = has_lower && has_upper ? link.upper - link.lower : link.scale;
  const V lower = set_lanes(link.lower), upper = set_lanes(link.upper), one = set_lanes(1);
  const V scale = set_lanes(length), log_scale = set_lanes(std::log(length));
  if (has_lower && has_upper) {
    apply_transform([&](V y) HWY_ATTR {
      const V odds = compute_exp(hn::Neg(hn::Abs(y))), bound_distance = scale * odds / (one + odds);
      return TransformedVector{
          hn::IfThenElse(y < set_lanes(0), lower + bound_distance, upper - bound_distance),
          log_scale - hn::Abs(y) - set_lanes(2) * compute_log(one + odds)};
    });
  } else if (has_lower) {
    apply_transform([&](V y) HWY_ATTR {
      return TransformedVector{hn::MulAdd(scale, compute_exp(y), lower), log_scale + y};
    });
  } else if (has_upper) {
    apply_transform([&](V y) HWY_ATTR {
      return TransformedVector{hn::NegMulAdd(scale, compute_exp(hn::Neg(y)), upper), log_scale - y};
    });
  } else {
    apply_transform([&](V y) HWY_ATTR {
      const V positive_term = set_lanes(0.5) * compute_exp(y),
              negative_term = set_lanes(0.25) / positive_term;
      return TransformedVector{hn::MulAdd(scale, positive_term - negative_term, set_lanes(link.center)),
                               log_scale + compute_log(positive_term + negative_term)};
    });
  }
}

void ApplyStickBreaking(double a, double b, const double* row, double* element, double* remainder,
                        std::size_t column_count, double* log_prior) {
  transform_row(row, element, column_count, 0, kInfinity, log_prior, [&](V y) HWY_ATTR {
    const V odds = compute_exp(hn::Neg(hn::Abs(y))), total = set_lanes(1) + odds;
    const V larger = hn::LoadU(d, remainder) / total, smaller = larger * odds;
    const auto is_negative = y < set_lanes(0);
    hn::StoreU(hn::IfThenElse(is_negative, larger, smaller), d, remainder);
    remainder += hn::Lanes(d);
    return TransformedVector{
        hn::IfThenElse(is_negative, smaller, larger),
        y * hn::IfThenElse(is_negative, set_lanes(a), set_lanes(-b)) - set_lanes(a + b) * compute_log(total)};
  });
}

}  // namespace jaunt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt {

HWY_EXPORT(AddLogPriorDensity);
HWY_EXPORT(ApplyClosedFormTransform);
HWY_EXPORT(ApplySpline);
HWY_EXPORT(ApplyLinkFunction);
HWY_EXPORT(ApplyStickBreaking);

void add_log_prior_density(const Prior& prior, const double* x, std::size_t column_count, double* log_prior) {
  HWY_DYNAMIC_DISPATCH(AddLogPriorDensity)(prior, x, column_count, log_prior);
}
void apply_closed_form_transform(const Prior& prior, const double* z, double* x, std::size_t column_count,
                                 double* log_prior) {
  HWY_DYNAMIC_DISPATCH(ApplyClosedFormTransform)(prior, z, x, column_count, log_prior);
}
void apply_spline(const CubicSpline& spline, const double* z, double* y, std::size_t column_count,
                  double* log_prior) {
  HWY_DYNAMIC_DISPATCH(ApplySpline)(spline, z, y, column_count, log_prior);
}
void apply_link_function(const LinkFunction& link, const double* y, double* x, std::size_t column_count,
                         double* log_prior) {
  HWY_DYNAMIC_DISPATCH(ApplyLinkFunction)(link, y, x, column_count, log_prior);
}
void apply_stick_breaking(double a, double b, const double* y, double* element, double* remainder,
                          std::size_t column_count, double* log_prior) {
  HWY_DYNAMIC_DISPATCH(ApplyStickBreaking)(a, b, y, element, remainder, column_count, log_prior);
}

}  // namespace jaunt
#endif
