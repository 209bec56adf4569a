#include "proposal/autoregressive/autoregressive_density.hpp"

#include <algorithm>
#include <cmath>

#include "proposal/autoregressive/linear_layer.hpp"
#include "proposal/autoregressive/network_passes.hpp"

namespace jaunt {

network::NetworkLayout::NetworkLayout(int dimension) {
  // The total over all stages, except that every stage after the first has at least one.
  constexpr int kHiddenUnitCount = 24;
  const auto add_layer = [this](int input_count, int output_count) {
    const Layer layer{input_count, output_count, weight_count};
    weight_count = layer.get_end_index();
    return layer;
  };
  linear_layer = add_layer(dimension, dimension);
  const int units_per_stage = std::max(kHiddenUnitCount / dimension, 1);
  for (int j = 0; j < dimension; ++j) {
    const Layer hidden_layer = add_layer(feature_count, j == 0 ? 0 : units_per_stage);
    feature_count += hidden_layer.output_count;
    const Layer location_scale_layer = add_layer(feature_count, kLocationScaleRowCount);
    stages.push_back(
        {hidden_layer, location_scale_layer, add_layer(hidden_layer.output_count, kMixtureRowCount)});
    for (const Layer& layer : {hidden_layer, location_scale_layer}) {
      for (int o = 0; o < layer.output_count; ++o) {
        dense_weight_indices.push_back(layer.get_weight_index(o, 0));
        dense_bias_indices.push_back(layer.get_bias_index(o));
      }
    }
    feature_count += 2;
  }
}

namespace {

using network::Tape;

// A hidden unit starts as a nonlinear function mainly of the preceding coordinate, with its bend at a random
// position within the bulk of that coordinate.
constexpr float kPrecedingCoordinateWeight = 1.2F;
constexpr double kOtherCoordinatesWeightNorm = 0.3, kHiddenBiasSd = 1.5;
// Identically initialized mixture terms would remain identical. These values keep their variance near 1.
constexpr double kInitialTermOffset = 0.4;
constexpr float kInitialTermLogWidth = -0.08F;

// Calls callback(tape, first_column, padded column count) for each tile of `column_count` columns.
template <class Callback>
void for_each_tile(const network::NetworkLayout& layout, std::size_t column_count, Callback callback) {
  thread_local Tape tape;
  tape.reshape(layout, network::kTileColumnCount, false);
  for (std::size_t first_column = 0; first_column < column_count; first_column += network::kTileColumnCount)
    callback(tape, first_column,
             pad_to_lanes(std::min(network::kTileColumnCount, column_count - first_column)));
}

}  // namespace

AutoregressiveDensity::AutoregressiveDensity(const WeightedPoints& training_set, int variant,
                                             const RandomKey& key)
    : layout_(training_set.points.get_row_count()),
      weights_(network::initialize_linear_layer(training_set, variant, key["axes"])) {
  using namespace network;
  weights_.resize(layout_.weight_count);
  RandomStream random(key["weights"]);
  for (int j = 0; j < layout_.get_dimension(); ++j) {
    const Stage& stage = layout_.stages[j];
    for (int u = 0; u < stage.hidden_layer.output_count; ++u) {
      for (int k = 0; k < j; ++k) {
        weights_[stage.hidden_layer.get_weight_index(u, layout_.stages[k].get_coordinate_feature_index())] =
            k + 1 == j ? kPrecedingCoordinateWeight
                       : kOtherCoordinatesWeightNorm * random.draw_normal() / std::sqrt(j);
      }
      weights_[stage.hidden_layer.get_bias_index(u)] = kHiddenBiasSd * random.draw_normal();
    }
    for (int k = 0; k < kTermCount; ++k) {
      weights_[stage.mixture_layer.get_bias_index(k * kTermRowCount + kOffset)] =
          kInitialTermOffset * (2.F * k / (kTermCount - 1) - 1);
      for (const int width_row : {kLogLeftWidth, kLogRightWidth})
        weights_[stage.mixture_layer.get_bias_index(k * kTermRowCount + width_row)] = kInitialTermLogWidth;
    }
  }
  initial_weights_ = weights_;
  invert_linear_layer();
}

void AutoregressiveDensity::invert_linear_layer() {
  inverse_linear_weights_.resize(layout_.linear_layer.get_end_index());
  log_determinant_ =
      network::invert_affine_map(layout_.get_dimension(), weights_.data(), inverse_linear_weights_.data());
}

void AutoregressiveDensity::compute_log_density(MatrixView<const float> points, float* output) const {
  for_each_tile(layout_, points.column_count,
                [&](Tape& tape, std::size_t first_column, std::size_t column_count) {
                  copy_rows(points.slice_columns(first_column, column_count), tape.points);
                  network::run_forward_pass(layout_, weights_.data(), log_determinant_, tape);
                  std::copy_n(tape.log_density[0], column_count, output + first_column);
                });
}

void AutoregressiveDensity::draw_points(MatrixView<const float> uniforms, MatrixView<float> points) const {
  for_each_tile(layout_, points.column_count,
                [&](Tape& tape, std::size_t first_column, std::size_t column_count) {
                  network::draw_transformed_points(layout_, weights_.data(),
                                                   uniforms.slice_columns(first_column, column_count), tape);
                  network::apply_layer(layout_.linear_layer, inverse_linear_weights_.data(),
                                       tape.transformed_points, tape.points);
                  copy_rows(tape.points.slice_columns(0, column_count),
                            points.slice_columns(first_column, column_count));
                });
}

void AutoregressiveDensity::serialize(Archive& archive) {
  int dimension = layout_.get_dimension();
  archive("dimension", dimension);
  if (archive.is_loading())
    layout_ = dimension > 0 ? network::NetworkLayout(dimension) : network::NetworkLayout();
  archive("weights", weights_);
  archive("anchors", initial_weights_);
  archive("unturn", inverse_linear_weights_);
  archive("log_determinant", log_determinant_);
}

}  // namespace jaunt
