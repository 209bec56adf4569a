// SIMD kernels of the leapfrog integrator, with one trajectory per column. They write the padding columns.
#pragma once

#include <span>

#include "core/matrix_view.hpp"

namespace jaunt {

/// The matrix diag(output_scales) (I + U diag(gains) U') diag(input_scales). Null scales mean ones.
struct LowRankOperator {
  const double* output_scales;
  const double* basis;  ///< U, column-major, with one column per gain.
  std::span<const double> gains;
  const double* input_scales;
};

/// `input` may alias `output`.
void apply_low_rank_operator(const LowRankOperator& matrix, MatrixView<const double> input,
                             MatrixView<double> output);

/// The velocities and accelerations are the momenta and forces times the inverse mass matrix.
struct PhaseSpaceView {
  MatrixView<double> positions, momenta, velocities;
  MatrixView<const double> forces, accelerations;
  const double* step_sizes;
};

/// Advances the momenta and velocities by half a step, then the positions by a whole step.
void apply_kick_and_drift(const PhaseSpaceView& state);
/// Advances the momenta and velocities by half a step, and writes the resulting kinetic energies.
void apply_kick(const PhaseSpaceView& state, double* kinetic_energies);

/// Writes the dot product of each column of `a` with the same column of `b`, without the padding.
void compute_column_dot_products(MatrixView<const double> a, MatrixView<const double> b, double* products);

}  // namespace jaunt
