// The layout of the weight vector of an AutoregressiveDensity.
//
// A learned linear layer maps a point x to y. Then, for each coordinate j in order,
//
// y_j = location + exp(log_scale) r,     r ~ a mixture of split normals and a fixed wide Student t.
//
// All layers read one growing feature vector. Stage j appends a few hidden units, which depend on all earlier
// features. It computes the location and log scale from the whole vector, and the mixture parameters from the
// new units only. It then appends y_j and its square. A log-linear scale (a funnel density) and a quadratic
// mean (a banana density) are therefore single weights, and extrapolate correctly.
#pragma once

#include <cstddef>
#include <vector>

namespace jaunt::network {

inline constexpr int kTermCount = 2;
enum LocationScaleRow { kLocation, kLogScale, kLocationScaleRowCount };
enum MixtureTermRow { kOffset, kLogAmplitude, kLogLeftWidth, kLogRightWidth, kTermRowCount };
inline constexpr int kMixtureRowCount = kTermCount * kTermRowCount;

/// An affine map whose weights start at `first_index`. Each output has `input_count` weights followed by a
/// bias.
struct Layer {
  int input_count = 0, output_count = 0;
  std::size_t first_index = 0;

  std::size_t get_weight_index(int output, int input) const {
    return first_index + output * (input_count + 1) + input;
  }
  std::size_t get_bias_index(int output) const { return get_weight_index(output, input_count); }
  std::size_t get_end_index() const { return get_weight_index(output_count, 0); }
};

/// A stage has as many dense outputs (its hidden units, location and log scale) as it appends features (its
/// hidden units, coordinate and square), so both are numbered alike.
struct Stage {
  Layer hidden_layer, location_scale_layer, mixture_layer;

  int get_first_feature_index() const { return hidden_layer.input_count; }
  int get_hidden_unit_count() const { return hidden_layer.output_count; }
  int get_feature_count() const { return get_hidden_unit_count() + kLocationScaleRowCount; }
  /// Returns the index of the feature that holds this stage's coordinate. The next feature holds its square.
  int get_coordinate_feature_index() const { return location_scale_layer.input_count; }
};

struct NetworkLayout {
  NetworkLayout() = default;
  explicit NetworkLayout(int dimension);

  int get_dimension() const { return linear_layer.input_count; }

  Layer linear_layer;
  std::vector<Stage> stages;
  /// The index of the first weight, and of the bias, of each dense output.
  std::vector<std::size_t> dense_weight_indices, dense_bias_indices;
  int feature_count = 0;
  std::size_t weight_count = 0;
};

}  // namespace jaunt::network
