// The SIMD forward, backward and sampling passes of the network over a batch of points.
#pragma once

#include <vector>

#include "core/matrix_view.hpp"
#include "proposal/autoregressive/network_layout.hpp"

namespace jaunt::network {

/// The passes process a multiple of this column count.
inline constexpr std::size_t kTileColumnCount = 4 * kLanes;

/// The activations and gradients of some columns of a batch.
struct TapeView {
  MatrixView<float> points, transformed_points, features, log_density;
  /// The dense outputs and the mixture parameters. Without gradients, these hold one stage at a time. With
  /// them, they hold every stage, and the passes overwrite each value with the derivative with respect to it.
  MatrixView<float> dense_outputs, mixture_parameters;
  // These have zero rows in a tape without gradients.
  MatrixView<float> transformed_gradient, feature_gradient, coefficients;

  /// Returns a view of the kTileColumnCount columns of one tile.
  TapeView slice_tile(std::size_t tile_index) const;
};

/// The storage of a batch, in rows aligned to cache lines.
class Tape : public TapeView {
 public:
  /// Resizes the buffers to at least `column_count` columns. Allocates only if the storage must grow.
  void reshape(const NetworkLayout& layout, std::size_t column_count, bool is_for_gradient);

 private:
  std::vector<float> storage_;
};

/// Computes output = layer(input).
void apply_layer(const Layer& layer, const float* weights, MatrixView<const float> input,
                 MatrixView<float> output);

/// Computes the gradient of sum(output_gradient * layer(input)) with respect to the layer's weights.
void compute_weight_gradient(const Layer& layer, MatrixView<const float> input,
                             MatrixView<const float> output_gradient, float* gradient);

/// Computes tape.log_density from tape.points.
void run_forward_pass(const NetworkLayout& layout, const float* weights, float log_determinant,
                      const TapeView& tape);

/// Backpropagates sum(tape.coefficients * tape.log_density) to the output of every layer. Call after
/// run_forward_pass(). Columns are independent.
void run_backward_pass(const NetworkLayout& layout, const float* weights, const TapeView& tape);

/// Writes the gradient with respect to the weights of one stage. Call after run_backward_pass().
void compute_stage_gradient(const NetworkLayout& layout, int stage_index, const TapeView& tape,
                            float* gradient);

/// Draws tape.transformed_points from `uniforms`, which has two rows per coordinate.
void draw_transformed_points(const NetworkLayout& layout, const float* weights,
                             MatrixView<const float> uniforms, const TapeView& tape);

}  // namespace jaunt::network
