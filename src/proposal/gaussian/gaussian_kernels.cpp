#include "proposal/gaussian/gaussian_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "proposal/gaussian/gaussian_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::HWY_NAMESPACE {

constexpr hn::ScalableTag<double> kDouble;
constexpr hn::ScalableTag<float> kFloat;
constexpr std::size_t kDoubleLanes = hn::MaxLanes(kDouble);
using Doubles = hn::Vec<decltype(kDouble)>;

// Keeps kRowCount rows by two SIMD vectors of columns in registers. Advances `entry` past the strip.
template <int kRowCount>
HWY_INLINE void multiply_strip(const double*& entry, int first_row, const double* centered_input,
                               const double* output_shift, const MatrixView<double>* output, std::size_t i,
                               Doubles (&norms)[2]) {
  Doubles sums[kRowCount][2];
#pragma GCC unroll 4
  for (auto& sum : sums) sum[0] = sum[1] = hn::Zero(kDouble);
  for (int c = 0; c < first_row + kRowCount; ++c, entry += 4) {
    const auto first_vector = hn::Load(kDouble, centered_input + 2 * c * kDoubleLanes);
    const auto second_vector = hn::Load(kDouble, centered_input + (2 * c + 1) * kDoubleLanes);
#pragma GCC unroll 4
    for (int r = 0; r < kRowCount; ++r) {
      sums[r][0] = hn::MulAdd(hn::Set(kDouble, entry[r]), first_vector, sums[r][0]);
      sums[r][1] = hn::MulAdd(hn::Set(kDouble, entry[r]), second_vector, sums[r][1]);
    }
  }
#pragma GCC unroll 8
  for (int k = 0; k < 2 * kRowCount; ++k) {
    const int row = first_row + k / 2, v = k % 2;
    norms[v] = hn::MulAdd(sums[k / 2][v], sums[k / 2][v], norms[v]);
    if (output == nullptr) continue;
    const auto shift = hn::Set(kDouble, output_shift != nullptr ? output_shift[row] : 0);
    hn::StoreU(hn::Add(sums[k / 2][v], shift), kDouble, (*output)[row] + i + v * kDoubleLanes);
  }
}

void MultiplyColumns(const double* strips, MatrixView<const double> input, const double* input_shift,
                     const double* output_shift, const MatrixView<double>* output, float* squared_norms) {
  thread_local PaddedMatrix<double> buffer;
  buffer.reshape(1, 2 * kDoubleLanes * input.row_count);
  double* centered_input = buffer[0];
  for (std::size_t i = 0; i < input.column_count; i += 2 * kDoubleLanes) {
    for (int r = 0; r < input.row_count; ++r) {
      const auto shift = hn::Set(kDouble, input_shift != nullptr ? input_shift[r] : 0);
      for (std::size_t v = 0; v < 2; ++v) {
        hn::Store(hn::Sub(hn::LoadU(kDouble, input[r] + i + v * kDoubleLanes), shift), kDouble,
                  centered_input + (2 * r + v) * kDoubleLanes);
      }
    }
    Doubles norms[2] = {hn::Zero(kDouble), hn::Zero(kDouble)};
    const double* entry = strips;
    int first_row = 0;
    for (; first_row + 4 <= input.row_count; first_row += 4)
      multiply_strip<4>(entry, first_row, centered_input, output_shift, output, i, norms);
    if (input.row_count - first_row == 3)
      multiply_strip<3>(entry, first_row, centered_input, output_shift, output, i, norms);
    if (input.row_count - first_row == 2)
      multiply_strip<2>(entry, first_row, centered_input, output_shift, output, i, norms);
    if (input.row_count - first_row == 1)
      multiply_strip<1>(entry, first_row, centered_input, output_shift, output, i, norms);
    if (squared_norms == nullptr) continue;
    const hn::Rebind<float, decltype(kDouble)> float_tag;
    const auto max_squared_norm = hn::Set(kDouble, 1e36);  // Also replaces NaN.
    for (std::size_t v = 0; v < 2; ++v) {
      hn::StoreU(hn::DemoteTo(float_tag,
                              hn::IfThenElse(hn::Lt(norms[v], max_squared_norm), norms[v], max_squared_norm)),
                 float_tag, squared_norms + i + v * kDoubleLanes);
    }
  }
}

void AccumulateSecondMoments(MatrixView<const double> u, double* sums) {
  for (int a = 0; a < u.row_count; a += 4) {
    for (int b = 0; b <= a; b += 4) {
      Doubles tile[16];
#pragma GCC unroll 16
      for (auto& sum : tile) sum = hn::Zero(kDouble);
      for (std::size_t i = 0; i < u.column_count; i += kDoubleLanes) {
#pragma GCC unroll 16
        for (int k = 0; k < 16; ++k) {
          tile[k] =
              hn::MulAdd(hn::LoadU(kDouble, u[a + k / 4] + i), hn::LoadU(kDouble, u[b + k % 4] + i), tile[k]);
        }
      }
#pragma GCC unroll 16
      for (int k = 0; k < 16; ++k) {
        sums[(a + k / 4) * u.row_count + b + k % 4] += hn::GetLane(hn::SumOfLanes(kDouble, tile[k]));
      }
    }
  }
}

void ComputeLogSumExp(MatrixView<const float> terms, std::span<const float> offsets, float* output) {
  for (std::size_t i = 0; i < terms.column_count; i += hn::Lanes(kFloat)) {
    const auto load_term = [&](int r) HWY_ATTR {
      return hn::Add(hn::LoadU(kFloat, terms[r] + i), hn::Set(kFloat, offsets[r]));
    };
    auto max_term = hn::Set(kFloat, -1e37F);
    for (int r = 0; r < terms.row_count; ++r) max_term = hn::Max(max_term, load_term(r));
    // A term below e^-40 of the maximum does not affect the sum, and clamping it prevents subnormal results
    // in Exp.
    auto sum = hn::Zero(kFloat);
    for (int r = 0; r < terms.row_count; ++r) {
      sum = hn::Add(sum, hn::Exp(kFloat, hn::Max(hn::Sub(load_term(r), max_term), hn::Set(kFloat, -40))));
    }
    hn::StoreU(hn::Add(max_term, hn::Log(kFloat, sum)), kFloat, output + i);
  }
}

void RescaleValues(float* values, std::size_t value_count, float factor, float offset,
                   bool should_use_log1p) {
  for (std::size_t i = 0; i < value_count; i += hn::Lanes(kFloat)) {
    auto value = hn::LoadU(kFloat, values + i);
    if (should_use_log1p) value = hn::Log(kFloat, hn::Add(value, hn::Set(kFloat, 1)));
    hn::StoreU(hn::MulAdd(value, hn::Set(kFloat, factor), hn::Set(kFloat, offset)), kFloat, values + i);
  }
}

}  // namespace jaunt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt {

HWY_EXPORT(MultiplyColumns);
HWY_EXPORT(AccumulateSecondMoments);
HWY_EXPORT(ComputeLogSumExp);
HWY_EXPORT(RescaleValues);

PackedLowerTriangular::PackedLowerTriangular(int dimension, const double* matrix) {
  for (int first_row = 0; first_row < dimension; first_row += 4) {
    for (int c = 0; c < std::min(first_row + 4, dimension); ++c) {
      for (int r = first_row; r < first_row + 4; ++r)
        strips_.push_back(r < dimension && c <= r ? matrix[c * dimension + r] : 0);
    }
  }
}

void PackedLowerTriangular::multiply_columns(MatrixView<const double> input, const double* input_shift,
                                             const double* output_shift, const MatrixView<double>* output,
                                             float* squared_norms) const {
  HWY_DYNAMIC_DISPATCH(MultiplyColumns)(strips_.data(), input, input_shift, output_shift, output,
                                        squared_norms);
}

void accumulate_second_moments(MatrixView<const double> u, double* sums) {
  HWY_DYNAMIC_DISPATCH(AccumulateSecondMoments)(u, sums);
}

void compute_log_sum_exp(MatrixView<const float> terms, std::span<const float> offsets, float* output) {
  HWY_DYNAMIC_DISPATCH(ComputeLogSumExp)(terms, offsets, output);
}

void rescale_values(float* values, std::size_t value_count, float factor, float offset,
                    bool should_use_log1p) {
  HWY_DYNAMIC_DISPATCH(RescaleValues)(values, value_count, factor, offset, should_use_log1p);
}

}  // namespace jaunt
#endif
