#include "sdp/maxcut/spin_kernels.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sdp/maxcut/spin_kernels.cpp"
#include <hwy/foreach_target.h>

#include "sdp/linalg/gather-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::kernels::HWY_NAMESPACE {

constexpr hn::CappedTag<ByteSpin, kByteLaneCount> kByteTag;
using ByteVector = hn::Vec<decltype(kByteTag)>;

template <class Spin>
constexpr std::size_t kSpinLaneCount = std::is_integral_v<Spin> ? kByteLaneCount : kLanes;

template <class Spin>
HWY_INLINE const Spin* select_thresholds(const Spin* thresholds, SweepParameters parameters,
                                         std::size_t row) {
  static_assert(kThresholdRowCount == 1 << 8);
  return thresholds +
         ((parameters.hash_offset + parameters.hash_multiplier * static_cast<std::uint32_t>(row)) >> 24) *
             kSpinLaneCount<Spin>;
}

HWY_INLINE float compute_heating_factor(const HubHeating& heating, std::uint32_t row_length) {
  if (row_length <= heating.min_length || row_length > heating.max_length) return 1;
  return 1 + heating.strength * (static_cast<float>(row_length) / static_cast<float>(heating.min_length) - 1);
}

// With spin masks m, the field is h = sum_j w_j - 2 sum_j (w_j & m_j), and the gain is (h ^ m) - m. Bytes
// wrap around, so the result is exact whenever it is in range.
template <bool kIsWeighted, bool kShouldPrefetch>
struct ByteGains {
  const std::uint32_t* row_offsets;
  const std::int32_t *column_indices, *row_sums;
  const ByteSpin *weights, *spins;
  std::size_t max_chunk_length;

  HWY_INLINE bool is_short_row(std::size_t i) const {
    return row_offsets[i + 1] - row_offsets[i] <= max_chunk_length;
  }
  HWY_INLINE std::int32_t get_row_sum(std::size_t i) const {
    return kIsWeighted ? row_sums[i] : static_cast<std::int32_t>(row_offsets[i + 1] - row_offsets[i]);
  }

  // Returns w & m, or its negative if the weights are 1.
  HWY_INLINE ByteVector load_term(std::size_t e, std::size_t lane) const {
    if constexpr (kShouldPrefetch)
      __builtin_prefetch(spins + column_indices[e + CsrMatrix::kPrefetchDistance] * kByteLaneCount);
    const ByteVector masks = hn::Load(kByteTag, spins + column_indices[e] * kByteLaneCount + lane);
    if constexpr (kIsWeighted) return hn::And(masks, hn::Set(kByteTag, weights[e]));
    return masks;
  }

  // Returns the sum of w & m over the entries [e, end).
  HWY_INLINE ByteVector sum_terms(std::size_t e, std::size_t end, std::size_t lane) const {
    ByteVector sum = hn::Zero(kByteTag);
    HWY_UNROLL(1)
    for (; e + 4 <= end; e += 4) {
      sum = hn::Add(sum, hn::Add(hn::Add(load_term(e, lane), load_term(e + 1, lane)),
                                 hn::Add(load_term(e + 2, lane), load_term(e + 3, lane))));
    }
    if (e != end) {
      if (((end - e) & 2) != 0) sum = hn::Add(sum, hn::Add(load_term(e, lane), load_term(e + 1, lane)));
      if (((end - e) & 1) != 0) sum = hn::Add(sum, load_term(end - 1, lane));
    }
    return kIsWeighted ? sum : hn::Neg(sum);
  }

  HWY_INLINE ByteVector compute_short_row(std::size_t i, std::size_t lane, ByteVector masks) const {
    const ByteVector sum = sum_terms(row_offsets[i], row_offsets[i + 1], lane);
    const ByteVector field =
        hn::Sub(hn::Sub(hn::Set(kByteTag, static_cast<ByteSpin>(get_row_sum(i))), sum), sum);
    return hn::Sub(hn::Xor(field, masks), masks);
  }

  HWY_INLINE std::array<std::int32_t, kByteLaneCount> compute_long_row(std::size_t i) const {
    std::array<std::int32_t, kByteLaneCount> gains;
    gains.fill(get_row_sum(i));
    for (std::size_t e = row_offsets[i], end = row_offsets[i + 1]; e < end; e += max_chunk_length) {
      alignas(32) ByteSpin sums[kByteLaneCount];
      for (std::size_t lane = 0; lane < kByteLaneCount; lane += hn::Lanes(kByteTag))
        hn::Store(sum_terms(e, std::min(end, e + max_chunk_length), lane), kByteTag, sums + lane);
      for (std::size_t lane = 0; lane < kByteLaneCount; ++lane) gains[lane] -= 2 * sums[lane];
    }
    for (std::size_t lane = 0; lane < kByteLaneCount; ++lane)
      gains[lane] *= spins[i * kByteLaneCount + lane] | 1;
    return gains;
  }
};

template <class Callback>
HWY_INLINE auto dispatch_byte_gains(const CsrMatrix& a, const IntegerWeights& weights,
                                    const RowMajorMatrix<ByteSpin>& spins, const Callback& callback) {
  const auto invoke_callback = [&]<bool kIsWeighted, bool kShouldPrefetch>() HWY_ATTR {
    return callback(ByteGains<kIsWeighted, kShouldPrefetch>{a.row_offsets.data(), a.column_indices.data(),
                                                            weights.row_sums.data(), weights.weights.data(),
                                                            spins[0], weights.max_chunk_length});
  };
  if (HWY_TARGET != HWY_SCALAR && a.get_row_count() * kByteLaneCount > (std::size_t{1} << 20))
    return weights.weights.empty() ? invoke_callback.template operator()<false, true>()
                                   : invoke_callback.template operator()<true, true>();
  return weights.weights.empty() ? invoke_callback.template operator()<false, false>()
                                 : invoke_callback.template operator()<true, false>();
}

void FlipByteSpins(const CsrMatrix& a, const IntegerWeights& weights, RowRange range,
                   RowMajorMatrix<ByteSpin>& spins, const RowMajorMatrix<ByteSpin>& thresholds,
                   SweepParameters parameters) {
  dispatch_byte_gains(
      a, weights, spins,
      [range, parameters, spin_data = spins[0], table = thresholds[0]](const auto gains) HWY_ATTR {
        const std::size_t max_simple_length =
            std::min<std::size_t>(gains.max_chunk_length, parameters.hub_heating.min_length);
        for (std::size_t i = range.begin; i < range.end; ++i) {
          const std::uint32_t row_length = gains.row_offsets[i + 1] - gains.row_offsets[i];
          ByteSpin* row = spin_data + i * kByteLaneCount;
          const ByteSpin* row_thresholds = select_thresholds(table, parameters, i);
          if (row_length <= max_simple_length) [[likely]] {
            for (std::size_t lane = 0; lane < kByteLaneCount; lane += hn::Lanes(kByteTag)) {
              const ByteVector masks = hn::Load(kByteTag, row + lane);
              const auto should_flip =
                  hn::Gt(gains.compute_short_row(i, lane, masks), hn::Load(kByteTag, row_thresholds + lane));
              hn::Store(hn::Xor(masks, hn::VecFromMask(kByteTag, should_flip)), kByteTag, row + lane);
            }
          } else {
            const auto row_gains = gains.compute_long_row(i);
            const float factor = compute_heating_factor(parameters.hub_heating, row_length);
            alignas(32) ByteSpin flips[kByteLaneCount];
            for (std::size_t lane = 0; lane < kByteLaneCount; ++lane)
              flips[lane] =
                  static_cast<float>(row_gains[lane]) >= factor * static_cast<float>(row_thresholds[lane] + 1)
                      ? -1
                      : 0;
            for (std::size_t lane = 0; lane < kByteLaneCount; lane += hn::Lanes(kByteTag))
              hn::Store(hn::Xor(hn::Load(kByteTag, row + lane), hn::Load(kByteTag, flips + lane)), kByteTag,
                        row + lane);
          }
        }
      });
}

LaneSums SumByteGains(const CsrMatrix& a, const IntegerWeights& weights, RowRange range,
                      const RowMajorMatrix<ByteSpin>& spins) {
  return dispatch_byte_gains(a, weights, spins, [range](const auto gains) HWY_ATTR {
    constexpr std::size_t kBlockSize = 256;  // Sums of this many bytes fit in 16 bits.
    LaneSums sums{};
    for (std::size_t first_row = range.begin; first_row < range.end; first_row += kBlockSize) {
      std::array<std::int16_t, kByteLaneCount> block_sums{};
      for (std::size_t i = first_row; i < std::min(range.end, first_row + kBlockSize); ++i) {
        if (gains.is_short_row(i)) [[likely]] {
          alignas(32) ByteSpin row_gains[kByteLaneCount];
          for (std::size_t lane = 0; lane < kByteLaneCount; lane += hn::Lanes(kByteTag)) {
            const ByteVector masks = hn::Load(kByteTag, gains.spins + i * kByteLaneCount + lane);
            hn::Store(gains.compute_short_row(i, lane, masks), kByteTag, row_gains + lane);
          }
          for (std::size_t lane = 0; lane < kByteLaneCount; ++lane)
            block_sums[lane] = static_cast<std::int16_t>(block_sums[lane] + row_gains[lane]);
        } else {
          const auto row_gains = gains.compute_long_row(i);
          for (std::size_t lane = 0; lane < kByteLaneCount; ++lane) sums[lane] += row_gains[lane];
        }
      }
      for (std::size_t lane = 0; lane < kByteLaneCount; ++lane) sums[lane] += block_sums[lane];
    }
    return sums;
  });
}

void FlipFloatSpins(const CsrMatrix& a, RowRange range, RowMajorMatrix<float>& spins,
                    const RowMajorMatrix<float>& thresholds, SweepParameters parameters) {
  dispatch_gather<kLanes>(
      a, spins,
      [=, row_offsets = a.row_offsets.data(), spin_data = spins[0],
       table = thresholds[0]](auto gather) HWY_ATTR {
        alignas(64) float field[kLanes];
        for (std::size_t i = range.begin; i < range.end; ++i) {
          gather(kFloatTag, row_offsets[i], row_offsets[i + 1], field);
          const auto factor = hn::Set(
              kFloatTag, compute_heating_factor(parameters.hub_heating, row_offsets[i + 1] - row_offsets[i]));
          const float* row_thresholds = select_thresholds(table, parameters, i);
          for (std::size_t lane = 0; lane < kLanes; lane += hn::Lanes(kFloatTag)) {
            const auto spin = hn::Load(kFloatTag, spin_data + i * kLanes + lane);
            const auto should_flip = hn::Gt(hn::Mul(spin, hn::Load(kFloatTag, field + lane)),
                                            hn::Mul(factor, hn::Load(kFloatTag, row_thresholds + lane)));
            hn::Store(hn::IfThenElse(should_flip, hn::Neg(spin), spin), kFloatTag,
                      spin_data + i * kLanes + lane);
          }
        }
      });
}

LaneSums SumFloatGains(const CsrMatrix& a, RowRange range, const RowMajorMatrix<float>& spins) {
  return dispatch_gather<kLanes>(a, spins, [range, row_offsets = a.row_offsets.data()](auto gather) HWY_ATTR {
    LaneSums sums{};
    alignas(64) float field[kLanes];
    for (std::size_t i = range.begin; i < range.end; ++i) {
      gather(kFloatTag, row_offsets[i], row_offsets[i + 1], field);
      for (std::size_t lane = 0; lane < kLanes; ++lane)
        sums[lane] += field[lane] * gather.x[i * kLanes + lane];
    }
    return sums;
  });
}

// An integer gain exceeds a threshold t < 0 if it exceeds trunc(t) - 1.
template <class Spin>
HWY_INLINE void fill_threshold_rows(const RandomPool& pool, std::uint64_t salt, const float* temperatures,
                                    Spin* thresholds) {
  constexpr std::size_t kLaneCount = kSpinLaneCount<Spin>;
  std::array<float, kLaneCount> scales;
  std::copy_n(temperatures, kLaneCount, scales.begin());
  for (std::size_t row = 0; row < kThresholdRowCount; ++row) {
    const float* log_uniforms = pool[salt + row];
    std::array<Spin, kLaneCount> values;
    for (std::size_t lane = 0; lane < kLaneCount; ++lane) {
      const float threshold = scales[lane] * log_uniforms[lane];
      if constexpr (std::is_integral_v<Spin>) {
        values[lane] = static_cast<Spin>(std::max(static_cast<std::int32_t>(threshold), -127) - 1);
      } else {
        values[lane] = threshold;
      }
    }
    std::ranges::copy(values, thresholds + row * kLaneCount);
  }
}

void FillByteThresholds(const RandomPool& pool, std::uint64_t salt, const float* temperatures,
                        ByteSpin* thresholds) {
  fill_threshold_rows(pool, salt, temperatures, thresholds);
}
void FillFloatThresholds(const RandomPool& pool, std::uint64_t salt, const float* temperatures,
                         float* thresholds) {
  fill_threshold_rows(pool, salt, temperatures, thresholds);
}

using MaskBytes = std::array<std::uint8_t, 8>;  // Highway may access 8 bytes of mask bits.
static_assert(std::endian::native == std::endian::little);

template <class D, class Spin>
HWY_INLINE void pack_rows(D d, const Spin* spins, std::span<LaneMask> masks) {
  for (LaneMask& mask : masks) {
    std::uint64_t bits = 0;
    for (std::size_t lane = 0; lane < kSpinLaneCount<Spin>; lane += hn::Lanes(d), spins += hn::Lanes(d)) {
      MaskBytes bytes{};
      hn::StoreMaskBits(d, hn::Lt(hn::Load(d, spins), hn::Zero(d)), bytes.data());
      bits |= std::bit_cast<std::uint64_t>(bytes) << lane;
    }
    mask = static_cast<LaneMask>(bits);
  }
}

template <class D, class Spin>
HWY_INLINE void unpack_rows(D d, std::span<const LaneMask> masks, Spin* spins) {
  for (const LaneMask mask : masks) {
    for (std::size_t lane = 0; lane < kSpinLaneCount<Spin>; lane += hn::Lanes(d), spins += hn::Lanes(d)) {
      const auto bytes = std::bit_cast<MaskBytes>(std::uint64_t{mask} >> lane);
      hn::Store(hn::IfThenElse(hn::LoadMaskBits(d, bytes.data()), hn::Set(d, Spin{-1}),
                               hn::Set(d, Spin{std::is_integral_v<Spin> ? 0 : 1})),
                d, spins);
    }
  }
}

void PackByteSpins(const ByteSpin* spins, std::span<LaneMask> masks) { pack_rows(kByteTag, spins, masks); }
void PackFloatSpins(const float* spins, std::span<LaneMask> masks) { pack_rows(kFloatTag, spins, masks); }
void UnpackByteSpins(std::span<const LaneMask> masks, ByteSpin* spins) {
  unpack_rows(kByteTag, masks, spins);
}
void UnpackFloatSpins(std::span<const LaneMask> masks, float* spins) { unpack_rows(kFloatTag, masks, spins); }

}  // namespace jaunt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt::kernels {

HWY_EXPORT(FillByteThresholds);
HWY_EXPORT(FillFloatThresholds);
HWY_EXPORT(FlipByteSpins);
HWY_EXPORT(FlipFloatSpins);
HWY_EXPORT(SumByteGains);
HWY_EXPORT(SumFloatGains);
HWY_EXPORT(PackByteSpins);
HWY_EXPORT(PackFloatSpins);
HWY_EXPORT(UnpackByteSpins);
HWY_EXPORT(UnpackFloatSpins);

void fill_thresholds(const RandomPool& pool, std::uint64_t salt, const float* temperatures,
                     RowMajorMatrix<ByteSpin>& thresholds) {
  HWY_DYNAMIC_DISPATCH(FillByteThresholds)(pool, salt, temperatures, thresholds[0]);
}

void fill_thresholds(const RandomPool& pool, std::uint64_t salt, const float* temperatures,
                     RowMajorMatrix<float>& thresholds) {
  HWY_DYNAMIC_DISPATCH(FillFloatThresholds)(pool, salt, temperatures, thresholds[0]);
}

void flip_spins(const CsrMatrix& a, const IntegerWeights& weights, RowRange range,
                RowMajorMatrix<ByteSpin>& spins, const RowMajorMatrix<ByteSpin>& thresholds,
                SweepParameters parameters) {
  HWY_DYNAMIC_DISPATCH(FlipByteSpins)(a, weights, range, spins, thresholds, parameters);
}

void flip_spins(const CsrMatrix& a, RowRange range, RowMajorMatrix<float>& spins,
                const RowMajorMatrix<float>& thresholds, SweepParameters parameters) {
  HWY_DYNAMIC_DISPATCH(FlipFloatSpins)(a, range, spins, thresholds, parameters);
}

LaneSums sum_gains(const CsrMatrix& a, const IntegerWeights& weights, RowRange range,
                   const RowMajorMatrix<ByteSpin>& spins) {
  return HWY_DYNAMIC_DISPATCH(SumByteGains)(a, weights, range, spins);
}

LaneSums sum_gains(const CsrMatrix& a, RowRange range, const RowMajorMatrix<float>& spins) {
  return HWY_DYNAMIC_DISPATCH(SumFloatGains)(a, range, spins);
}

void pack_spins(const RowMajorMatrix<ByteSpin>& spins, std::span<LaneMask> masks) {
  HWY_DYNAMIC_DISPATCH(PackByteSpins)(spins[0], masks);
}

void pack_spins(const RowMajorMatrix<float>& spins, std::span<LaneMask> masks) {
  HWY_DYNAMIC_DISPATCH(PackFloatSpins)(spins[0], masks);
}

void unpack_spins(std::span<const LaneMask> masks, RowMajorMatrix<ByteSpin>& spins) {
  HWY_DYNAMIC_DISPATCH(UnpackByteSpins)(masks, spins[0]);
}

void unpack_spins(std::span<const LaneMask> masks, RowMajorMatrix<float>& spins) {
  HWY_DYNAMIC_DISPATCH(UnpackFloatSpins)(masks, spins[0]);
}

}  // namespace jaunt::kernels
#endif
