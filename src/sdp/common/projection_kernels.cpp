#include "sdp/common/projection_kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sdp/common/projection_kernels.cpp"
#include <hwy/foreach_target.h>

#include "sdp/linalg/gather-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::kernels::HWY_NAMESPACE {

static_assert(kCertificateColumnCount == 4);
constexpr std::size_t kProjectionBatchSize = 64;  // Number of rows that are accumulated in registers.

template <class Gather>
HWY_INLINE void compute_basis_row(const Gather gather, const CsrMatrix& a, std::size_t i, double diagonal,
                                  float* w) {
  gather(kFloatTag, a.upper_offsets[i], a.row_offsets[i + 1], w);
  const auto scale = hn::Set(kFloatTag, static_cast<float>(diagonal));
  for (std::size_t c = 0; c < gather.get_column_count(); c += hn::Lanes(kFloatTag)) {
    const auto row_values = hn::Load(kFloatTag, gather.x + i * gather.get_column_count() + c);
    hn::Store(hn::MulAdd(scale, row_values, hn::Load(kFloatTag, w + c)), kFloatTag, w + c);
  }
}

// For each of the four columns j of `y`, adds sum_i y[i][j] x[i] to row j of `out`, starting at column
// `first_column` of `x`.
template <class D, class T>
HWY_INLINE void add_outer_products(D d, MatrixView<const float> x, std::size_t first_column,
                                   MatrixView<const T> y, double* out) {
  for (std::size_t c = first_column; c < x.column_count; c += hn::Lanes(d)) {
    auto s0 = hn::Zero(d), s1 = s0, s2 = s0, s3 = s0;
    for (int i = 0; i < x.row_count; ++i) {
      const auto values = load_converted(d, x[i] + c);
      s0 = hn::MulAdd(hn::Set(d, y[i][0]), values, s0);
      s1 = hn::MulAdd(hn::Set(d, y[i][1]), values, s1);
      s2 = hn::MulAdd(hn::Set(d, y[i][2]), values, s2);
      s3 = hn::MulAdd(hn::Set(d, y[i][3]), values, s3);
    }
    const auto add_lanes = [&](auto sum, double* destination) HWY_ATTR {
      alignas(64) T lane_values[kLanes];
      hn::Store(sum, d, lane_values);
      for (std::size_t l = 0; l < hn::Lanes(d); ++l) destination[l] += lane_values[l];
    };
    add_lanes(s0, out + c);
    add_lanes(s1, out + c + x.column_count);
    add_lanes(s2, out + c + 2 * x.column_count);
    add_lanes(s3, out + c + 3 * x.column_count);
  }
}

HWY_INLINE void add_lower_products(const float* x, MatrixView<const float> y, double* sums) {
  for (std::size_t j = 0; j < y.column_count; j += 4)
    add_outer_products(kFloatTag, y, j / kLanes * kLanes,
                       MatrixView<const float>{x + j, y.row_count, 4, y.column_count},
                       sums + j * y.column_count);
}

void AddGramMatrix(RowRange range, const RowMajorMatrix<float>& x, const RowMajorMatrix<float>& y,
                   double* sums) {
  for (std::size_t first_row = range.begin; first_row < range.end; first_row += kProjectionBatchSize) {
    const auto row_count = static_cast<int>(std::min(kProjectionBatchSize, range.end - first_row));
    add_lower_products(x[first_row], {y[first_row], row_count, y.get_column_count(), y.get_column_count()},
                       sums);
  }
}

std::array<double, 1> ProjectOntoBasis(const CsrMatrix& a, RowRange range, const DeflationBasis& basis,
                                       const RowMajorMatrix<double>& r, double* sums) {
  const std::size_t column_count = basis.v.get_column_count();
  alignas(64) float w[kProjectionBatchSize * kMaxColumnCount], s[kProjectionBatchSize * kMaxColumnCount];
  double squared_norm = 0;
  for (std::size_t first_row = range.begin; first_row < range.end; first_row += kProjectionBatchSize) {
    const auto row_count = static_cast<int>(std::min(kProjectionBatchSize, range.end - first_row));
    auto lane_squares = hn::Zero(kFloatTag);
    dispatch_gather<0>(a, basis.v, [&](auto gather) HWY_ATTR {
      for (std::size_t i = first_row, index = 0; i < first_row + row_count; ++i) {
        compute_basis_row(gather, a, i, basis.diagonal[i], w + index);
        gather(kFloatTag, a.row_offsets[i], a.upper_offsets[i], s + index);
        const auto inverse_diagonal = hn::Set(kFloatTag, 1 / static_cast<float>(basis.diagonal[i]));
        for (const std::size_t end_index = index + column_count; index < end_index;
             index += hn::Lanes(kFloatTag)) {
          const auto upper = hn::Load(kFloatTag, w + index);
          hn::Store(hn::Add(upper, hn::Load(kFloatTag, s + index)), kFloatTag, s + index);
          lane_squares = hn::MulAdd(hn::Mul(upper, inverse_diagonal), upper, lane_squares);
        }
      }
    });
    add_lower_products(basis.v[first_row], {s, row_count, column_count, column_count}, sums);
    if (a.has_first_color(first_row)) continue;
    add_outer_products(kDoubleTag, {w, row_count, column_count, column_count}, 0,
                       MatrixView<const double>{r[first_row], row_count, 4, kCertificateColumnCount},
                       sums + column_count * column_count);
    squared_norm += sum_lanes(kFloatTag, lane_squares);
  }
  return {squared_norm};
}

void ExpandFromBasis(const CsrMatrix& a, RowRange range, const DeflationBasis& basis, const double* c,
                     RowMajorMatrix<double>& p) {
  dispatch_gather<0>(a, basis.v, [&](auto gather) HWY_ATTR {
    const std::size_t column_count = gather.get_column_count();
    alignas(64) float w[kMaxColumnCount];
    for (std::size_t i = range.begin; i < range.end; ++i) {
      compute_basis_row(gather, a, i, basis.diagonal[i], w);
      auto s0 = hn::Zero(kDoubleTag), s1 = s0, s2 = s0, s3 = s0;
      for (std::size_t l = 0; l < column_count; l += hn::Lanes(kDoubleTag)) {
        const auto values = load_converted(kDoubleTag, w + l);
        s0 = hn::MulAdd(values, hn::LoadU(kDoubleTag, c + l), s0);
        s1 = hn::MulAdd(values, hn::LoadU(kDoubleTag, c + column_count + l), s1);
        s2 = hn::MulAdd(values, hn::LoadU(kDoubleTag, c + 2 * column_count + l), s2);
        s3 = hn::MulAdd(values, hn::LoadU(kDoubleTag, c + 3 * column_count + l), s3);
      }
      std::ranges::copy(std::array{sum_lanes(kDoubleTag, s0), sum_lanes(kDoubleTag, s1),
                                   sum_lanes(kDoubleTag, s2), sum_lanes(kDoubleTag, s3)},
                        p[i]);
    }
  });
}

}  // namespace jaunt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt::kernels {

HWY_EXPORT(AddGramMatrix);
HWY_EXPORT(ProjectOntoBasis);
HWY_EXPORT(ExpandFromBasis);

void add_gram_matrix(RowRange range, const RowMajorMatrix<float>& x, const RowMajorMatrix<float>& y,
                     double* sums) {
  HWY_DYNAMIC_DISPATCH(AddGramMatrix)(range, x, y, sums);
}

std::array<double, 1> project_onto_basis(const CsrMatrix& a, RowRange range, const DeflationBasis& basis,
                                         const RowMajorMatrix<double>& r, double* sums) {
  return HWY_DYNAMIC_DISPATCH(ProjectOntoBasis)(a, range, basis, r, sums);
}

void expand_from_basis(const CsrMatrix& a, RowRange range, const DeflationBasis& basis, const double* c,
                       RowMajorMatrix<double>& p) {
  HWY_DYNAMIC_DISPATCH(ExpandFromBasis)(a, range, basis, c, p);
}

}  // namespace jaunt::kernels
#endif
