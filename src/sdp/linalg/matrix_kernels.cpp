#include "sdp/linalg/matrix_kernels.hpp"

#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sdp/linalg/matrix_kernels.cpp"
#include <hwy/foreach_target.h>

#include "sdp/linalg/gather-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::kernels::HWY_NAMESPACE {

void ComputeInnerProducts(const CsrMatrix& a, RowRange range, const RowMajorMatrix<float>& v,
                          double* inner_products, double* squared_norms) {
  const std::size_t lane_count = hn::Lanes(kDoubleTag);
  for (std::size_t i = range.begin; i < range.end; ++i) {
    auto sum = hn::Zero(kDoubleTag), squared_norm = sum;
    for (std::size_t c = 0; c < v.get_column_count(); c += 2 * lane_count) {
      auto lower_sum = hn::Zero(kDoubleTag), upper_sum = lower_sum;
      for (std::size_t e = a.row_offsets[i]; e < a.row_offsets[i + 1]; ++e) {
        const auto weight = hn::Set(kDoubleTag, a.weights[e]);
        __builtin_prefetch(v[a.column_indices[e + CsrMatrix::kPrefetchDistance]] + c);
        lower_sum = hn::MulAdd(weight, load_converted(kDoubleTag, v[a.column_indices[e]] + c), lower_sum);
        upper_sum = hn::MulAdd(weight, load_converted(kDoubleTag, v[a.column_indices[e]] + c + lane_count),
                               upper_sum);
      }
      const auto row_lower = load_converted(kDoubleTag, v[i] + c),
                 row_upper = load_converted(kDoubleTag, v[i] + c + lane_count);
      sum = hn::MulAdd(lower_sum, row_lower, hn::MulAdd(upper_sum, row_upper, sum));
      squared_norm = hn::MulAdd(row_lower, row_lower, hn::MulAdd(row_upper, row_upper, squared_norm));
    }
    inner_products[i] = sum_lanes(kDoubleTag, sum);
    squared_norms[i] = sum_lanes(kDoubleTag, squared_norm);
  }
}

void AddProducts(const CsrMatrix& a, RowRange range, const RowMajorMatrix<float>& y, double* entry_sums,
                 double* row_sums) {
  for (std::size_t i = range.begin; i < range.end; ++i) {
    row_sums[i] += sum_lanes(kFloatTag, compute_lane_products(y[i], y[i], y.get_column_count()));
    for (std::size_t e = a.row_offsets[i]; e < a.row_offsets[i + 1]; ++e) {
      entry_sums[e] +=
          sum_lanes(kFloatTag, compute_lane_products(y[i], y[a.column_indices[e]], y.get_column_count()));
    }
  }
}

template <class Gather>
HWY_INLINE std::array<double, 2> apply_recurrence_to_rows(const Gather gather,
                                                          const std::uint32_t* row_offsets, RowRange range,
                                                          const ChebyshevStep step) {
  const std::size_t column_count = gather.get_column_count();
  const auto scale = hn::Set(kFloatTag, step.scale), coefficient = hn::Set(kFloatTag, step.coefficient);
  float* previous = step.previous[0];
  float* sum = step.series_sum != nullptr ? (*step.series_sum)[0] : nullptr;
  alignas(64) float g[kMaxColumnCount];
  auto cross_products = hn::Zero(kFloatTag), squared_norms = cross_products;
  for (std::size_t i = range.begin; i < range.end; ++i) {
    gather(kFloatTag, row_offsets[i], row_offsets[i + 1], g);
    const auto diagonal = hn::Set(kFloatTag, step.diagonal[i]);
    for (std::size_t c = 0; c < column_count; c += hn::Lanes(kFloatTag)) {
      const std::size_t index = i * column_count + c;
      const auto x = hn::Load(kFloatTag, gather.x + index);
      const auto next_term = hn::MulSub(scale, hn::MulAdd(diagonal, x, hn::Load(kFloatTag, g + c)),
                                        hn::Load(kFloatTag, previous + index));
      hn::Store(next_term, kFloatTag, previous + index);
      if (sum != nullptr) {
        hn::Store(hn::MulAdd(coefficient, next_term, hn::Load(kFloatTag, sum + index)), kFloatTag,
                  sum + index);
      } else {
        cross_products = hn::MulAdd(x, next_term, cross_products);
        squared_norms = hn::MulAdd(next_term, next_term, squared_norms);
      }
    }
  }
  return {sum_lanes(kFloatTag, cross_products), sum_lanes(kFloatTag, squared_norms)};
}

std::array<double, 2> ApplyRecurrence(const CsrMatrix& a, RowRange range, const ChebyshevStep& step) {
  const auto process_rows = [&](auto gather) HWY_ATTR {
    return apply_recurrence_to_rows(gather, a.row_offsets.data(), range, step);
  };
  return step.x.get_column_count() == 16 ? dispatch_gather<16>(a, step.x, process_rows)
                                         : dispatch_gather<0>(a, step.x, process_rows);
}

std::array<double, kLanes> ComputeCutWeights(const CsrMatrix& a, RowRange range,
                                             const RowMajorMatrix<float>& spins) {
  std::array<double, kLanes> cut_weights{};
  for (std::size_t i = range.begin; i < range.end; ++i) {
    for (std::size_t e = a.row_offsets[i]; e < a.upper_offsets[i]; ++e) {
      const float* neighbor_spins = spins[a.column_indices[e]];
      for (std::size_t c = 0; c < kLanes; ++c)
        cut_weights[c] += a.weights[e] * (0.5F - 0.5F * spins[i][c] * neighbor_spins[c]);
    }
  }
  return cut_weights;
}

// Treats the dense row `x` as a sparse row with column indices 0, 1, 2, ...
void MultiplyRow(std::span<const float> x, const RowMajorMatrix<float>& m, float* out) {
  static constexpr auto kColumnIndices = [] {
    std::array<std::int32_t, kMaxColumnCount> column_indices{};
    std::iota(column_indices.begin(), column_indices.end(), 0);
    return column_indices;
  }();
  Gather<float, 0, false, true>{kColumnIndices.data(), x.data(), m[0], m.get_column_count()}(kFloatTag, 0,
                                                                                             x.size(), out);
}

void NormalizeRows(RowRange range, RowMajorMatrix<float>& x) {
  for (std::size_t i = range.begin; i < range.end; ++i) {
    const auto squared_norm =
        static_cast<float>(sum_lanes(kFloatTag, compute_lane_products(x[i], x[i], x.get_column_count())));
    const auto scale = hn::Set(kFloatTag, squared_norm > 1e-30F ? 1 / std::sqrt(squared_norm) : 0);
    for (std::size_t c = 0; c < x.get_column_count(); c += hn::Lanes(kFloatTag)) {
      hn::Store(hn::Mul(scale, hn::Load(kFloatTag, x[i] + c)), kFloatTag, x[i] + c);
    }
  }
}

}  // namespace jaunt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt::kernels {

HWY_EXPORT(ComputeInnerProducts);
HWY_EXPORT(AddProducts);
HWY_EXPORT(ApplyRecurrence);
HWY_EXPORT(ComputeCutWeights);
HWY_EXPORT(MultiplyRow);
HWY_EXPORT(NormalizeRows);

void compute_inner_products(const CsrMatrix& a, RowRange range, const RowMajorMatrix<float>& v,
                            double* inner_products, double* squared_norms) {
  HWY_DYNAMIC_DISPATCH(ComputeInnerProducts)(a, range, v, inner_products, squared_norms);
}

void add_products(const CsrMatrix& a, RowRange range, const RowMajorMatrix<float>& y, double* entry_sums,
                  double* row_sums) {
  HWY_DYNAMIC_DISPATCH(AddProducts)(a, range, y, entry_sums, row_sums);
}

std::array<double, 2> apply_recurrence(const CsrMatrix& a, RowRange range, const ChebyshevStep& step) {
  return HWY_DYNAMIC_DISPATCH(ApplyRecurrence)(a, range, step);
}

std::array<double, kLanes> compute_cut_weights(const CsrMatrix& a, RowRange range,
                                               const RowMajorMatrix<float>& spins) {
  return HWY_DYNAMIC_DISPATCH(ComputeCutWeights)(a, range, spins);
}

void multiply_row(std::span<const float> x, const RowMajorMatrix<float>& m, float* out) {
  HWY_DYNAMIC_DISPATCH(MultiplyRow)(x, m, out);
}

void normalize_rows(RowRange range, RowMajorMatrix<float>& x) {
  HWY_DYNAMIC_DISPATCH(NormalizeRows)(range, x);
}

}  // namespace jaunt::kernels
#endif
