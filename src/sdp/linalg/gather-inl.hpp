// The product of one sparse row and a RowMajorMatrix. Included once per Highway target.
#if defined(JAUNT_SDP_GATHER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef JAUNT_SDP_GATHER_INL
#undef JAUNT_SDP_GATHER_INL
#else
#define JAUNT_SDP_GATHER_INL
#endif

#include <hwy/highway.h>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, kLanes> kFloatTag;
constexpr hn::CappedTag<double, kLanes> kDoubleTag;

HWY_INLINE auto load_converted(decltype(kFloatTag) d, const float* values) { return hn::Load(d, values); }
HWY_INLINE auto load_converted(decltype(kDoubleTag) d, const float* values) {
  return hn::PromoteTo(d, hn::Load(hn::Rebind<float, decltype(d)>(), values));
}

/// Multiplies sparse entries by the rows of the dense matrix `x`. kColumnCount is the column count of `x`, or
/// 0 if it is known only at run time. If kIsWeighted is false, floating-point weights are 1, and fixed-point
/// weights all equal weights[0].
template <class T, std::size_t kColumnCount, bool kShouldPrefetch, bool kIsWeighted>
struct Gather {
  static constexpr bool kHasUniformWeights = !kIsWeighted;

  const std::int32_t* column_indices;
  const T* weights;
  const T* x;
  std::size_t dynamic_column_count;

  HWY_INLINE std::size_t get_column_count() const {
    return kColumnCount > 0 ? kColumnCount : dynamic_column_count;
  }

  /// out = the sum of weights[e] * (row column_indices[e] of x) over e in [first_entry, end_entry).
  template <class D>
  HWY_INLINE void operator()(D d, std::size_t first_entry, std::size_t end_entry, T* out) const {
    const std::size_t lane_count = hn::Lanes(d);
    std::size_t c = 0;
    for (; c + 4 * lane_count <= get_column_count(); c += 4 * lane_count)
      accumulate_vectors<4>(d, first_entry, end_entry, c, out);
    for (; c + 2 * lane_count <= get_column_count(); c += 2 * lane_count)
      accumulate_vectors<2>(d, first_entry, end_entry, c, out);
    for (; c < get_column_count(); c += lane_count) accumulate_vectors<1>(d, first_entry, end_entry, c, out);
  }

  template <class D, class V>
  HWY_INLINE V multiply_add(D d, std::size_t entry_index, const T* values, V sum) const {
    if constexpr (std::is_integral_v<T>) {
      return hn::Add(
          hn::MulFixedPoint15(hn::Set(d, weights[kIsWeighted ? entry_index : 0]), hn::Load(d, values)), sum);
    } else if constexpr (kIsWeighted) {
      return hn::MulAdd(hn::Set(d, weights[entry_index]), hn::Load(d, values), sum);
    } else {
      return hn::Add(hn::Load(d, values), sum);
    }
  }

  template <int kVectorCount, class D, class V>
  HWY_INLINE void accumulate_entry(D d, std::size_t entry_index, std::size_t column, V& s0, V& s1, V& s2,
                                   V& s3) const {
    const std::size_t lane_count = hn::Lanes(d);
    if constexpr (kShouldPrefetch) {
      const T* prefetch_address =
          x + column_indices[entry_index + CsrMatrix::kPrefetchDistance] * get_column_count() + column;
      for (std::size_t c = 0; c < kVectorCount * lane_count; c += 64 / sizeof(T))
        __builtin_prefetch(prefetch_address + c);
    }
    const T* row = x + column_indices[entry_index] * get_column_count() + column;
    s0 = multiply_add(d, entry_index, row, s0);
    if constexpr (kVectorCount > 1) s1 = multiply_add(d, entry_index, row + lane_count, s1);
    if constexpr (kVectorCount > 2) {
      s2 = multiply_add(d, entry_index, row + 2 * lane_count, s2);
      s3 = multiply_add(d, entry_index, row + 3 * lane_count, s3);
    }
  }

  // Four independent accumulators hide the instruction latency: four vectors of one entry, or fewer vectors
  // of several entries.
  template <int kVectorCount, class D>
  HWY_INLINE void accumulate_vectors(D d, std::size_t e, std::size_t end_entry, std::size_t column,
                                     T* out) const {
    const std::size_t lane_count = hn::Lanes(d);
    auto s0 = hn::Zero(d), s1 = s0, s2 = s0, s3 = s0;
    if (kVectorCount < 4 && e + 4 <= end_entry) {
      for (; e + 4 <= end_entry; e += 4) {
        accumulate_entry<kVectorCount>(d, e, column, s0, s1, s2, s3);
        accumulate_entry<kVectorCount>(d, e + 1, column, s2, s3, s0, s1);
        accumulate_entry<kVectorCount>(d, e + 2, column, kVectorCount == 1 ? s1 : s0, s1, s2, s3);
        accumulate_entry<kVectorCount>(d, e + 3, column, kVectorCount == 1 ? s3 : s2, s3, s0, s1);
      }
      s0 = hn::Add(s0, s2);
      s1 = hn::Add(s1, s3);
      if constexpr (kVectorCount == 1) s0 = hn::Add(s0, s1);
    }
    for (; e < end_entry; ++e) accumulate_entry<kVectorCount>(d, e, column, s0, s1, s2, s3);
    hn::Store(s0, d, out + column);
    if constexpr (kVectorCount > 1) hn::Store(s1, d, out + column + lane_count);
    if constexpr (kVectorCount > 2) {
      hn::Store(s2, d, out + column + 2 * lane_count);
      hn::Store(s3, d, out + column + 3 * lane_count);
    }
  }
};

/// Calls callback(gather) with the Gather specialization for the weights of `a`. It prefetches if `x` exceeds
/// 4 MiB, and so does not fit in cache.
template <std::size_t kColumnCount, class T, class Callback>
HWY_INLINE auto dispatch_gather(const CsrMatrix& a, const T* weights, const RowMajorMatrix<T>& x,
                                const Callback& callback) {
  // The scalar fallback is not specialized for speed, which would only lengthen the build.
  constexpr bool kIsSimd = HWY_TARGET != HWY_SCALAR;
  const auto invoke_callback = [&]<bool kShouldPrefetch, bool kIsWeighted>() HWY_ATTR {
    return callback(Gather<T, kIsSimd ? kColumnCount : 0, kShouldPrefetch, kIsWeighted>{
        a.column_indices.data(), weights, x[0], x.get_column_count()});
  };
  if (kIsSimd && a.upper_offsets.size() * x.get_column_count() * sizeof(T) > (std::size_t{4} << 20))
    return a.is_unweighted() ? invoke_callback.template operator()<true, false>()
                             : invoke_callback.template operator()<true, true>();
  return a.is_unweighted() ? invoke_callback.template operator()<false, false>()
                           : invoke_callback.template operator()<false, true>();
}

/// Overload that uses the weights of `a`, in precision T.
template <std::size_t kColumnCount, class T, class Callback>
HWY_INLINE auto dispatch_gather(const CsrMatrix& a, const RowMajorMatrix<T>& x, const Callback& callback) {
  return dispatch_gather<kColumnCount>(
      a, std::get<const T*>(std::tuple(a.float_weights.data(), a.weights.data())), x, callback);
}

HWY_INLINE auto compute_lane_products(const float* a, const float* b, std::size_t column_count) {
  auto sum = hn::Mul(hn::Load(kFloatTag, a), hn::Load(kFloatTag, b));
  for (std::size_t c = hn::Lanes(kFloatTag); c < column_count; c += hn::Lanes(kFloatTag)) {
    sum = hn::MulAdd(hn::Load(kFloatTag, a + c), hn::Load(kFloatTag, b + c), sum);
  }
  return sum;
}

template <class D, class V>
HWY_INLINE double sum_lanes(D d, V values) {
  return hn::GetLane(hn::SumOfLanes(d, values));
}

}  // namespace jaunt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
