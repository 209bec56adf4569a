#pragma once

#include <generator>

#include "optimize/task.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {

/// Points of the sampler's space at which the posterior density is needed. Replicated on every rank.
struct PointBatch {
  Parameterization parameterization;
  ReplicatedPoints points;  ///< Only z is set before the evaluation.
  /// Has a column for each of the leading points that also need the gradient with respect to z.
  PaddedMatrix<double> gradients{};
  /// Optimizers and probes reach points at which a correct model overflows, so their failures never stop a
  /// run. Draws from a proposal follow `on_error`.
  bool applies_error_policy = false;

  /// Returns the batch for `request`, whose points are z.
  static PointBatch from_request(const ParameterSpace& space, const Parameterization& parameterization,
                                 const PointRequest& request);
  /// Copies the log densities and their gradients to `request`.
  void copy_results(PointRequest& request) const;
};

/// Yields batches, and is resumed once they are evaluated.
using BatchSequence = std::generator<PointBatch&>;

/// Evaluates `batch` on all ranks and threads. Collective.
void evaluate_batch(const EvaluationContext& context, PointBatch& batch);

/// Returns an evaluator of the log posterior density in `parameterization`. Its calls are collective.
RequestEvaluator make_posterior_evaluator(const EvaluationContext& context,
                                          Parameterization parameterization);

/// Returns an Eigen view of `rows`, with the same rows and columns.
inline auto map_matrix_view(MatrixView<double> rows) {
  using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<RowMajorMatrix, 0, Eigen::OuterStride<>>(rows.data, rows.row_count,
                                                             static_cast<Eigen::Index>(rows.column_count),
                                                             static_cast<Eigen::Index>(rows.stride));
}

}  // namespace jaunt
