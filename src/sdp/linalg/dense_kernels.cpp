#include "sdp/linalg/dense_kernels.hpp"

#include <algorithm>

#include "parallel/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sdp/linalg/dense_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace jaunt::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<double, 8> kPanelTag;
// A register tile of 4 x 3 vectors fits the 16 registers of AVX2, and a packed panel fits the L1 cache.
constexpr int kTileRowCount = 4, kTileVectorCount = 3;
constexpr std::size_t kPanelLaneCount = hn::MaxLanes(kPanelTag);
constexpr std::size_t kPanelWidth = kTileVectorCount * kPanelLaneCount, kPanelDepth = 128;

// tile = the product of the rows a_rows[i][k * a_step] and `panel`.
HWY_INLINE void multiply_tile(const double* const* a_rows, std::size_t a_step, const double* panel,
                              std::size_t depth, double* tile) {
  decltype(hn::Zero(kPanelTag)) sums[kTileRowCount * kTileVectorCount];
#pragma GCC unroll 12
  for (auto& sum : sums) sum = hn::Zero(kPanelTag);
  for (std::size_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
    for (int i = 0; i < kTileRowCount; ++i) {
      const auto a = hn::Set(kPanelTag, a_rows[i][k * a_step]);
#pragma GCC unroll 3
      for (int v = 0; v < kTileVectorCount; ++v) {
        auto& sum = sums[i * kTileVectorCount + v];
        sum = hn::MulAdd(a, hn::Load(kPanelTag, panel + k * kPanelWidth + v * kPanelLaneCount), sum);
      }
    }
  }
#pragma GCC unroll 12
  for (int s = 0; s < kTileRowCount * kTileVectorCount; ++s)
    hn::Store(sums[s], kPanelTag, tile + s * kPanelLaneCount);
}

// Element (i, k) of the left operand is a[i * row_step + k * depth_step].
void AddDenseProduct(double scale, const double* a, std::size_t row_step, std::size_t depth_step,
                     MatrixView<const double> b, MatrixView<double> c) {
  alignas(64) double panel[kPanelDepth * kPanelWidth], tile[kTileRowCount * kPanelWidth];
  const auto total_depth = static_cast<std::size_t>(b.row_count);
  for (std::size_t first_k = 0; first_k < total_depth; first_k += kPanelDepth) {
    const std::size_t depth = std::min(kPanelDepth, total_depth - first_k);
    for (std::size_t first_column = 0; first_column < c.column_count; first_column += kPanelWidth) {
      const std::size_t width = std::min(kPanelWidth, c.column_count - first_column);
      for (std::size_t k = 0; k < depth; ++k) {
        const double* source = b.data + (first_k + k) * b.stride + first_column;
        std::fill_n(panel + k * kPanelWidth, kPanelWidth, 0.0);
        for (std::size_t j = 0; j < width; ++j) panel[k * kPanelWidth + j] = scale * source[j];
      }
      for (int first_row = 0; first_row < c.row_count; first_row += kTileRowCount) {
        const double* a_rows[kTileRowCount];
        for (int i = 0; i < kTileRowCount; ++i)
          a_rows[i] = a + std::min(first_row + i, c.row_count - 1) * row_step + first_k * depth_step;
        multiply_tile(a_rows, depth_step, panel, depth, tile);
        for (int i = 0; i < std::min(kTileRowCount, c.row_count - first_row); ++i) {
          double* target = c[first_row + i] + first_column;
          for (std::size_t j = 0; j < width; ++j) target[j] += tile[i * kPanelWidth + j];
        }
      }
    }
  }
}

}  // namespace jaunt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt {
namespace kernels {
HWY_EXPORT(AddDenseProduct);

static void dispatch_dense_product(double scale, const double* a, std::size_t row_step,
                                   std::size_t depth_step, MatrixView<const double> b, MatrixView<double> c) {
  HWY_DYNAMIC_DISPATCH(AddDenseProduct)(scale, a, row_step, depth_step, b, c);
}
}  // namespace kernels

void add_dense_product(double scale, MatrixView<const double> a, Transposition a_transposition,
                       MatrixView<const double> b, MatrixView<double> c) {
  constexpr std::size_t kChunkRowCount = 128;
  const bool is_transposed = a_transposition == Transposition::transposed;
  const std::size_t row_step = is_transposed ? 1 : a.stride, depth_step = is_transposed ? a.stride : 1;
  parallel_for_chunks(c.row_count, kChunkRowCount, [&](std::size_t first_row, std::size_t row_count) {
    kernels::dispatch_dense_product(scale, a.data + first_row * row_step, row_step, depth_step, b,
                                    c.slice_rows(static_cast<int>(first_row), static_cast<int>(row_count)));
  });
}

}  // namespace jaunt
#endif
