#pragma once

#include "core/matrix_view.hpp"
#include "model/transforms/parameter_space.hpp"

namespace jaunt {

/// A non-owning view of walkers or proposals, one per column. z is in sampler space and x is in model space.
struct WalkerView {
  MatrixView<double> matrix;
  int dimension = 0;

  static constexpr int kScalarRowCount = 7;
  static int get_row_count(const ParameterSpace& space) {
    return kScalarRowCount + space.get_dimension() + space.get_element_count();
  }
  /// Reshapes `storage` to hold `point_count` points, and returns a view of it.
  static WalkerView allocate_view(PaddedMatrix<double>& storage, const ParameterSpace& space,
                                  std::size_t point_count) {
    storage.reshape(get_row_count(space), point_count);
    return {storage, space.get_dimension()};
  }

  std::size_t get_point_count() const { return matrix.column_count; }
  WalkerView slice_columns(std::size_t first_index, std::size_t point_count) const {
    return {matrix.slice_columns(first_index, point_count), dimension};
  }

  MatrixView<double> get_z() const { return matrix.slice_rows(kScalarRowCount, dimension); }
  MatrixView<double> get_x() const {
    return matrix.slice_rows(kScalarRowCount + dimension, matrix.row_count - kScalarRowCount - dimension);
  }
  double* get_log_prior() const { return matrix[0]; }  ///< With respect to z.
  double* get_log_likelihood() const { return matrix[1]; }
  double* get_log_density() const { return matrix[2]; }  ///< Of the target, with respect to z.
  double* get_log_proposal_density() const {
    return matrix[3];
  }  ///< Of the mixture proposal, as last written by evaluate_proposal_density().
  double* get_mode_indices() const { return matrix[4]; }
  double* get_consecutive_rejections() const {
    return matrix[5];
  }  ///< Rejections since the last accepted proposal.
  double* get_may_be_duplicate_flags() const {
    return matrix[6];
  }  ///< 1 until the walker first teleports; until then it may duplicate another walker.
};

}  // namespace jaunt
