#include "sampler/moves/hamiltonian_kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampler/moves/hamiltonian_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<double> kPhaseTag;
constexpr std::size_t kPhaseLanes = hn::MaxLanes(kPhaseTag);

/// Element (r, k) is data[r * row_stride + k * column_stride].
struct StridedMatrix {
  const double* data;
  std::size_t row_stride, column_stride;
};

// Adds rows [first_row, first_row + kRowCount) of matrix * input to `output`, in two vectors of columns.
template <int kRowCount>
HWY_INLINE void add_product_block(StridedMatrix matrix, MatrixView<const double> input,
                                  MatrixView<double> output, int first_row, std::size_t column) {
  hn::Vec<decltype(kPhaseTag)> low_sums[kRowCount], high_sums[kRowCount];
#pragma GCC unroll 4
  for (int r = 0; r < kRowCount; ++r) {
    low_sums[r] = hn::LoadU(kPhaseTag, output[first_row + r] + column);
    high_sums[r] = hn::LoadU(kPhaseTag, output[first_row + r] + column + kPhaseLanes);
  }
  for (int k = 0; k < input.row_count; ++k) {
    const auto low = hn::LoadU(kPhaseTag, input[k] + column),
               high = hn::LoadU(kPhaseTag, input[k] + column + kPhaseLanes);
#pragma GCC unroll 4
    for (int r = 0; r < kRowCount; ++r) {
      const auto factor =
          hn::Set(kPhaseTag, matrix.data[(first_row + r) * matrix.row_stride + k * matrix.column_stride]);
      low_sums[r] = hn::MulAdd(factor, low, low_sums[r]);
      high_sums[r] = hn::MulAdd(factor, high, high_sums[r]);
    }
  }
#pragma GCC unroll 4
  for (int r = 0; r < kRowCount; ++r) {
    hn::StoreU(low_sums[r], kPhaseTag, output[first_row + r] + column);
    hn::StoreU(high_sums[r], kPhaseTag, output[first_row + r] + column + kPhaseLanes);
  }
}

void add_matrix_product(StridedMatrix matrix, MatrixView<const double> input, MatrixView<double> output) {
  for (std::size_t i = 0; i < input.column_count; i += 2 * kPhaseLanes) {
    int r = 0;
    for (; r + 4 <= output.row_count; r += 4) add_product_block<4>(matrix, input, output, r, i);
    for (; r < output.row_count; ++r) add_product_block<1>(matrix, input, output, r, i);
  }
}

void scale_rows(const double* scales, MatrixView<const double> input, MatrixView<double> output) {
  for (int r = 0; r < input.row_count; ++r) {
    const auto scale = hn::Set(kPhaseTag, scales != nullptr ? scales[r] : 1);
    for (std::size_t i = 0; i < input.column_count; i += kPhaseLanes)
      hn::StoreU(hn::Mul(scale, hn::LoadU(kPhaseTag, input[r] + i)), kPhaseTag, output[r] + i);
  }
}

// values += factor * derivatives, and returns the result.
template <class Vector>
HWY_INLINE Vector advance_lanes(double* values, Vector factor, Vector derivatives) {
  const Vector result = hn::MulAdd(factor, derivatives, hn::LoadU(kPhaseTag, values));
  hn::StoreU(result, kPhaseTag, values);
  return result;
}

}  // namespace

void ApplyLowRankOperator(const LowRankOperator& matrix, MatrixView<const double> input,
                          MatrixView<double> output, MatrixView<double> coefficients) {
  const auto dimension = static_cast<std::size_t>(input.row_count);
  scale_rows(matrix.input_scales, input, output);
  if (coefficients.row_count > 0) {
    add_matrix_product({matrix.basis, dimension, 1}, output, coefficients);
    scale_rows(matrix.gains.data(), coefficients, coefficients);
    add_matrix_product({matrix.basis, 1, dimension}, coefficients, output);
  }
  if (matrix.output_scales != nullptr) scale_rows(matrix.output_scales, output, output);
}

void ApplyKickAndDrift(const PhaseSpaceView& view) {
  const PhaseSpaceView state = view;  // A copy, which the stores cannot alias.
  for (int r = 0; r < state.positions.row_count; ++r) {
    for (std::size_t i = 0; i < state.positions.column_count; i += kPhaseLanes) {
      const auto step = hn::LoadU(kPhaseTag, state.step_sizes + i);
      const auto half_step = hn::Mul(step, hn::Set(kPhaseTag, 0.5));
      advance_lanes(state.momenta[r] + i, half_step, hn::LoadU(kPhaseTag, state.forces[r] + i));
      const auto velocity =
          advance_lanes(state.velocities[r] + i, half_step, hn::LoadU(kPhaseTag, state.accelerations[r] + i));
      advance_lanes(state.positions[r] + i, step, velocity);
    }
  }
}

void ApplyKick(const PhaseSpaceView& view, double* kinetic_energies) {
  const PhaseSpaceView state = view;
  const auto half = hn::Set(kPhaseTag, 0.5);
  std::fill_n(kinetic_energies, pad_to_lanes(state.positions.column_count), 0.0);
  for (int r = 0; r < state.positions.row_count; ++r) {
    for (std::size_t i = 0; i < state.positions.column_count; i += kPhaseLanes) {
      const auto half_step = hn::Mul(hn::LoadU(kPhaseTag, state.step_sizes + i), half);
      const auto momentum =
          advance_lanes(state.momenta[r] + i, half_step, hn::LoadU(kPhaseTag, state.forces[r] + i));
      const auto velocity =
          advance_lanes(state.velocities[r] + i, half_step, hn::LoadU(kPhaseTag, state.accelerations[r] + i));
      advance_lanes(kinetic_energies + i, hn::Mul(half, momentum), velocity);
    }
  }
}

}  // namespace jaunt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt {

HWY_EXPORT(ApplyLowRankOperator);
HWY_EXPORT(ApplyKickAndDrift);
HWY_EXPORT(ApplyKick);

void apply_low_rank_operator(const LowRankOperator& matrix, MatrixView<const double> input,
                             MatrixView<double> output) {
  thread_local PaddedMatrix<double> coefficients;
  coefficients.reshape(static_cast<int>(matrix.gains.size()), input.column_count);
  for (int k = 0; k < coefficients.get_row_count(); ++k)
    std::fill_n(coefficients[k], pad_to_lanes(input.column_count), 0.0);
  HWY_DYNAMIC_DISPATCH(ApplyLowRankOperator)(matrix, input, output, coefficients);
}

void apply_kick_and_drift(const PhaseSpaceView& state) { HWY_DYNAMIC_DISPATCH(ApplyKickAndDrift)(state); }

void apply_kick(const PhaseSpaceView& state, double* kinetic_energies) {
  HWY_DYNAMIC_DISPATCH(ApplyKick)(state, kinetic_energies);
}

void compute_column_dot_products(MatrixView<const double> a, MatrixView<const double> b, double* products) {
  std::fill_n(products, a.column_count, 0.0);
  for (int r = 0; r < a.row_count; ++r) {
    const double *a_row = a[r], *b_row = b[r];
    for (std::size_t i = 0; i < a.column_count; ++i) products[i] += a_row[i] * b_row[i];
  }
}

}  // namespace jaunt
#endif
