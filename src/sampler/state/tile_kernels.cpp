#include "sampler/state/tile_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampler/state/tile_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::HWY_NAMESPACE {

constexpr hn::ScalableTag<double> kDoubleTag;
constexpr std::size_t kVectorWidth = hn::MaxLanes(kDoubleTag);

// A large ensemble does not fit in cache, so the loops that read it prefetch the next tile.
HWY_INLINE void prefetch_next_tile(const double* address, std::size_t column_count) {
  __builtin_prefetch(address + column_count, 0, 2);
}

void CopyFlaggedColumns(const double* flags, MatrixView<const double> source,
                        MatrixView<double> destination) {
  const std::size_t column_count = source.column_count;
  for (int r = 0; r < source.row_count; ++r) {
    const double* source_row = source[r];
    double* destination_row = destination[r];
    for (std::size_t i = 0; i < column_count; i += kVectorWidth) {
      prefetch_next_tile(destination_row + i, column_count);
      const auto flag_mask = hn::Ne(hn::LoadU(kDoubleTag, flags + i), hn::Zero(kDoubleTag));
      hn::BlendedStore(hn::LoadU(kDoubleTag, source_row + i), flag_mask, kDoubleTag, destination_row + i);
    }
  }
}

// Clamping the log weight to [-150, 80] keeps the fourth power of a weight a finite, normal double.
void ComputeImportanceWeights(const double* log_density, const double* log_proposal_density,
                              double log_evidence, std::size_t column_count, double* weights) {
  const auto min_log_weight = hn::Set(kDoubleTag, -150), max_log_weight = hn::Set(kDoubleTag, 80);
  for (std::size_t i = 0; i < column_count; i += kVectorWidth) {
    const auto log_weight = hn::LoadU(kDoubleTag, log_density + i) -
                            hn::LoadU(kDoubleTag, log_proposal_density + i) -
                            hn::Set(kDoubleTag, log_evidence);
    const auto weight = hn::Exp(kDoubleTag, hn::Min(hn::Max(log_weight, min_log_weight), max_log_weight));
    hn::StoreU(hn::IfThenElseZero(log_weight > min_log_weight, weight), kDoubleTag, weights + i);
  }
  std::fill(weights + column_count, weights + pad_to_lanes(column_count), 0.0);
}

void AddToGroups(const double* weights, const double* values, double shift, std::size_t column_count,
                 std::size_t group_size, double* first_moments, double* second_moments) {
  const auto zero = hn::Zero(kDoubleTag);
  const std::size_t chunk_width = std::max(group_size, kVectorWidth);
  for (std::size_t chunk_start = 0, group_index = 0; chunk_start < column_count;
       chunk_start += chunk_width, group_index += group_size == 1 ? kVectorWidth : 1) {
    auto first_moment = zero, second_moment = zero;
    for (std::size_t i = chunk_start; i < std::min(chunk_start + chunk_width, column_count);
         i += kVectorWidth) {
      prefetch_next_tile(values + i, column_count);
      const auto w = hn::LoadU(kDoubleTag, weights + i);
      const auto y = hn::IfThenElseZero(
          hn::Ne(w, zero), hn::Sub(hn::LoadU(kDoubleTag, values + i), hn::Set(kDoubleTag, shift)));
      first_moment = hn::MulAdd(w, y, first_moment);
      second_moment = hn::MulAdd(hn::Mul(w, y), y, second_moment);
    }
    const auto accumulate_sum = [&](auto sum, double* destination) HWY_ATTR {
      if (group_size == 1) {
        hn::BlendedStore(hn::Add(hn::LoadU(kDoubleTag, destination), sum),
                         hn::FirstN(kDoubleTag, std::min(kVectorWidth, column_count - chunk_start)),
                         kDoubleTag, destination);
      } else {
        *destination += hn::GetLane(hn::SumOfLanes(kDoubleTag, sum));
      }
    };
    accumulate_sum(first_moment, first_moments + group_index);
    if (second_moments != nullptr) accumulate_sum(second_moment, second_moments + group_index);
  }
}

}  // namespace jaunt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt {

HWY_EXPORT(CopyFlaggedColumns);
HWY_EXPORT(ComputeImportanceWeights);
HWY_EXPORT(AddToGroups);

void copy_flagged_columns(const double* flags, MatrixView<const double> source,
                          MatrixView<double> destination) {
  HWY_DYNAMIC_DISPATCH(CopyFlaggedColumns)(flags, source, destination);
}

void compute_importance_weights(const double* log_density, const double* log_proposal_density,
                                double log_evidence, std::size_t column_count, double* weights) {
  HWY_DYNAMIC_DISPATCH(ComputeImportanceWeights)(log_density, log_proposal_density, log_evidence,
                                                 column_count, weights);
}

void add_to_groups(const double* weights, const double* values, double shift, std::size_t column_count,
                   std::size_t group_size, double* first_moments, double* second_moments) {
  HWY_DYNAMIC_DISPATCH(AddToGroups)(weights, values, shift, column_count, group_size, first_moments,
                                    second_moments);
}

}  // namespace jaunt
#endif
