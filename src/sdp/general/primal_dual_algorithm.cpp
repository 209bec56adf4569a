#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sdp/general/interior_point/interior_point_method.hpp"
#include "sdp/general/low_rank/low_rank_method.hpp"
#include "sdp/general/program_algorithm.hpp"

namespace jaunt {
namespace {

// The interior-point method converges in a few dozen iterations however ill-conditioned the program is,
// whereas the low-rank method is far faster or far slower. So the first runs at once if it is cheap.
// Otherwise, if it fits in memory, it runs after the second has failed within the work of
// kTrialIterationCount iterations, and to confirm a defect that the second reports.
constexpr double kMaxCheapIterationWork = 5e8;
constexpr double kTrialIterationCount = 15;
constexpr double kMaxAutomaticByteCount = 0x1p30, kMaxRequestedByteCount = 0x1p35;
constexpr std::int64_t kDefaultMaxLowRankIterations = 100'000;

// Appends a slack row, and the constraint that makes it trace_limit - Tr Y.
SemidefiniteProgram add_trace_limit(SemidefiniteProgram program, std::optional<double> trace_limit) {
  if (!trace_limit) return program;
  program.right_hand_sides.push_back(*trace_limit);
  ++program.row_count;
  for (std::int32_t row = 0; std::cmp_less(row, program.row_count); ++row)
    program.entries.push_back({static_cast<std::int32_t>(program.right_hand_sides.size()), row, row, 1});
  return program;
}

class PrimalDualAlgorithm final : public ProgramAlgorithm {
 public:
  PrimalDualAlgorithm(SemidefiniteProgram program, const ProgramOptions& options,
                      const Communicator& communicator)
      : options_(options),
        communicator_(communicator),
        program_(add_trace_limit(std::move(program), options.trace_limit), options.trace_limit.has_value()),
        limits_{options.gap.value_or(1e-3), options.max_iterations.value_or(kDefaultMaxLowRankIterations)} {
    const InteriorPointCost cost = estimate_interior_point_cost(program_.get_data());
    if (options.method == SdpMethod::interior_point && cost.byte_count > kMaxRequestedByteCount) {
      throw InputError(
          format_text("method interior-point would need {:.3g} GB on each rank, above the limit of {:.3g} "
                      "GB; use method auto",
                      cost.byte_count / 1e9, kMaxRequestedByteCount / 1e9));
    }
    can_run_interior_point_ = cost.byte_count <= kMaxAutomaticByteCount;
    if (options.method == SdpMethod::automatic && can_run_interior_point_)
      max_low_rank_work_ = kTrialIterationCount * cost.iteration_work;
    // The interior-point method loses accuracy if no feasible point is definite.
    const bool may_have_interior = find_semidefinite_constraints(program_.get_data()).isZero();
    is_interior_point_ = options.method == SdpMethod::interior_point ||
                         (max_low_rank_work_ < kInfinity && cost.iteration_work <= kMaxCheapIterationWork &&
                          may_have_interior);
    start_method();
  }

  bool is_finished() const override { return method_->is_finished() && !should_switch_method(); }

  void step() override {
    if (method_->is_finished()) {
      previous_iteration_count_ = method_->get_report().iteration_count;
      previous_upper_bound_ = method_->get_report().upper_bound;
      is_interior_point_ = true;
      start_method();
    }
    method_->step();
    // The history has a geometric spacing of about 5%.
    if (history_.iterations.empty() || 20 * get_iteration_count() >= 21 * history_.iterations.back())
      record_bounds(history_);
  }

  SdpProgress get_progress() const override {
    const SolutionErrors& errors = method_->get_report().errors;
    return {"solving",
            format_text("iteration {}, objective {:.8g}, infeasibility {:.2g}, gap {:.2g}",
                        get_iteration_count(), get_objective(), errors.primal_residual, errors.gap)};
  }

  ProgramResult get_result() const override {
    const MethodReport& report = method_->get_report();
    const ProgramDefect defect =
        is_finished() && !has_unconfirmed_defect() ? report.defect : ProgramDefect::none;
    ProgramResult result{.is_converged = is_converged(),
                         .defect = defect,
                         .defect_message = describe_defect(defect),
                         .method = is_interior_point_ ? "interior-point" : "low-rank",
                         .objective = get_objective(),
                         .upper_bound = defect == ProgramDefect::none ? get_upper_bound() : kInfinity,
                         .infeasibility = report.errors.primal_residual,
                         .dual_residual = report.errors.dual_residual,
                         .gap = report.errors.gap,
                         .trace_limit = options_.trace_limit,
                         .iteration_count = get_iteration_count(),
                         .history = history_};
    record_bounds(result.history);
    if (is_finished() && defect == ProgramDefect::none &&
        (options_.requires_solution || options_.trace_limit))
      add_solution(result);
    return result;
  }

  void serialize(Archive& archive) override {
    const bool was_interior_point = is_interior_point_;
    archive("is_interior_point", is_interior_point_);
    archive("previous_iteration_count", previous_iteration_count_);
    archive("previous_upper_bound", previous_upper_bound_);
    archive("history", history_);
    if (is_interior_point_ != was_interior_point) start_method();
    archive("method", *method_);
  }

 private:
  void start_method() {
    method_.reset();
    method_ = is_interior_point_
                  ? make_interior_point_method(
                        program_, {limits_.tolerance, get_max_total_iterations() - previous_iteration_count_})
                  : make_low_rank_method(program_, limits_, max_low_rank_work_,
                                         can_run_interior_point_ ? kMaxSolutionNorm : kMaxDivergence,
                                         RandomKey(options_.seed), communicator_);
  }

  bool is_converged() const {
    const MethodReport& report = method_->get_report();
    return report.defect == ProgramDefect::none && report.errors.get_maximum() <= limits_.tolerance;
  }
  bool has_unconfirmed_defect() const {
    return !is_interior_point_ && can_run_interior_point_ &&
           method_->get_report().defect != ProgramDefect::none;
  }
  bool should_switch_method() const {
    const std::int64_t remaining_count = get_max_total_iterations() - get_iteration_count();
    if (has_unconfirmed_defect()) return remaining_count > 0;
    return !is_interior_point_ && max_low_rank_work_ < kInfinity && !is_converged() &&
           remaining_count >= kMinIterationsAfterSwitch;
  }
  std::int64_t get_max_total_iterations() const {
    return options_.max_iterations.value_or(std::numeric_limits<std::int64_t>::max());
  }
  std::int64_t get_iteration_count() const {
    return previous_iteration_count_ + method_->get_report().iteration_count;
  }
  double get_objective() const {
    return method_->get_report().errors.objective * program_.get_objective_scale();
  }
  double get_upper_bound() const {
    if (!program_.has_objective()) return 0;
    return std::min(previous_upper_bound_, method_->get_report().upper_bound) *
           program_.get_objective_scale();
  }
  void record_bounds(GapHistory& history) const {
    history.record_bounds(get_iteration_count(), get_objective(), get_upper_bound());
  }

  std::string describe_defect(ProgramDefect defect) const {
    if (defect == ProgramDefect::none) return "";
    if (defect == ProgramDefect::unbounded) {
      return format_text(
          "the problem is unbounded, if it has a feasible point: no dual feasible point has a norm below "
          "{:g}, relative to the data",
          kMaxSolutionNorm);
    }
    return format_text(
        "the problem is infeasible{}: no feasible point has a trace below {:g}, relative to the data",
        options_.trace_limit ? format_text(" with Tr Y at most {}", *options_.trace_limit) : "",
        kMaxSolutionNorm);
  }

  // The slack row of a trace limit is removed. Its multiplier remains, as the last one.
  void add_solution(ProgramResult& result) const {
    ProgramSolution solution = program_.unscale_solution(method_->gather_solution());
    if (options_.trace_limit) {
      const auto column_count = static_cast<Eigen::Index>(solution.column_count);
      const auto factor = Eigen::VectorXd::Map(solution.factor.data(), std::ssize(solution.factor));
      result.is_trace_limit_reached = factor.tail(column_count).squaredNorm() < 0.02 * *options_.trace_limit;
      solution.factor.resize(solution.factor.size() - solution.column_count);
    }
    if (options_.requires_solution) result.solution = std::move(solution);
  }

  ProgramOptions options_;
  Communicator communicator_;
  ScaledProgram program_;
  MethodLimits limits_;
  double max_low_rank_work_ = kInfinity;
  bool can_run_interior_point_ = false, is_interior_point_ = false;
  std::int64_t previous_iteration_count_ = 0;  // Of the low-rank method, after a switch.
  double previous_upper_bound_ = kInfinity;
  GapHistory history_;
  std::unique_ptr<PrimalDualMethod> method_;
};

}  // namespace

std::unique_ptr<ProgramAlgorithm> make_primal_dual_algorithm(SemidefiniteProgram program,
                                                             const ProgramOptions& options,
                                                             const Communicator& communicator) {
  return std::make_unique<PrimalDualAlgorithm>(std::move(program), options, communicator);
}

}  // namespace jaunt
