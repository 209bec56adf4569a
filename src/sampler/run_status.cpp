#include "sampler/run_status.hpp"

#include <algorithm>

#include "core/format.hpp"

namespace jaunt {

Progress make_sampling_progress(const StoppingRule& stopping_rule, const EvaluationBudget& budget,
                                std::int64_t sweep_count, std::int64_t min_sweep_count, double sweep_cost) {
  const double required_sweep_count =
      std::max(stopping_rule.estimate_required_sweeps(),
               static_cast<double>(stopping_rule.compute_next_check_sweep(min_sweep_count)));
  const double remaining_evaluation_count =
      std::min((required_sweep_count - static_cast<double>(sweep_count)) * sweep_cost,
               static_cast<double>(budget.get_limit() - budget.get_total_count()));
  return {sweep_count == 0 ? "burn-in" : "sampling",
          format_text("sweep {} of about {:.0f}", sweep_count, required_sweep_count),
          budget.get_total_count(), static_cast<std::int64_t>(std::max(remaining_evaluation_count, 0.0))};
}

std::string describe_sampler_stage(std::int64_t sweep_count) {
  return sweep_count > 0 ? "before the target was reached"
                         : "during warm-up, so these estimates are unreliable";
}

std::string describe_early_stop(const EvaluationBudget& budget, const std::string& stage) {
  return budget.is_exhausted()
             ? format_text(
                   "The budget of {} evaluations was exhausted {}. Raise max_evaluations, and the same "
                   "command resumes the run.",
                   budget.get_limit(), stage)
             : format_text("The run has stopped {}. The same command resumes it.", stage);
}

std::string describe_batch_means_minimum(std::int64_t min_sweep_count) {
  return format_text("Batch-means standard errors require at least {} sweeps.", min_sweep_count);
}

}  // namespace jaunt
