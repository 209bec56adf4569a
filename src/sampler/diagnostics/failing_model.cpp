#include "sampler/diagnostics/failing_model.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sampler/diagnostics/improper_posterior.hpp"
#include "target/failure_policy.hpp"

namespace jaunt {
namespace {

// Batches of prior draws double in size, and a batch that throws is evaluated up to three times. The model is
// therefore called at fewer than 1e5 points.
constexpr std::int64_t kMinRejectedCount = 15000;
constexpr std::size_t kMaxCheckedStartCount = 256, kCheckedPriorDrawCount = 1024;

// Evaluates the model at `point` again. With ErrorPolicy::stop, this throws the model's own exception.
void reproduce_failure(const Model& model, const std::vector<double>& point) {
  double log_prior = 0, log_likelihood = 0;
  model.evaluate_batch({point.data(), model.space.get_element_count(), 1, 1}, &log_prior, &log_likelihood,
                       model.on_error);
}

}  // namespace

void check_for_failing_model(const EvaluationContext& context, const EvaluationCounts& evaluation_counts,
                             const FailureLog::Example& example, const Points& start) {
  const Model& model = context.model;
  if (example.point.empty() || evaluation_counts.failed < evaluation_counts.total ||
      (model.on_error == ErrorPolicy::reject && evaluation_counts.failed < kMinRejectedCount))
    return;
  const Target target(context, model.space.make_parameterization(TransformKind::identity));
  const ReplicatedPoints start_points(
      model.space, target.parameterization,
      {start.data(), start.data() + std::min(start.size(), kMaxCheckedStartCount)});
  target.evaluate_distributed(start_points.get_view(), ErrorPolicy::reject);
  if (start_points.select_in_support().get_point_count() > 0) return;

  reproduce_failure(model, example.point);
  throw RunError(
      format_text("all {} evaluations failed; for example, {}\nIf the model is defined on a small part of "
                  "the prior only, "
                  "return -INFINITY elsewhere, or set `start` to a point in that part",
                  evaluation_counts.total, example.message));
}

void check_for_failure_in_proper_priors(EvaluationContext& context, const ReplicatedPoints& draws,
                                        const std::vector<double>& failed_point, const RandomKey& key) {
  const ParameterSpace& space = context.get_space();
  const std::vector<Prior> priors = list_coordinate_priors(space);
  if (context.model.on_error != ErrorPolicy::stop || failed_point.empty() ||
      std::ranges::all_of(priors, [](const Prior& prior) { return prior.family == PriorFamily::flat; }))
    return;
  const Target target(context, space.make_parameterization(TransformKind::normal_score));
  const ReplicatedPoints posterior_scores = draws.copy_reparameterized(space, target.parameterization),
                         failed_scores(space, target.parameterization, {failed_point}),
                         probe_points = draw_standard_normal_points(space, kCheckedPriorDrawCount, key);
  const MatrixView<double> z = probe_points.get_view().get_z();
  std::vector<double> proper_scores;
  for (int r = 0; r < z.row_count; ++r) {
    if (priors[r].family != PriorFamily::flat)
      proper_scores.push_back(failed_scores.get_view().get_z()[r][0]);
  }
  if (are_normal_scores_typical(proper_scores)) copy_column(failed_scores.get_view().get_z(), 0, z, 0);
  for (int r = 0; r < z.row_count; ++r) {
    if (priors[r].family != PriorFamily::flat) continue;
    for (std::size_t i = 0; i < z.column_count; ++i)
      z[r][i] = posterior_scores.get_view().get_z()[r][i * draws.get_point_count() / z.column_count];
  }

  // A separate log selects the same failure on every layout.
  FailureLog probe_log;
  const auto restore_log = [&](FailureLog* run_log) { context.failure_log = run_log; };
  const std::unique_ptr<FailureLog, decltype(restore_log)> log_scope(
      std::exchange(context.failure_log, &probe_log), restore_log);
  target.evaluate_distributed(probe_points.get_view(), ErrorPolicy::reject);
  probe_log.commit_step(context.communicator);
  if (!probe_log.get_example().point.empty()) reproduce_failure(context.model, probe_log.get_example().point);
}

}  // namespace jaunt
