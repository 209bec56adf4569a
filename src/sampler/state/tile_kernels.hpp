// SIMD kernels of a sweep that write to the ensemble and its running sums. They never write to an adjacent
// tile.
#pragma once

#include "core/matrix_view.hpp"

namespace jaunt {

/// Copies the columns of `source` whose flag is not 0. `flags` must be 0 in the padding columns of `source`.
void copy_flagged_columns(const double* flags, MatrixView<const double> source,
                          MatrixView<double> destination);

/// Writes the weights pi / (g Z), for target density pi, proposal density g and evidence Z. Writes 0 to the
/// padding after `column_count`.
void compute_importance_weights(const double* log_density, const double* log_proposal_density,
                                double log_evidence, std::size_t column_count, double* weights);

/// With y = values - shift, adds w y to first_moments[g] and w y^2 to second_moments[g] over the members of
/// each group g. `group_size` is 1 or a multiple of the lane count, `weights` is 0 in the padding after
/// `column_count`, a value with weight 0 is ignored, and `second_moments` may be null.
void add_to_groups(const double* weights, const double* values, double shift, std::size_t column_count,
                   std::size_t group_size, double* first_moments, double* second_moments);

}  // namespace jaunt
