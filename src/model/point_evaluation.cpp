#include "model/point_evaluation.hpp"

#include "core/numbers.hpp"
#include "core/random.hpp"

namespace jaunt {

Points draw_prior_points(const ParameterSpace& space, std::size_t point_count, double score_sd) {
  PaddedMatrix<double> z(space.get_dimension(), point_count), x(space.get_element_count(), point_count),
      log_prior(1, point_count);
  RandomStream random{RandomKey(1)["probes"]};
  for (int r = 0; r < z.get_row_count(); ++r)
    std::generate_n(z[r], point_count, [&] { return score_sd * random.draw_normal(); });
  space.to_model_space(space.make_parameterization(TransformKind::normal_score), z, x, log_prior[0]);
  Points points;
  for (std::size_t i = 0; i < point_count; ++i) {
    if (log_prior[0][i] == -kInfinity) continue;
    std::vector<double>& point = points.emplace_back();
    for (int r = 0; r < x.get_row_count(); ++r) point.push_back(x[r][i]);
  }
  return points;
}

double evaluate_log_likelihood(const Model& model, const std::vector<double>& x) {
  double log_prior = 0, log_likelihood = 0;
  model.evaluate_batch({x.data(), model.space.get_element_count(), 1, 1}, &log_prior, &log_likelihood,
                       ErrorPolicy::reject);
  return log_likelihood;
}

std::vector<double> evaluate_derived_quantities(const Model& model, const std::vector<double>& x) {
  std::vector<double> values(model.likelihood->get_derived_names().size());
  model.evaluate_derived({x.data(), model.space.get_element_count(), 1, 1},
                         {values.data(), static_cast<int>(values.size()), 1, 1});
  return values;
}

}  // namespace jaunt
