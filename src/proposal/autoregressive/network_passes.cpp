#include "proposal/autoregressive/network_passes.hpp"

#include <algorithm>
#include <memory>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "proposal/autoregressive/network_passes.cpp"
#include <hwy/foreach_target.h>

#include "proposal/autoregressive/conditional_mixture-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::network::HWY_NAMESPACE {

constexpr std::size_t kFloatLanes = hn::MaxLanes(kFloat);
// The probability that a point uses the Student t term in any coordinate.
constexpr float kTailProbability = 0.02F;
// Bounds the features of an extreme point, so that no later layer overflows.
constexpr float kFeatureLimit = 100;
constexpr float kSquareLimit = 4.5F;  // Beyond this magnitude, the square feature is extended linearly.
// A point beyond this magnitude would overflow, and gets a log density that no sum is affected by.
constexpr float kMaxCoordinateMagnitude = 1e12F, kOutOfRangeLogDensity = -1e30F;
// The typical value of sqrt(1 + a^2). Subtracting it decorrelates a hidden unit's weights from the biases.
constexpr float kHiddenUnitMean = 1.5F;
// Both matrix kernels hold 3 x 4 sums in registers, which with their operands fills the 16 registers of AVX2.
constexpr int kBlockRowCount = 3, kBlockVectorCount = 4;

// Computes kRowCount rows of output[o] = get_initial_value(o, column) + sum_i get_weight(o, i) input[i].
template <int kRowCount, class InitialValue, class Weight>
HWY_INLINE void multiply_rows(InitialValue get_initial_value, Weight get_weight,
                              MatrixView<const float> input, MatrixView<float> output, int first_row) {
  for (std::size_t column = 0; column < output.column_count; column += kBlockVectorCount * kFloatLanes) {
    Floats sums[kRowCount * kBlockVectorCount];
#pragma GCC unroll 12
    for (int s = 0; s < kRowCount * kBlockVectorCount; ++s)
      sums[s] = get_initial_value(first_row + s % kRowCount, column + s / kRowCount * kFloatLanes);
    const float* input_row = input.data + column;
    for (int i = 0; i < input.row_count; ++i, input_row += input.stride) {
#pragma GCC unroll 12
      for (int s = 0; s < kRowCount * kBlockVectorCount; ++s) {
        sums[s] = hn::MulAdd(broadcast_float(get_weight(first_row + s % kRowCount, i)),
                             load_floats(input_row + s / kRowCount * kFloatLanes), sums[s]);
      }
    }
#pragma GCC unroll 12
    for (int s = 0; s < kRowCount * kBlockVectorCount; ++s)
      store_floats(sums[s], output[first_row + s % kRowCount] + column + s / kRowCount * kFloatLanes);
  }
}

template <class InitialValue, class Weight>
HWY_INLINE void multiply_matrix(InitialValue get_initial_value, Weight get_weight,
                                MatrixView<const float> input, MatrixView<float> output) {
  int row = 0;
  for (; row + kBlockRowCount <= output.row_count; row += kBlockRowCount)
    multiply_rows<kBlockRowCount>(get_initial_value, get_weight, input, output, row);
  if (output.row_count - row == 2) multiply_rows<2>(get_initial_value, get_weight, input, output, row);
  if (output.row_count - row == 1) multiply_rows<1>(get_initial_value, get_weight, input, output, row);
}

// Adds matrix * input to `output`. Element (o, i) is matrix[o * output_stride + i * input_stride].
HWY_NOINLINE void accumulate_product(const float* matrix, int output_stride, int input_stride,
                                     MatrixView<const float> input, MatrixView<float> output) {
  multiply_matrix([=](int o, std::size_t column) HWY_ATTR { return load_floats(output[o] + column); },
                  [=](int o, int i) { return matrix[o * output_stride + i * input_stride]; }, input, output);
}

HWY_NOINLINE void ApplyLayer(const Layer& layer, const float* weights, MatrixView<const float> input,
                             MatrixView<float> output) {
  const float* matrix = weights + layer.first_index;
  const std::size_t stride = layer.input_count + 1;
  multiply_matrix([=](int o, std::size_t) HWY_ATTR { return broadcast_float(matrix[(o + 1) * stride - 1]); },
                  [=](int o, int i) { return matrix[o * stride + i]; },
                  input.slice_rows(0, layer.input_count), output.slice_rows(0, layer.output_count));
}

// Computes the dot products of kRowCount rows of `left` with kInputCount rows of `right`.
template <int kRowCount, int kInputCount, class OutputRow>
HWY_INLINE void compute_dot_product_block(MatrixView<const float> left, int first_row,
                                          MatrixView<const float> right, int first_input,
                                          OutputRow get_output_row) {
  Floats sums[kRowCount * kInputCount];
#pragma GCC unroll 12
  for (Floats& sum : sums) sum = broadcast_float(0);
  for (std::size_t column = 0; column < right.column_count; column += kFloatLanes) {
#pragma GCC unroll 12
    for (int s = 0; s < kRowCount * kInputCount; ++s) {
      sums[s] = hn::MulAdd(load_floats(left[first_row + s % kRowCount] + column),
                           load_floats(right[first_input + s / kRowCount] + column), sums[s]);
    }
  }
#pragma GCC unroll 12
  for (int s = 0; s < kRowCount * kInputCount; ++s) {
    get_output_row(first_row + s % kRowCount)[first_input + s / kRowCount] =
        hn::GetLane(hn::SumOfLanes(kFloat, sums[s]));
  }
}

// Computes get_output_row(o)[i] = left[o] . right[i].
template <class OutputRow>
HWY_INLINE void compute_dot_products(MatrixView<const float> left, MatrixView<const float> right,
                                     OutputRow get_output_row) {
  const auto compute_rows = [&]<int kRowCount>(int row) HWY_ATTR {
    int i = 0;
    for (; i + kBlockVectorCount <= right.row_count; i += kBlockVectorCount)
      compute_dot_product_block<kRowCount, kBlockVectorCount>(left, row, right, i, get_output_row);
    for (; i < right.row_count; ++i)
      compute_dot_product_block<kRowCount, 1>(left, row, right, i, get_output_row);
  };
  int row = 0;
  for (; row + kBlockRowCount <= left.row_count; row += kBlockRowCount)
    compute_rows.template operator()<kBlockRowCount>(row);
  if (left.row_count - row == 2) compute_rows.template operator()<2>(row);
  if (left.row_count - row == 1) compute_rows.template operator()<1>(row);
}

HWY_INLINE float sum_row(const float* row, std::size_t column_count) {
  Floats sum = broadcast_float(0);
  for (std::size_t i = 0; i < column_count; i += kBlockVectorCount * kFloatLanes) {
    sum = sum + ((load_floats(row + i) + load_floats(row + i + kFloatLanes)) +
                 (load_floats(row + i + 2 * kFloatLanes) + load_floats(row + i + 3 * kFloatLanes)));
  }
  return hn::GetLane(hn::SumOfLanes(kFloat, sum));
}

HWY_NOINLINE void ComputeWeightGradient(const Layer& layer, MatrixView<const float> input,
                                        MatrixView<const float> output_gradient, float* gradient) {
  compute_dot_products(output_gradient.slice_rows(0, layer.output_count),
                       input.slice_rows(0, layer.input_count),
                       [&](int o) { return gradient + layer.get_weight_index(o, 0); });
  for (int o = 0; o < layer.output_count; ++o)
    gradient[layer.get_bias_index(o)] = sum_row(output_gradient[o], input.column_count);
}

// The rows of a tape that belong to one stage.
struct StageRows {
  StageRows(const NetworkLayout& layout, int stage_index, const TapeView& tape)
      : stage(layout.stages[stage_index]),
        has_gradient(tape.coefficients.row_count > 0),
        hidden_units(
            tape.features.slice_rows(stage.get_first_feature_index(), stage.get_hidden_unit_count())),
        dense_outputs(tape.dense_outputs.slice_rows(has_gradient ? stage.get_first_feature_index() : 0,
                                                    stage.get_feature_count())),
        location_scale(dense_outputs.slice_rows(stage.get_hidden_unit_count(), kLocationScaleRowCount)),
        mixture_parameters(tape.mixture_parameters.slice_rows(
            has_gradient ? stage_index * kMixtureRowCount : 0, kMixtureRowCount)) {}

  /// Returns the index of the weight from the first hidden unit to the location.
  std::size_t get_hidden_to_location_index() const {
    return stage.location_scale_layer.get_weight_index(kLocation, stage.get_first_feature_index());
  }

  const Stage& stage;
  bool has_gradient;
  MatrixView<float> hidden_units, dense_outputs, location_scale, mixture_parameters;
};

// Appends the stage's hidden units to the features, and computes the parameters of its conditional density.
HWY_NOINLINE void compute_stage_outputs(const NetworkLayout& layout, const StageRows& rows,
                                        const float* weights, const TapeView& tape) {
  const int first_feature = rows.stage.get_first_feature_index();
  const std::size_t* weight_indices = &layout.dense_weight_indices[first_feature];
  const std::size_t* bias_indices = &layout.dense_bias_indices[first_feature];
  multiply_matrix([=](int o, std::size_t) HWY_ATTR { return broadcast_float(weights[bias_indices[o]]); },
                  [=](int o, int i) { return (weights + weight_indices[o])[i]; },
                  tape.features.slice_rows(0, first_feature), rows.dense_outputs);
  for (int u = 0; u < rows.hidden_units.row_count; ++u) {
    float *activations = rows.dense_outputs[u], *values = rows.hidden_units[u];
    for (std::size_t i = 0; i < tape.points.column_count; i += kFloatLanes) {
      const Floats a = clamp_magnitude(load_floats(activations + i), kFeatureLimit),
                   root = hn::Sqrt(hn::MulAdd(a, a, broadcast_float(1)));
      store_floats(root - broadcast_float(kHiddenUnitMean), values + i);
      if (rows.has_gradient) store_floats(a / root, activations + i);
    }
  }
  accumulate_product(weights + rows.get_hidden_to_location_index(),
                     rows.stage.location_scale_layer.input_count + 1, 1, rows.hidden_units,
                     rows.location_scale);
  ApplyLayer(rows.stage.mixture_layer, weights, rows.hidden_units, rows.mixture_parameters);
}

// Appends y and (y^2 - 1) / 2 to the features.
HWY_INLINE void append_coordinate(const Stage& stage, Floats y, const TapeView& tape, std::size_t column) {
  const Floats clamped_y = clamp_magnitude(y, kFeatureLimit),
               square_derivative = clamp_magnitude(y, kSquareLimit);
  store_floats(clamped_y, tape.features[stage.get_coordinate_feature_index()] + column);
  store_floats(
      hn::MulSub(square_derivative, hn::NegMulAdd(broadcast_float(0.5F), square_derivative, clamped_y),
                 broadcast_float(0.5F)),
      tape.features[stage.get_coordinate_feature_index() + 1] + column);
}

template <bool kShouldComputeGradient>
void accumulate_stage_log_densities(const NetworkLayout& layout, const float* weights, const TapeView& tape) {
  const float tail_weight = kTailProbability / layout.get_dimension();
  for (int j = 0; j < layout.get_dimension(); ++j) {
    const StageRows rows(layout, j, tape);
    compute_stage_outputs(layout, rows, weights, tape);
    for (std::size_t i = 0; i < tape.points.column_count; i += kFloatLanes) {
      const Floats y = load_floats(tape.transformed_points[j] + i);
      float* log_density_sum = tape.log_density[0] + i;
      store_floats(load_floats(log_density_sum) +
                       ConditionalMixture(rows.location_scale, rows.mixture_parameters, i, tail_weight)
                           .compute_log_density<kShouldComputeGradient>(y),
                   log_density_sum);
      append_coordinate(layout.stages[j], y, tape, i);
    }
  }
}

void RunForwardPass(const NetworkLayout& layout, const float* weights, float log_determinant,
                    const TapeView& tape) {
  for (std::size_t i = 0; i < tape.points.column_count; i += kFloatLanes) {
    Floats initial_log_density = broadcast_float(log_determinant);
    for (int j = 0; j < layout.get_dimension(); ++j) {
      const Floats x = load_floats(tape.points[j] + i);
      const auto is_in_range = hn::Abs(x) < broadcast_float(kMaxCoordinateMagnitude);
      store_floats(hn::IfThenElseZero(is_in_range, x), tape.points[j] + i);
      initial_log_density =
          hn::IfThenElse(is_in_range, initial_log_density, broadcast_float(kOutOfRangeLogDensity));
    }
    store_floats(initial_log_density, tape.log_density[0] + i);
  }
  ApplyLayer(layout.linear_layer, weights, tape.points, tape.transformed_points);
  tape.coefficients.row_count > 0 ? accumulate_stage_log_densities<true>(layout, weights, tape)
                                  : accumulate_stage_log_densities<false>(layout, weights, tape);
}

HWY_INLINE void scale_row(float* row, const float* factors, std::size_t column_count) {
  for (std::size_t i = 0; i < column_count; i += kFloatLanes)
    store_floats(load_floats(row + i) * load_floats(factors + i), row + i);
}

void RunBackwardPass(const NetworkLayout& layout, const float* weights, const TapeView& tape) {
  const std::size_t column_count = tape.points.column_count;
  for (int j = layout.get_dimension() - 1; j >= 0; --j) {
    const StageRows rows(layout, j, tape);
    const Stage& stage = rows.stage;
    for (const MatrixView<float>& derivatives : {rows.location_scale, rows.mixture_parameters})
      for (int r = 0; r < derivatives.row_count; ++r)
        scale_row(derivatives[r], tape.coefficients[0], column_count);
    // The stage's features are inputs of every dense output of the later stages.
    const int next_feature = stage.get_first_feature_index() + stage.get_feature_count();
    const std::size_t* weight_indices = layout.dense_weight_indices.data() + next_feature;
    const float* feature_weights = weights + stage.get_first_feature_index();
    multiply_matrix([](int, std::size_t) HWY_ATTR { return broadcast_float(0); },
                    [=](int o, int i) { return (feature_weights + o)[weight_indices[i]]; },
                    tape.dense_outputs.slice_rows(next_feature, layout.feature_count - next_feature),
                    tape.feature_gradient.slice_rows(0, stage.get_feature_count()));
    const MatrixView<float> hidden_gradient =
                                tape.feature_gradient.slice_rows(0, stage.get_hidden_unit_count()),
                            coordinate_gradient =
                                tape.feature_gradient.slice_rows(hidden_gradient.row_count, 2);
    for (std::size_t i = 0; i < column_count; i += kFloatLanes) {
      const Floats square_derivative =
          clamp_magnitude(load_floats(tape.transformed_points[j] + i), kSquareLimit);
      store_floats(hn::MulAdd(square_derivative, load_floats(coordinate_gradient[1] + i),
                              load_floats(coordinate_gradient[0] + i)) -
                       load_floats(rows.location_scale[kLocation] + i),
                   tape.transformed_gradient[j] + i);
    }
    accumulate_product(weights + stage.mixture_layer.first_index, 1, stage.mixture_layer.input_count + 1,
                       rows.mixture_parameters, hidden_gradient);
    accumulate_product(weights + rows.get_hidden_to_location_index(), 1,
                       stage.location_scale_layer.input_count + 1, rows.location_scale, hidden_gradient);
    for (int u = 0; u < hidden_gradient.row_count; ++u)
      scale_row(rows.dense_outputs[u], hidden_gradient[u], column_count);
  }
}

void ComputeStageGradient(const NetworkLayout& layout, int stage_index, const TapeView& tape,
                          float* gradient) {
  const StageRows rows(layout, stage_index, tape);
  const int first_feature = rows.stage.get_first_feature_index();
  compute_dot_products(rows.dense_outputs, tape.features.slice_rows(0, first_feature),
                       [&](int o) { return gradient + layout.dense_weight_indices[first_feature + o]; });
  for (int o = 0; o < rows.dense_outputs.row_count; ++o)
    gradient[layout.dense_bias_indices[first_feature + o]] =
        sum_row(rows.dense_outputs[o], tape.points.column_count);
  compute_dot_products(rows.location_scale, rows.hidden_units, [&](int o) {
    return gradient + rows.stage.location_scale_layer.get_weight_index(o, first_feature);
  });
  ComputeWeightGradient(rows.stage.mixture_layer, rows.hidden_units, rows.mixture_parameters, gradient);
}

void DrawTransformedPoints(const NetworkLayout& layout, const float* weights,
                           MatrixView<const float> uniforms, const TapeView& tape) {
  const float tail_weight = kTailProbability / layout.get_dimension();
  for (int j = 0; j < layout.get_dimension(); ++j) {
    const StageRows rows(layout, j, tape);
    compute_stage_outputs(layout, rows, weights, tape);
    for (std::size_t i = 0; i < uniforms.column_count; i += kFloatLanes) {
      const Floats y =
          ConditionalMixture(rows.location_scale, rows.mixture_parameters, i, tail_weight)
              .draw_coordinate(load_floats(uniforms[2 * j] + i), load_floats(uniforms[2 * j + 1] + i));
      store_floats(y, tape.transformed_points[j] + i);
      append_coordinate(layout.stages[j], y, tape, i);
    }
  }
}

}  // namespace jaunt::network::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt::network {

TapeView TapeView::slice_tile(std::size_t tile_index) const {
  TapeView tile = *this;
  for (MatrixView<float>* buffer :
       {&tile.points, &tile.transformed_points, &tile.features, &tile.log_density, &tile.dense_outputs,
        &tile.mixture_parameters, &tile.transformed_gradient, &tile.feature_gradient, &tile.coefficients})
    *buffer = buffer->slice_columns(tile_index * kTileColumnCount, kTileColumnCount);
  return tile;
}

void Tape::reshape(const NetworkLayout& layout, std::size_t column_count, bool is_for_gradient) {
  const int dimension = layout.get_dimension(), gradient_row_factor = is_for_gradient ? 1 : 0;
  const int stage_feature_count = layout.stages.back().get_feature_count();
  const std::pair<MatrixView<float>*, int> buffers[] = {
      {&points, dimension},
      {&transformed_points, dimension},
      {&features, layout.feature_count},
      {&log_density, 1},
      {&dense_outputs, is_for_gradient ? layout.feature_count : stage_feature_count},
      {&mixture_parameters, kMixtureRowCount * (is_for_gradient ? dimension : 1)},
      {&transformed_gradient, gradient_row_factor * dimension},
      {&feature_gradient, gradient_row_factor * stage_feature_count},
      {&coefficients, gradient_row_factor}};
  column_count = (column_count + kTileColumnCount - 1) / kTileColumnCount * kTileColumnCount;
  const std::size_t stride = column_count + kLanes;  // A power-of-two stride would cause cache set conflicts.
  std::size_t storage_size = kLanes;
  for (const auto& [buffer, row_count] : buffers) storage_size += row_count * stride;
  if (storage_.size() < storage_size) storage_.resize(storage_size);
  void* storage_start = storage_.data();
  auto* next_buffer = static_cast<float*>(std::align(kLanes * sizeof(float), 0, storage_start, storage_size));
  for (const auto& [buffer, row_count] : buffers) {
    *buffer = {next_buffer, row_count, column_count, stride};
    next_buffer += row_count * stride;
  }
}

HWY_EXPORT(ApplyLayer);
HWY_EXPORT(ComputeWeightGradient);
HWY_EXPORT(RunForwardPass);
HWY_EXPORT(RunBackwardPass);
HWY_EXPORT(ComputeStageGradient);
HWY_EXPORT(DrawTransformedPoints);

void apply_layer(const Layer& layer, const float* weights, MatrixView<const float> input,
                 MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(ApplyLayer)(layer, weights, input, output);
}

void compute_weight_gradient(const Layer& layer, MatrixView<const float> input,
                             MatrixView<const float> output_gradient, float* gradient) {
  HWY_DYNAMIC_DISPATCH(ComputeWeightGradient)(layer, input, output_gradient, gradient);
}

void run_forward_pass(const NetworkLayout& layout, const float* weights, float log_determinant,
                      const TapeView& tape) {
  HWY_DYNAMIC_DISPATCH(RunForwardPass)(layout, weights, log_determinant, tape);
}

void run_backward_pass(const NetworkLayout& layout, const float* weights, const TapeView& tape) {
  HWY_DYNAMIC_DISPATCH(RunBackwardPass)(layout, weights, tape);
}

void compute_stage_gradient(const NetworkLayout& layout, int stage_index, const TapeView& tape,
                            float* gradient) {
  HWY_DYNAMIC_DISPATCH(ComputeStageGradient)(layout, stage_index, tape, gradient);
}

void draw_transformed_points(const NetworkLayout& layout, const float* weights,
                             MatrixView<const float> uniforms, const TapeView& tape) {
  HWY_DYNAMIC_DISPATCH(DrawTransformedPoints)(layout, weights, uniforms, tape);
}

}  // namespace jaunt::network
#endif
