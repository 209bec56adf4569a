// Initialization and inversion of the network's linear layer. Weights have the layout of a square Layer.
#pragma once

#include <vector>

#include "proposal/autoregressive/autoregressive_density.hpp"

namespace jaunt::network {

/// Returns the initial weights of the linear layer for `variant`.
std::vector<float> initialize_linear_layer(const WeightedPoints& training_set, int variant,
                                           const RandomKey& key);

/// Writes the inverse of the affine map `weights` to `inverse_weights`, and returns the log absolute
/// determinant of the forward map.
float invert_affine_map(int dimension, const float* weights, float* inverse_weights);

}  // namespace jaunt::network
