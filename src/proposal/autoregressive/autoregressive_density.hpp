#pragma once

#include <vector>

#include "core/archive.hpp"
#include "core/matrix_view.hpp"
#include "core/random.hpp"
#include "proposal/autoregressive/network_layout.hpp"

namespace jaunt {

/// A weighted sample of a density pi in whitened coordinates, drawn from another density m.
struct WeightedPoints {
  PaddedMatrix<float> points;
  /// Proportional to pi / m, and normalized to sum to 1.
  std::vector<float> weights;
  /// -log(n m), for n draws from m. For any density g, the sum of g exp(log_volumes) estimates the mass of g
  /// on the support of pi.
  std::vector<float> log_volumes;
  /// A few points hold most of the total weight. Training then targets the geometric mean of the network's
  /// density and pi, and updates that target periodically.
  bool has_degenerate_weights = false;
};

/// A normalized autoregressive neural density over whitened coordinates.
class AutoregressiveDensity {
 public:
  AutoregressiveDensity() = default;

  /// Initializes a density close to the standard normal, with its axes chosen and ordered from
  /// `training_set`. `variant`, below kVariantCount, selects the method, and the caller compares variants by
  /// held-out divergence: 0 the input axes; 1 independent components, in increasing order of negentropy; 2
  /// the input axes in that order; 3 the input axes reversed; 4 run_projection_pursuit(). Training adjusts
  /// the axes but not their order. Variants 1 and 4 each cost about 100 training steps; the cost of the
  /// others is negligible.
  AutoregressiveDensity(const WeightedPoints& training_set, int variant, const RandomKey& key);
  static constexpr int kVariantCount = 5;

  /// Runs `step_count` Adam steps from the current weights. The learning rate restarts and decays to zero in
  /// each call, so fewer than 100 steps can increase the loss. Uses run_subtasks(), and the result does not
  /// depend on the threads.
  void train_weights(const WeightedPoints& training_set, int step_count, const RandomKey& key);

  /// This and draw_points() use SIMD: they also write the padding columns, process columns independently, and
  /// allocate only when their thread-local buffers must grow.
  void compute_log_density(MatrixView<const float> points, float* output) const;
  /// `uniforms` has two rows for each coordinate, in (0, 1).
  void draw_points(MatrixView<const float> uniforms, MatrixView<float> points) const;

  void serialize(Archive& archive);

 private:
  /// Recomputes `inverse_linear_weights_` and `log_determinant_` from `weights_`.
  void invert_linear_layer();

  network::NetworkLayout layout_;
  std::vector<float> weights_;
  std::vector<float> initial_weights_;         // Training shrinks `weights_` toward these values.
  std::vector<float> inverse_linear_weights_;  // The inverse of the linear layer, in the same weight layout.
  float log_determinant_ = 0;
};

}  // namespace jaunt
