#include "optimize/point_batch.hpp"

namespace jaunt {

PointBatch PointBatch::from_request(const ParameterSpace& space, const Parameterization& parameterization,
                                    const PointRequest& request) {
  PointBatch batch{parameterization, ReplicatedPoints(space, request.points.cols()),
                   PaddedMatrix<double>(space.get_dimension(), request.gradient_count)};
  if (request.points.cols() > 0) map_matrix_view(batch.points.get_view().get_z()) = request.points;
  return batch;
}

void PointBatch::copy_results(PointRequest& request) const {
  request.values = Eigen::VectorXd::Map(points.get_view().get_log_density(), request.points.cols());
  request.gradients.resize(request.points.rows(), request.gradient_count);
  for (int r = 0; r < request.gradients.rows(); ++r)
    request.gradients.row(r) = Eigen::RowVectorXd::Map(gradients[r], request.gradient_count);
}

void evaluate_batch(const EvaluationContext& context, PointBatch& batch) {
  const Target target(context, batch.parameterization);
  const ErrorPolicy policy = batch.applies_error_policy ? context.model.on_error : ErrorPolicy::reject;
  const WalkerView points = batch.points.get_view();
  const std::size_t gradient_count = batch.gradients.get_column_count();
  if (gradient_count > 0)
    target.evaluate_distributed(points.slice_columns(0, gradient_count), batch.gradients, policy);
  if (const std::size_t value_count = points.get_point_count() - gradient_count; value_count > 0)
    target.evaluate_distributed(points.slice_columns(gradient_count, value_count), policy);
}

RequestEvaluator make_posterior_evaluator(const EvaluationContext& context,
                                          Parameterization parameterization) {
  return [&context, parameterization = std::move(parameterization)](PointRequest& request) {
    PointBatch batch = PointBatch::from_request(context.get_space(), parameterization, request);
    evaluate_batch(context, batch);
    batch.copy_results(request);
  };
}

}  // namespace jaunt
