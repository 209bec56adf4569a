// Range-checked exp and log for per-instruction-set code. Highway's versions return incorrect finite values
// outside their valid ranges.
#if defined(JAUNT_CORE_SIMD_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef JAUNT_CORE_SIMD_MATH_INL
#undef JAUNT_CORE_SIMD_MATH_INL
#else
#define JAUNT_CORE_SIMD_MATH_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>

HWY_BEFORE_NAMESPACE();
namespace jaunt::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Returns exp(x), with 0 instead of a subnormal result, infinity on overflow, and NaN for NaN.
template <class D, class V>
HWY_INLINE V compute_checked_exp(D d, V x) {
  using T = hn::TFromD<D>;
  const auto limit = hn::Set(d, sizeof(T) == 4 ? T{87} : T{708});
  const auto value = hn::Exp(d, hn::Max(hn::Min(x, limit), hn::Neg(limit)));
  const auto saturated_value =
      hn::IfThenElse(hn::Gt(x, limit), hn::Set(d, std::numeric_limits<T>::infinity()), value);
  return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenZeroElse(hn::Lt(x, hn::Neg(limit)), saturated_value));
}

/// Returns log(x), with -infinity for 0, infinity for infinity, and NaN for NaN or a negative `x`.
template <class D, class V>
HWY_INLINE V compute_checked_log(D d, V x) {
  using Limits = std::numeric_limits<hn::TFromD<D>>;
  const auto zero = hn::Zero(d);
  const auto positive_result = hn::IfThenElse(hn::IsInf(x), x, hn::Log(d, x));
  const auto nonpositive_result =
      hn::IfThenElse(hn::Eq(x, zero), hn::Set(d, -Limits::infinity()), hn::Set(d, Limits::quiet_NaN()));
  return hn::IfThenElse(hn::Gt(x, zero), positive_result, nonpositive_result);
}

}  // namespace jaunt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
