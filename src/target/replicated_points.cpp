#include "target/replicated_points.hpp"

#include "core/label_partition.hpp"
#include "core/numbers.hpp"

namespace jaunt {

ReplicatedPoints::ReplicatedPoints(const ParameterSpace& space, const Parameterization& parameterization,
                                   const Points& model_space_points)
    : ReplicatedPoints(space, model_space_points.size()) {
  for (std::size_t i = 0; i < model_space_points.size(); ++i) {
    for (int r = 0; r < space.get_element_count(); ++r) get_view().get_x()[r][i] = model_space_points[i][r];
  }
  space.to_sampler_space(parameterization, get_view().get_x(), get_view().get_z(),
                         get_view().get_log_prior());
}

ReplicatedPoints::ReplicatedPoints(const ParameterSpace& space, const Points& sampler_space_points)
    : ReplicatedPoints(space, sampler_space_points.size()) {
  for (std::size_t i = 0; i < sampler_space_points.size(); ++i) {
    for (int r = 0; r < space.get_dimension(); ++r) get_view().get_z()[r][i] = sampler_space_points[i][r];
  }
}

ReplicatedPoints ReplicatedPoints::select_columns(std::span<const std::size_t> columns) const {
  ReplicatedPoints selected;
  selected.dimension_ = dimension_;
  gather_columns(matrix_.get_view(), columns, selected.matrix_);
  return selected;
}

ReplicatedPoints ReplicatedPoints::select_in_support() const {
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < get_point_count(); ++i) {
    if (get_view().get_log_density()[i] > -kInfinity) columns.push_back(i);
  }
  return select_columns(columns);
}

void ReplicatedPoints::append_points(const ReplicatedPoints& other, std::size_t first_index) {
  if (other.matrix_.get_row_count() == 0) return;
  const std::size_t retained_count = get_point_count() - first_index;
  PaddedMatrix<double> concatenated(other.matrix_.get_row_count(), retained_count + other.get_point_count());
  copy_rows(matrix_.get_view().slice_columns(first_index, retained_count), concatenated.get_view());
  copy_rows(other.matrix_.get_view(),
            concatenated.get_view().slice_columns(retained_count, other.get_point_count()));
  matrix_ = std::move(concatenated);
  dimension_ = other.dimension_;
}

void ReplicatedPoints::reparameterize(const ParameterSpace& space, const Parameterization& parameterization) {
  if (get_point_count() == 0) return;
  const WalkerView points = get_view();
  const std::vector previous_log_prior(points.get_log_prior(), points.get_log_prior() + get_point_count());
  space.to_sampler_space(parameterization, points.get_x(), points.get_z(), points.get_log_prior());
  for (std::size_t i = 0; i < get_point_count(); ++i) {
    const double log_jacobian = points.get_log_prior()[i] - previous_log_prior[i];
    if (std::isfinite(log_jacobian)) points.get_log_proposal_density()[i] += log_jacobian;
    points.get_log_density()[i] = points.get_log_prior()[i] + points.get_log_likelihood()[i];
  }
}

ReplicatedPoints ReplicatedPoints::copy_reparameterized(const ParameterSpace& space,
                                                        const Parameterization& parameterization) const {
  ReplicatedPoints transformed = *this;
  transformed.reparameterize(space, parameterization);
  return transformed;
}

void ReplicatedPoints::transform_coordinates(const ParameterSpace& space, const Parameterization& source,
                                             const Parameterization& destination) {
  const WalkerView points = get_view();
  space.to_model_space(source, points.get_z(), points.get_x(), points.get_log_prior());
  space.to_sampler_space(destination, points.get_x(), points.get_z(), points.get_log_prior());
}

std::vector<double> copy_column_values(MatrixView<const double> matrix, std::size_t column) {
  std::vector<double> values(matrix.row_count);
  for (int r = 0; r < matrix.row_count; ++r) values[r] = matrix[r][column];
  return values;
}

ReplicatedPoints draw_standard_normal_points(const ParameterSpace& space, std::size_t point_count,
                                             const RandomKey& key) {
  ReplicatedPoints points(space, point_count);
  PaddedMatrix<float> normals(space.get_dimension(), point_count);
  fill_normal(key, 0, normals);
  copy_rows(normals.get_view(), points.get_view().get_z());
  return points;
}

}  // namespace jaunt
