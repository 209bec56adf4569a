#include "sdp/general/low_rank/factor_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sdp/general/low_rank/factor_kernels.cpp"
#include <hwy/foreach_target.h>

#include "sdp/linalg/gather-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::kernels::HWY_NAMESPACE {

constexpr hn::CappedTag<double, kFactorLaneCount> kFactorTag;
constexpr std::size_t kFactorStep = hn::MaxLanes(kFactorTag);
using FactorVector = decltype(hn::Zero(kFactorTag));

HWY_INLINE FactorVector add_rank_one_product(FactorVector sum, const RankOneProduct& product, std::size_t row,
                                             std::size_t column, std::size_t column_count) {
  const SparseRows& u = product.u;
  for (std::size_t e = u.offsets[row]; e < u.offsets[row + 1]; ++e) {
    sum = hn::MulAdd(hn::Set(kFactorTag, u.values[e]),
                     hn::LoadU(kFactorTag, product.coefficients + u.indices[e] * column_count + column), sum);
  }
  return sum;
}

// Processes kVectorCount vectors of row i, from `column` on.
template <std::size_t kVectorCount>
HWY_INLINE void multiply_slack_vectors(const CsrMatrix& a, std::size_t i, std::size_t column,
                                       const SlackProduct& product, FactorVector* totals) {
  const std::size_t column_count = product.x.get_column_count();
  const double* x = product.x[0] + column;
  FactorVector sums[kVectorCount];
#pragma GCC unroll 4
  for (auto& sum : sums) sum = hn::Zero(kFactorTag);
  for (std::size_t e = a.row_offsets[i]; e < a.row_offsets[i + 1]; ++e) {
    const auto weight = hn::Set(kFactorTag, product.weights[e]);
    const double* neighbor = x + a.column_indices[e] * column_count;
#pragma GCC unroll 4
    for (std::size_t v = 0; v < kVectorCount; ++v)
      sums[v] = hn::MulAdd(weight, hn::Load(kFactorTag, neighbor + v * kFactorStep), sums[v]);
  }
#pragma GCC unroll 4
  for (std::size_t v = 0; v < kVectorCount; ++v) {
    double* output = product.output[i] + column + v * kFactorStep;
    const auto own = hn::Load(kFactorTag, x + i * column_count + v * kFactorStep);
    const auto sum =
        add_rank_one_product(hn::MulAdd(hn::Set(kFactorTag, product.diagonal[i]), own, sums[v]),
                             product.rank_one_product, i, column + v * kFactorStep, column_count);
    const auto scaled_sum = hn::Mul(hn::Set(kFactorTag, product.row_scales[i]), sum);
    totals[0] = hn::MulAdd(sum, own, totals[0]);
    totals[1] = hn::MulAdd(scaled_sum, sum, totals[1]);
    totals[2] = hn::MulAdd(scaled_sum, hn::Load(kFactorTag, output), totals[2]);
    hn::Store(sum, kFactorTag, output);
  }
}

std::array<double, 3> MultiplySlackRows(const CsrMatrix& a, RowRange range, const SlackProduct& product) {
  const std::size_t column_count = product.x.get_column_count();
  FactorVector totals[3] = {hn::Zero(kFactorTag), hn::Zero(kFactorTag), hn::Zero(kFactorTag)};
  for (std::size_t i = range.begin; i < range.end; ++i) {
    std::size_t c = 0;
    for (; c + 4 * kFactorStep <= column_count; c += 4 * kFactorStep)
      multiply_slack_vectors<4>(a, i, c, product, totals);
    for (; c + 2 * kFactorStep <= column_count; c += 2 * kFactorStep)
      multiply_slack_vectors<2>(a, i, c, product, totals);
    for (; c < column_count; c += kFactorStep) multiply_slack_vectors<1>(a, i, c, product, totals);
  }
  return {sum_lanes(kFactorTag, totals[0]), sum_lanes(kFactorTag, totals[1]),
          sum_lanes(kFactorTag, totals[2])};
}

HWY_INLINE void store_product_pair(const double* v_row, const double* d_row, const double* neighbor,
                                   std::size_t column_count, double* pair) {
  auto cross_sum = hn::Zero(kFactorTag), square_sum = cross_sum;
  for (std::size_t c = 0; c < column_count; c += kFactorStep) {
    const auto values = hn::Load(kFactorTag, neighbor + c);
    cross_sum = hn::MulAdd(hn::Load(kFactorTag, v_row + c), values, cross_sum);
    square_sum = hn::MulAdd(hn::Load(kFactorTag, d_row + c), values, square_sum);
  }
  pair[0] = sum_lanes(kFactorTag, cross_sum);
  pair[1] = sum_lanes(kFactorTag, square_sum);
}

void ComputeEntryProducts(const CsrMatrix& a, RowRange range, const FactorMatrix& v, const FactorMatrix& d,
                          double* entry_products, double* diagonal_products) {
  const std::size_t column_count = v.get_column_count();
  for (std::size_t i = range.begin; i < range.end; ++i) {
    store_product_pair(v[i], d[i], d[i], column_count, diagonal_products + 2 * i);
    for (std::size_t e = a.row_offsets[i]; e < a.row_offsets[i + 1]; ++e)
      store_product_pair(v[i], d[i], d[a.column_indices[e]], column_count, entry_products + 2 * e);
  }
}

void AddProjections(const SparseRows& u, RowRange range, const FactorMatrix& x, const double* row_scales,
                    double* sums) {
  const std::size_t column_count = x.get_column_count();
  for (std::size_t i = range.begin; i < range.end; ++i) {
    for (std::size_t e = u.offsets[i]; e < u.offsets[i + 1]; ++e) {
      const auto weight = hn::Set(kFactorTag, u.values[e] * (row_scales != nullptr ? row_scales[i] : 1));
      double* sum = sums + u.indices[e] * column_count;
      for (std::size_t c = 0; c < column_count; c += kFactorStep) {
        hn::Store(hn::MulAdd(weight, hn::Load(kFactorTag, x[i] + c), hn::Load(kFactorTag, sum + c)),
                  kFactorTag, sum + c);
      }
    }
  }
}

double UpdateSearchDirection(RowRange range, FactorMatrix& d, double beta, const FactorMatrix& g,
                             const double* row_scales, const RankOneProduct& correction) {
  const std::size_t column_count = d.get_column_count();
  auto total = hn::Zero(kFactorTag);
  for (std::size_t i = range.begin; i < range.end; ++i) {
    auto squared_norm = hn::Zero(kFactorTag);
    for (std::size_t c = 0; c < column_count; c += kFactorStep) {
      const auto gradient =
          add_rank_one_product(hn::Load(kFactorTag, g[i] + c), correction, i, c, column_count);
      const auto value = hn::NegMulAdd(hn::Set(kFactorTag, row_scales[i]), gradient,
                                       hn::Mul(hn::Set(kFactorTag, beta), hn::Load(kFactorTag, d[i] + c)));
      squared_norm = hn::MulAdd(value, value, squared_norm);
      hn::Store(value, kFactorTag, d[i] + c);
    }
    total = hn::MulAdd(hn::Set(kFactorTag, 1 / row_scales[i]), squared_norm, total);
  }
  return sum_lanes(kFactorTag, total);
}

double AddScaledRows(RowRange range, FactorMatrix& x, double step, const FactorMatrix& d,
                     const double* row_scales) {
  const std::size_t column_count = x.get_column_count();
  auto total = hn::Zero(kFactorTag);
  for (std::size_t i = range.begin; i < range.end; ++i) {
    auto squared_norm = hn::Zero(kFactorTag);
    for (std::size_t c = 0; c < column_count; c += kFactorStep) {
      const auto value = hn::MulAdd(hn::Set(kFactorTag, step), hn::Load(kFactorTag, d[i] + c),
                                    hn::Load(kFactorTag, x[i] + c));
      squared_norm = hn::MulAdd(value, value, squared_norm);
      hn::Store(value, kFactorTag, x[i] + c);
    }
    total = hn::MulAdd(hn::Set(kFactorTag, row_scales[i]), squared_norm, total);
  }
  return sum_lanes(kFactorTag, total);
}

}  // namespace jaunt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt::kernels {

HWY_EXPORT(MultiplySlackRows);
HWY_EXPORT(ComputeEntryProducts);
HWY_EXPORT(AddProjections);
HWY_EXPORT(UpdateSearchDirection);
HWY_EXPORT(AddScaledRows);

std::array<double, 3> multiply_slack_rows(const CsrMatrix& a, RowRange range, const SlackProduct& product) {
  return HWY_DYNAMIC_DISPATCH(MultiplySlackRows)(a, range, product);
}

void compute_entry_products(const CsrMatrix& a, RowRange range, const FactorMatrix& v, const FactorMatrix& d,
                            double* entry_products, double* diagonal_products) {
  HWY_DYNAMIC_DISPATCH(ComputeEntryProducts)(a, range, v, d, entry_products, diagonal_products);
}

void add_projections(const SparseRows& u, RowRange range, const FactorMatrix& x, const double* row_scales,
                     double* sums) {
  HWY_DYNAMIC_DISPATCH(AddProjections)(u, range, x, row_scales, sums);
}

double update_search_direction(RowRange range, FactorMatrix& d, double beta, const FactorMatrix& g,
                               const double* row_scales, const RankOneProduct& correction) {
  return HWY_DYNAMIC_DISPATCH(UpdateSearchDirection)(range, d, beta, g, row_scales, correction);
}

double add_scaled_rows(RowRange range, FactorMatrix& x, double step, const FactorMatrix& d,
                       const double* row_scales) {
  return HWY_DYNAMIC_DISPATCH(AddScaledRows)(range, x, step, d, row_scales);
}

}  // namespace jaunt::kernels
#endif
