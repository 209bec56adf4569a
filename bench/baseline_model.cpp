// Exposes a run file's model to the baseline samplers through a C interface, so that they call the same
// compiled code.

#include <optional>

#include "config/run_file.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "parallel/launch.hpp"
#include "services/open_model.hpp"

namespace {

using namespace jaunt;

struct BaselineModel {
  BaselineModel(const char* path, const std::vector<std::string>& overrides)
      : run_file(read_run_file(path, overrides)),
        model(open_model(run_file, Communicator::get_self())),
        parameterization(model.space.make_parameterization(TransformKind::normal_score)) {}

  // Maps `normal_scores` to model space, filling x and log_prior.
  void transform_points(const double* normal_scores, std::size_t point_count) {
    z.reshape(model.space.get_dimension(), point_count);
    x.reshape(model.space.get_element_count(), point_count);
    log_prior.resize(pad_to_lanes(point_count));
    for (std::size_t i = 0; i < point_count; ++i)
      for (int r = 0; r < z.get_row_count(); ++r) z[r][i] = normal_scores[i * z.get_row_count() + r];
    model.space.to_model_space(parameterization, z, x, log_prior.data());
  }

  MpiSession session;
  RunFile run_file;
  Model model;
  Parameterization parameterization;
  PaddedMatrix<double> z, x;
  std::vector<double> log_prior;
  std::string names;
};

std::optional<BaselineModel> baseline_model;

}  // namespace

// `normal_scores` holds consecutive points whose coordinates are standard normal under the prior. An error
// terminates the process with its message.
extern "C" {

/// Returns the dimension.
int baseline_open_model(const char* path, const char* const* overrides, int override_count) {
  return baseline_model.emplace(path, std::vector<std::string>(overrides, overrides + override_count))
      .model.space.get_dimension();
}

void baseline_close_model() { baseline_model.reset(); }

/// Returns the parameter names and then the derived quantities' names, one per line.
const char* baseline_get_names() {
  baseline_model->names =
      format_text("{}\n{}", join_text(baseline_model->model.space.get_element_names(), "\n"),
                  join_text(baseline_model->model.likelihood->get_derived_names(), "\n"));
  return baseline_model->names.c_str();
}

int baseline_is_periodic(int coordinate) {
  return std::ranges::any_of(baseline_model->model.space.get_blocks(),
                             [&](const ParameterSpace::ParameterBlock& block) {
                               return block.first_coordinate == coordinate && block.period > 0;
                             });
}

/// Adds the log ratio of the prior to the standard normal density, which is nonzero for a prior (such as a
/// flat one) that is not exactly normal in these coordinates.
void baseline_evaluate_log_likelihood(const double* normal_scores, int point_count, double* values) {
  baseline_model->transform_points(normal_scores, point_count);
  baseline_model->model.evaluate_batch(baseline_model->x, baseline_model->log_prior.data(), values,
                                       ErrorPolicy::reject);
  for (int i = 0; i < point_count; ++i) {
    if (values[i] == -kInfinity) continue;
    values[i] += baseline_model->log_prior[i];
    for (int r = 0; r < baseline_model->z.get_row_count(); ++r)
      values[i] += (square(baseline_model->z[r][i]) + kLogTwoPi) / 2;
  }
}

/// Fills one row of `point_count` values for each name of baseline_get_names().
void baseline_compute_quantities(const double* normal_scores, int point_count, double* values) {
  baseline_model->transform_points(normal_scores, point_count);
  const auto row_length = static_cast<std::size_t>(point_count);
  const auto derived_count = static_cast<int>(baseline_model->model.likelihood->get_derived_names().size());
  const MatrixView<double> output{values, baseline_model->x.get_row_count() + derived_count, row_length,
                                  row_length};
  copy_rows(baseline_model->x.get_view(), output);
  if (derived_count > 0)
    baseline_model->model.evaluate_derived(
        baseline_model->x, output.slice_rows(baseline_model->x.get_row_count(), derived_count));
}
}
