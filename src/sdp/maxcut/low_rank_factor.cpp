#include "sdp/maxcut/low_rank_factor.hpp"

#include <cmath>

#include "core/numbers.hpp"
#include "sdp/linalg/dense_products.hpp"

namespace jaunt {
namespace {

using kernels::FixedPoint;
using kernels::kFixedPointOne;

// Adding and subtracting 1.5 * 2^23 rounds to the nearest integer, in a form that compilers vectorize.
FixedPoint to_fixed_point(float value) {
  const auto nearest = static_cast<std::int32_t>(value * kFixedPointOne + 0x1.8p23F - 0x1.8p23F);
  return static_cast<FixedPoint>(std::min<std::int32_t>(nearest, INT16_MAX));
}

RowMajorMatrix<float> dequantize_matrix(const DistributedSparseMatrix& a,
                                        const RowMajorMatrix<FixedPoint>& x) {
  return a.transform_elements(x, [](FixedPoint value) { return static_cast<float>(value) / kFixedPointOne; });
}

void fill_random_signs(const RandomKey& key, std::uint64_t first_index, MatrixView<float> out) {
  fill_uniform(key, first_index, out);
  for (float& value : std::span(out[0], out[out.row_count])) value = std::copysign(1.0F, value - 0.5F);
}

}  // namespace

// The initial columns are scaled random signs, which gives rows of unit norm. Appended columns start small,
// so that descent finds the directions that the existing columns do not span.
void LowRankFactor::increase_rank(std::size_t column_count, const RandomKey& key) {
  const std::size_t old_column_count = get_float_rows().get_column_count();
  const RandomPool pool(key, fill_random_signs);
  const float amplitude = (old_column_count == 0 ? 1 : 0.1F) / std::sqrt(static_cast<float>(column_count));
  RowMajorMatrix<float> extended_rows = a_.make_dense_matrix<float>(column_count);
  a_.for_each_tile([&](RowRange tile) {
    for (std::size_t i = tile.begin, row = a_.get_first_row() + i; i < tile.end; ++i, ++row) {
      std::copy_n(float_rows_[i], old_column_count, extended_rows[i]);
      std::transform(pool[2 * row] + old_column_count, pool[2 * row] + column_count, pool[2 * row + 1],
                     extended_rows[i] + old_column_count,
                     [amplitude](float x, float y) { return amplitude * x * y; });
    }
    if (old_column_count > 0) kernels::normalize_rows(tile, extended_rows);
  });
  float_rows_ = std::move(extended_rows);
}

LowRankFactor::SweepResult LowRankFactor::run_sweep(double w) {
  RowMajorMatrix<float>& v = get_float_rows();
  const auto sums = a_.reduce_ranges(v, [&](RowRange range) {
    return kernels::relax_range(a_.get_local_matrix(), range, v, static_cast<float>(w));
  });
  return {.inner_product = sums[1], .potential_decrease = sums[0] + sums[1], .quantization_noise = 0};
}

// Each product in g has a rounding error of variance 1/12, and over-relaxation amplifies the errors by w / (2
// - w).
LowRankFactor::SweepResult LowRankFactor::run_fixed_point_sweep(double w) {
  if (get_column_count() < 2 * kLanes)
    return run_sweep(w);  // Fixed point would fill only half a SIMD vector.
  if (fixed_point_rows_.get_column_count() == 0) quantize_rows();
  const auto sums = a_.reduce_ranges(fixed_point_rows_, [&](RowRange range) {
    return kernels::relax_range(a_.get_local_matrix(), fixed_point_weights_, range, fixed_point_rows_,
                                static_cast<float>(w));
  });
  const double variance = static_cast<double>(get_column_count()) / (12 * square(kFixedPointOne));
  return {.inner_product = sums[1],
          .potential_decrease = sums[0] + sums[1],
          .quantization_noise = variance * quantization_error_scale_ / sums[0] * w / (2 - w)};
}

void LowRankFactor::quantize_rows() {
  fixed_point_rows_ = a_.transform_elements(float_rows_, [](float value) { return to_fixed_point(value); });
  float_rows_ = {};
  const CsrMatrix& local_matrix = a_.get_local_matrix();
  const std::vector<double>& abs_row_sums = a_.get_abs_row_sums();
  fixed_point_weights_.abs_row_sums.assign(a_.get_local_row_count() + kLanes, 0);
  fixed_point_weights_.normalized_weights.resize(local_matrix.is_unweighted() ? a_.get_local_row_count()
                                                                              : a_.get_local_entry_count());
  std::vector<double> error_scales(a_.get_local_row_count());
  a_.for_each_tile([&](RowRange tile) {
    for (std::size_t i = tile.begin; i < tile.end; ++i) {
      const auto row_weights = local_matrix.get_row_weights(i);
      const auto quantize_weight = [inverse_row_sum = 1 / abs_row_sums[i]](double weight) {
        return to_fixed_point(static_cast<float>(inverse_row_sum * weight));
      };
      if (local_matrix.is_unweighted()) {
        fixed_point_weights_.normalized_weights[i] = quantize_weight(1);
      } else {
        std::ranges::transform(row_weights,
                               &fixed_point_weights_.normalized_weights[local_matrix.row_offsets[i]],
                               quantize_weight);
      }
      fixed_point_weights_.abs_row_sums[i] = static_cast<float>(abs_row_sums[i]);
      error_scales[i] = abs_row_sums[i] * static_cast<double>(row_weights.size() + 1);
    }
  });
  quantization_error_scale_ = sum_reproducibly(a_.get_communicator(), error_scales) *
                              sum_reproducibly(a_.get_communicator(), abs_row_sums);
}

LowRankFactor::Evaluation LowRankFactor::evaluate_objective() {
  RowMajorMatrix<float>& v = get_float_rows();
  // Sweeps do not renormalize a row whose gradient g is negligible.
  a_.for_each_tile([&](RowRange tile) { kernels::normalize_rows(tile, v); });
  std::vector<double> inner_products(a_.get_local_row_count()), squared_norms(a_.get_local_row_count());
  a_.for_each_range(v, [&](RowRange range) {
    kernels::compute_inner_products(a_.get_local_matrix(), range, v, inner_products.data(),
                                    squared_norms.data());
  });
  // V V' divided by its maximum diagonal entry stays semidefinite when its diagonal is increased to 1.
  const double max_squared_norm =
      a_.get_communicator().all_reduce_max(squared_norms.empty() ? 0 : std::ranges::max(squared_norms));
  const double inner_product = sum_reproducibly(a_.get_communicator(), inner_products) / max_squared_norm;
  for (double& value : inner_products) value = -value;
  return {inner_product, std::move(inner_products)};
}

RowMajorMatrix<float>& LowRankFactor::get_float_rows() {
  if (fixed_point_rows_.get_column_count() > 0) {
    fixed_point_weights_ = {};
    float_rows_ = dequantize_matrix(a_, std::exchange(fixed_point_rows_, {}));
  }
  return float_rows_;
}

RowMajorMatrix<float> LowRankFactor::draw_projections(const RandomKey& key) const {
  RowMajorMatrix<float> normals(get_column_count(), kLanes);
  fill_normal(key, 0, {normals[0], static_cast<int>(get_column_count()), kLanes, kLanes});
  return fixed_point_rows_.get_column_count() > 0
             ? multiply_matrices(a_, dequantize_matrix(a_, fixed_point_rows_), normals)
             : multiply_matrices(a_, float_rows_, normals);
}

void LowRankFactor::serialize(Archive& archive, const std::string& name) {
  a_.serialize_matrix(archive, name, get_float_rows());
}

}  // namespace jaunt
