#include "sdp/maxcut/sweep_kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sdp/maxcut/sweep_kernels.cpp"
#include <hwy/foreach_target.h>

#include "sdp/linalg/gather-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::kernels::HWY_NAMESPACE {

constexpr std::size_t kSweepBatchSize = 3 * kLanes;
using FloatVector = hn::Vec<decltype(kFloatTag)>;

// The two number formats of a row. Each computes the per-lane terms of an inner product, and the row update
// v_coefficient v + g_coefficient g.
struct FloatFormat {
  using Element = float;
  using Product = float;
  static constexpr auto kRowTag = kFloatTag;
  static constexpr float kMinSquaredNorm = 1e-30F;

  static HWY_INLINE FloatVector compute_products(const float* a, const float* b, std::size_t column_count) {
    return compute_lane_products(a, b, column_count);
  }
  static HWY_INLINE FloatVector to_float(FloatVector sums) { return sums; }
  static HWY_INLINE FloatVector unscale_values(FloatVector values, std::size_t /*row*/) { return values; }

  struct UpdateCoefficients {
    HWY_INLINE void set_coefficients(std::size_t i, FloatVector v_coefficient, FloatVector g_coefficient,
                                     FloatVector /*inverse_g_norm*/) {
      hn::Store(v_coefficient, kFloatTag, v_coefficients + i);
      hn::Store(g_coefficient, kFloatTag, g_coefficients + i);
    }
    HWY_INLINE FloatVector combine_rows(std::size_t i, FloatVector v, FloatVector g) const {
      return hn::MulAdd(hn::Set(kRowTag, v_coefficients[i]), v,
                        hn::Mul(hn::Set(kRowTag, g_coefficients[i]), g));
    }
    alignas(64) float v_coefficients[kSweepBatchSize], g_coefficients[kSweepBatchSize];
  };
};

struct FixedPointFormat {
  using Element = FixedPoint;
  using Product = std::int32_t;
  static constexpr hn::CappedTag<FixedPoint, 2 * kLanes> kRowTag{};
  static constexpr hn::CappedTag<Product, kLanes> kWideTag{};
  static constexpr float kMinSquaredNorm = 1e-7F;
  using ProductVector = hn::Vec<decltype(kWideTag)>;
  using ElementVector = hn::Vec<decltype(kRowTag)>;

  static HWY_INLINE ProductVector compute_products(const FixedPoint* a, const FixedPoint* b,
                                                   std::size_t column_count) {
    auto low = hn::Zero(kWideTag), high = low;
    for (std::size_t c = 0; c < column_count; c += hn::Lanes(kRowTag))
      low = hn::ReorderWidenMulAccumulate(kWideTag, hn::Load(kRowTag, a + c), hn::Load(kRowTag, b + c), low,
                                          high);
    return hn::Add(low, high);
  }
  static HWY_INLINE FloatVector to_float(ProductVector sums) {
    return hn::Mul(hn::ConvertTo(kFloatTag, sums), hn::Set(kFloatTag, 1 / (kFixedPointOne * kFixedPointOne)));
  }
  HWY_INLINE FloatVector unscale_values(FloatVector values, std::size_t row) const {
    return hn::Mul(values, hn::LoadU(kFloatTag, abs_row_sums + row));
  }

  // g_coefficient is split into a fractional part and an integer part, whose product may wrap around because
  // the sum is in range. It also compensates for the rounding error of v_coefficient, which is similar in all
  // rows and would bias their norms.
  struct UpdateCoefficients {
    HWY_INLINE void set_coefficients(std::size_t i, FloatVector v_coefficient, FloatVector g_coefficient,
                                     FloatVector inverse_g_norm) {
      const auto one = hn::Set(kFloatTag, kFixedPointOne);
      const auto quantized_v_coefficient =
          hn::Min(hn::Round(hn::Mul(v_coefficient, one)), hn::Set(kFloatTag, kFixedPointOne - 1));
      g_coefficient = hn::MulAdd(
          hn::MulSub(quantized_v_coefficient, hn::Set(kFloatTag, 1 / kFixedPointOne), v_coefficient),
          inverse_g_norm, g_coefficient);
      const auto integer_part = hn::Round(g_coefficient);
      store_duplicated(quantized_v_coefficient, v_coefficients + i);
      store_duplicated(integer_part, integer_parts + i);
      store_duplicated(hn::Mul(hn::Sub(g_coefficient, integer_part), one), fractional_parts + i);
    }
    HWY_INLINE ElementVector combine_rows(std::size_t i, ElementVector v, ElementVector g) const {
      return hn::Add(hn::Add(hn::MulFixedPoint15(broadcast_pair(v_coefficients[i]), v),
                             hn::Mul(broadcast_pair(integer_parts[i]), g)),
                     hn::MulFixedPoint15(broadcast_pair(fractional_parts[i]), g));
    }
    alignas(64) Product v_coefficients[kSweepBatchSize], integer_parts[kSweepBatchSize],
        fractional_parts[kSweepBatchSize];
  };

  // Stores each 16-bit value twice in a 32-bit word, so that a single load broadcasts it to a vector.
  static HWY_INLINE void store_duplicated(FloatVector values, Product* pairs) {
    const auto low = hn::And(hn::NearestInt(values), hn::Set(kWideTag, 0xffff));
    hn::Store(hn::Or(low, hn::ShiftLeft<16>(low)), kWideTag, pairs);
  }
  static HWY_INLINE ElementVector broadcast_pair(Product pair) {
    return hn::BitCast(kRowTag, hn::Set(kWideTag, pair));
  }

  const float* abs_row_sums;
};

// The two inner products of each row are reduced across lanes for a whole vector of rows, which amortizes the
// shuffles. store_pair() stores kPairStride numbers per row, and sum_pairs() returns both sums, with one row
// per lane.
constexpr std::size_t kPairStride = std::max<std::size_t>(2, hn::MaxLanes(kFloatTag));
#if HWY_TARGET == HWY_SCALAR
template <class D>
HWY_INLINE void store_pair(D d, hn::Vec<D> first, hn::Vec<D> second, hn::TFromD<D>* pair) {
  hn::Store(first, d, pair);
  hn::Store(second, d, pair + 1);
}

template <class D>
HWY_INLINE auto sum_pairs(D d, const hn::TFromD<D>* pairs) {
  return std::pair(hn::Load(d, pairs), hn::Load(d, pairs + 1));
}
#else
template <class D>
HWY_INLINE hn::Vec<D> add_adjacent_lanes(D d, hn::Vec<D> low, hn::Vec<D> high) {
  return hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
}

template <std::size_t kRowCount, class D>
HWY_INLINE hn::Vec<D> reduce_rows(D d, const hn::TFromD<D>* pairs) {
  if constexpr (kRowCount == 1) {
    return hn::Load(d, pairs);
  } else {
    return add_adjacent_lanes(d, reduce_rows<kRowCount / 2>(d, pairs),
                              reduce_rows<kRowCount / 2>(d, pairs + kRowCount / 2 * kPairStride));
  }
}

template <class D>
HWY_INLINE void store_pair(D d, hn::Vec<D> first, hn::Vec<D> second, hn::TFromD<D>* pair) {
  hn::Store(add_adjacent_lanes(d, first, second), d, pair);
}

template <class D>
HWY_INLINE auto sum_pairs(D d, const hn::TFromD<D>* pairs) {
  const auto low = reduce_rows<kPairStride / 2>(d, pairs),
             high = reduce_rows<kPairStride / 2>(d, pairs + kPairStride / 2 * kPairStride);
  return std::pair(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
}
#endif

// Rows of one color are independent, so the square roots and divisions are vectorized across rows.
template <class Format, class Gather, class Element = typename Format::Element>
HWY_INLINE std::array<double, 2> relax_rows(const Format format, const Gather gather,
                                            const std::uint32_t* row_offsets, RowRange range,
                                            Element* matrix_data, float w) {
  constexpr auto kRowTag = Format::kRowTag;
  constexpr hn::Rebind<typename Format::Product, decltype(kFloatTag)> kProductTag;
  const std::size_t lane_count = hn::Lanes(kFloatTag), column_count = gather.get_column_count();
  alignas(64) Element g[kSweepBatchSize * kMaxColumnCount];
  alignas(64) typename Format::Product pairs[kSweepBatchSize * kPairStride];
  typename Format::UpdateCoefficients coefficients;
  const auto one = hn::Set(kFloatTag, 1), one_minus_w = hn::Set(kFloatTag, 1 - w),
             min_squared_norm = hn::Set(kFloatTag, Format::kMinSquaredNorm);
  auto g_norm_sum = hn::Zero(kFloatTag), inner_product_sum = g_norm_sum;
  for (std::size_t first_row = range.begin; first_row < range.end; first_row += kSweepBatchSize) {
    const std::size_t row_count = std::min(kSweepBatchSize, range.end - first_row);
    Element* v = matrix_data + first_row * column_count;
    for (std::size_t i = 0; i < row_count; ++i) {
      Gather row_gather = gather;
      if constexpr (std::is_integral_v<Element> && Gather::kHasUniformWeights)
        row_gather.weights += first_row + i;
      row_gather(kRowTag, row_offsets[first_row + i], row_offsets[first_row + i + 1], g + i * column_count);
      store_pair(kProductTag,
                 format.compute_products(g + i * column_count, g + i * column_count, column_count),
                 format.compute_products(g + i * column_count, v + i * column_count, column_count),
                 pairs + i * kPairStride);
    }
    for (std::size_t i = row_count; i % lane_count != 0; ++i)
      store_pair(kProductTag, hn::Zero(kProductTag), hn::Zero(kProductTag), pairs + i * kPairStride);
    for (std::size_t i = 0; i < row_count; i += lane_count) {
      const auto sums = sum_pairs(kProductTag, pairs + i * kPairStride);
      const auto g_squared_norm = format.to_float(sums.first), inner_product = format.to_float(sums.second);
      const auto has_gradient = hn::Gt(g_squared_norm, min_squared_norm);
      const auto g_norm = hn::Sqrt(g_squared_norm),
                 inverse_g_norm = hn::IfThenElseZero(has_gradient, hn::Div(one, g_norm));
      const auto step_size = hn::Mul(hn::Set(kFloatTag, -w), inverse_g_norm);
      // Assumes |v| = 1. Any error in |v| decreases by a factor of (1 - w)^2 per sweep.
      const auto squared_norm = hn::MulAdd(hn::Mul(hn::Add(one_minus_w, one_minus_w), step_size),
                                           inner_product, hn::Set(kFloatTag, (1 - w) * (1 - w) + w * w));
      const auto inverse_norm = hn::Div(one, hn::Sqrt(squared_norm));
      coefficients.set_coefficients(i, hn::IfThenElse(has_gradient, hn::Mul(one_minus_w, inverse_norm), one),
                                    hn::Mul(step_size, inverse_norm), inverse_g_norm);
      g_norm_sum = hn::Add(g_norm_sum, format.unscale_values(g_norm, first_row + i));
      inner_product_sum = hn::Add(inner_product_sum, format.unscale_values(inner_product, first_row + i));
    }
    for (std::size_t i = 0; i < row_count; ++i) {
      HWY_UNROLL(2)
      for (std::size_t c = 0; c < column_count; c += hn::Lanes(kRowTag)) {
        const std::size_t index = i * column_count + c;
        hn::Store(coefficients.combine_rows(i, hn::Load(kRowTag, v + index), hn::Load(kRowTag, g + index)),
                  kRowTag, v + index);
      }
    }
  }
  return {sum_lanes(kFloatTag, g_norm_sum), sum_lanes(kFloatTag, inner_product_sum)};
}

std::array<double, 2> RelaxFloatRange(const CsrMatrix& a, RowRange range, RowMajorMatrix<float>& v, float w) {
  const auto process_rows = [&](auto gather) HWY_ATTR {
    return relax_rows(FloatFormat(), gather, a.row_offsets.data(), range, v[0], w);
  };
  if (v.get_column_count() == 16) return dispatch_gather<16>(a, v, process_rows);
  return v.get_column_count() == 32 ? dispatch_gather<32>(a, v, process_rows)
                                    : dispatch_gather<0>(a, v, process_rows);
}

std::array<double, 2> RelaxFixedPointRange(const CsrMatrix& a, const FixedPointWeights& weights,
                                           RowRange range, RowMajorMatrix<FixedPoint>& v, float w) {
  const FixedPointFormat format{weights.abs_row_sums.data()};
  const FixedPoint* normalized_weights = weights.normalized_weights.data();
  const auto process_rows = [&](auto gather) HWY_ATTR {
    return relax_rows(format, gather, a.row_offsets.data(), range, v[0], w);
  };
  if (v.get_column_count() == 32) return dispatch_gather<32>(a, normalized_weights, v, process_rows);
  return v.get_column_count() == 64 ? dispatch_gather<64>(a, normalized_weights, v, process_rows)
                                    : dispatch_gather<0>(a, normalized_weights, v, process_rows);
}

}  // namespace jaunt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt::kernels {

HWY_EXPORT(RelaxFloatRange);
HWY_EXPORT(RelaxFixedPointRange);

std::array<double, 2> relax_range(const CsrMatrix& a, RowRange range, RowMajorMatrix<float>& v, float w) {
  return HWY_DYNAMIC_DISPATCH(RelaxFloatRange)(a, range, v, w);
}

std::array<double, 2> relax_range(const CsrMatrix& a, const FixedPointWeights& weights, RowRange range,
                                  RowMajorMatrix<FixedPoint>& v, float w) {
  return HWY_DYNAMIC_DISPATCH(RelaxFixedPointRange)(a, weights, range, v, w);
}

}  // namespace jaunt::kernels
#endif
