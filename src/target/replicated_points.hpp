#pragma once

#include <span>

#include "core/random.hpp"
#include "target/target.hpp"

namespace jaunt {

/// A set of points and their evaluations, replicated in full on every rank.
class ReplicatedPoints {
 public:
  ReplicatedPoints() = default;
  ReplicatedPoints(const ParameterSpace& space, std::size_t point_count)
      : dimension_(WalkerView::allocate_view(matrix_, space, point_count).dimension) {}
  /// Unevaluated points whose sampler-space coordinates z are `sampler_space_points`.
  ReplicatedPoints(const ParameterSpace& space, const Points& sampler_space_points);
  /// Unevaluated points whose model-space coordinates x are `model_space_points`, such as the `start`
  /// setting.
  ReplicatedPoints(const ParameterSpace& space, const Parameterization& parameterization,
                   const Points& model_space_points);

  std::size_t get_point_count() const { return matrix_.get_column_count(); }
  WalkerView get_view() const { return {matrix_, dimension_}; }

  /// Returns a deep copy. get_view() is mutable even on a const object, so a copy made for modification is
  /// explicit.
  ReplicatedPoints clone() const { return *this; }
  ReplicatedPoints select_columns(std::span<const std::size_t> columns) const;
  /// Returns the points with log density > -infinity.
  ReplicatedPoints select_in_support() const;
  /// Removes the points before `first_index`, then appends `other`.
  void append_points(const ReplicatedPoints& other, std::size_t first_index = 0);

  /// Recomputes z from x in `parameterization`, and applies its Jacobian to the target and proposal log
  /// densities.
  void reparameterize(const ParameterSpace& space, const Parameterization& parameterization);

  ReplicatedPoints copy_reparameterized(const ParameterSpace& space,
                                        const Parameterization& parameterization) const;
  /// Maps z from the `source` to the `destination` parameterization, for points of which only z is set.
  void transform_coordinates(const ParameterSpace& space, const Parameterization& source,
                             const Parameterization& destination);

  void serialize(Archive& archive) {
    archive("dimension", dimension_);
    archive("points", matrix_);
  }

 private:
  mutable PaddedMatrix<double> matrix_;
  int dimension_ = 0;
};

std::vector<double> copy_column_values(MatrixView<const double> matrix, std::size_t column);

/// Returns standard normal draws, which are prior draws in the normal-score parameterization.
ReplicatedPoints draw_standard_normal_points(const ParameterSpace& space, std::size_t point_count,
                                             const RandomKey& key);

}  // namespace jaunt
