#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sdp/general/dual_solver.hpp"
#include "sdp/general/program_algorithm.hpp"

namespace jaunt {
namespace {

class EntropicAlgorithm final : public ProgramAlgorithm {
 public:
  EntropicAlgorithm(const SemidefiniteProgram& program, const ProgramOptions& options,
                    const Communicator& communicator)
      : form_(program, options.trace_limit),
        dual_options_{options.gap.value_or(1e-2),
                      options.beta.value_or(0) * form_.objective_scale / form_.trace,
                      options.max_iterations.value_or(10'000)},
        dual_solver_(
            program.row_count <= options.max_dense_row_count
                ? make_dense_dual_solver(form_, dual_options_)
                : make_sketched_dual_solver(form_, dual_options_, RandomKey(options.seed), communicator)) {
    validate_trace(form_.trace, options.trace_limit);
    estimate_.upper_bound = 1 + form_.compute_roundoff_bound(Eigen::VectorXd::Zero(
                                    form_.right_hand_sides.size()));  // The cost matrix has unit norm.
  }

  // The relative gap, with the infeasibility correction subtracted from the objective and its magnitude added
  // as a penalty.
  double compute_gap() const {
    const auto& [objective, infeasibility, infeasibility_correction] = estimate_.metrics;
    return (std::abs(estimate_.upper_bound - objective + infeasibility_correction) +
            std::abs(infeasibility_correction)) /
           form_.compute_gap_scale(objective);
  }
  bool is_converged() const {
    return compute_gap() <= dual_options_.target_gap &&
           estimate_.metrics.infeasibility <= dual_options_.target_gap;
  }
  bool is_finished() const override {
    return is_converged() || last_estimate_iteration_ >= dual_options_.max_iterations;
  }

  void step() override {
    const auto estimate = dual_solver_->step();
    if (!estimate) return;
    estimate_ = {estimate->metrics, std::min(estimate_.upper_bound, estimate->upper_bound),
                 estimate->trace_slack};
    if (estimate_.upper_bound < -1.001) {
      throw InputError(
          format_text("the problem is infeasible{}: the upper bound {:.6g} is below the minimum possible "
                      "objective value {:.6g}",
                      form_.has_trace_limit ? format_text(" with Tr Y at most {}", form_.trace) : "",
                      estimate_.upper_bound * form_.objective_scale, -form_.objective_scale));
    }
    last_estimate_iteration_ = dual_solver_->get_iteration_count();
    history_.record_bounds(last_estimate_iteration_, estimate_.metrics.objective * form_.objective_scale,
                           estimate_.upper_bound * form_.objective_scale);
  }

  SdpProgress get_progress() const override {
    return {"solving",
            format_text("iteration {}, upper bound {:.8g}, infeasibility {:.2g}",
                        dual_solver_->get_iteration_count(), estimate_.upper_bound * form_.objective_scale,
                        estimate_.metrics.infeasibility)};
  }

  ProgramResult get_result() const override {
    return {.is_converged = is_converged(),
            .method = "entropic-dual",
            .objective = estimate_.metrics.objective * form_.objective_scale,
            .upper_bound = estimate_.upper_bound * form_.objective_scale,
            .infeasibility = estimate_.metrics.infeasibility,
            .gap = compute_gap(),
            .trace_limit = form_.has_trace_limit ? std::optional(form_.trace) : std::nullopt,
            .is_trace_limit_reached = form_.has_trace_limit && estimate_.trace_slack < 0.02,
            .iteration_count = dual_solver_->get_iteration_count(),
            .history = history_};
  }

  void serialize(Archive& archive) override {
    archive("dual", *dual_solver_);
    archive("objective", estimate_.metrics.objective);
    archive("infeasibility", estimate_.metrics.infeasibility);
    archive("borrowed", estimate_.metrics.infeasibility_correction);
    archive("upper_bound", estimate_.upper_bound);
    archive("unused_trace", estimate_.trace_slack);
    archive("estimated_at", last_estimate_iteration_);
    archive("history", history_);
  }

 private:
  UnitTraceForm form_;
  DualOptions dual_options_;
  std::unique_ptr<DualSolver> dual_solver_;
  DualSolver::Estimate estimate_;  // The metrics of the latest iterate, with the minimum upper bound so far.
  std::int64_t last_estimate_iteration_ = 0;
  GapHistory history_;
};

}  // namespace

std::unique_ptr<ProgramAlgorithm> make_entropic_algorithm(const SemidefiniteProgram& program,
                                                          const ProgramOptions& options,
                                                          const Communicator& communicator) {
  if (!program.rank_one_terms.empty()) {
    throw InputError(
        format_text("the entropic method does not support rank-one terms, but the program has {}",
                    program.rank_one_terms.size()));
  }
  return std::make_unique<EntropicAlgorithm>(program, options, communicator);
}

}  // namespace jaunt
