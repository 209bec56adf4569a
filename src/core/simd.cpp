#include "core/simd.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd.cpp"
#include <hwy/foreach_target.h>

#include "core/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::HWY_NAMESPACE {

template <bool kShouldApplyExp, class T>
HWY_INLINE void apply_exp_or_log(std::span<T> values) {
  const hn::ScalableTag<T> d;
  const std::size_t lane_count = hn::Lanes(d);
  const auto transform_vector = [d](T* address) HWY_ATTR {
    const auto x = hn::LoadU(d, address);
    hn::StoreU(kShouldApplyExp ? compute_checked_exp(d, x) : compute_checked_log(d, x), d, address);
  };
  for (; values.size() >= lane_count; values = values.subspan(lane_count)) transform_vector(values.data());
  if (values.empty()) return;
  T tail[hn::MaxLanes(d)] = {};
  std::copy(values.begin(), values.end(), tail);
  transform_vector(tail);
  std::copy_n(tail, values.size(), values.begin());
}

void ApplyExpToDoubles(std::span<double> values) { apply_exp_or_log<true>(values); }
void ApplyExpToFloats(std::span<float> values) { apply_exp_or_log<true>(values); }
void ApplyLogToDoubles(std::span<double> values) { apply_exp_or_log<false>(values); }
const char* GetTargetName() { return hwy::TargetName(HWY_TARGET); }

}  // namespace jaunt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt {

HWY_EXPORT(ApplyExpToDoubles);
HWY_EXPORT(ApplyExpToFloats);
HWY_EXPORT(ApplyLogToDoubles);
HWY_EXPORT(GetTargetName);

void apply_exp(std::span<double> values) { HWY_DYNAMIC_DISPATCH(ApplyExpToDoubles)(values); }
void apply_exp(std::span<float> values) { HWY_DYNAMIC_DISPATCH(ApplyExpToFloats)(values); }
void apply_log(std::span<double> values) { HWY_DYNAMIC_DISPATCH(ApplyLogToDoubles)(values); }

std::int64_t get_supported_instruction_sets() { return hwy::SupportedTargets(); }
void restrict_instruction_sets(std::int64_t allowed_mask) { hwy::DisableTargets(~allowed_mask); }
std::string get_instruction_set_name() { return HWY_DYNAMIC_DISPATCH(GetTargetName)(); }

}  // namespace jaunt
#endif
