#include "sdp/general/low_rank/low_rank_method.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "sdp/general/low_rank/interior_direction.hpp"
#include "sdp/general/low_rank/lagrangian_minimizer.hpp"
#include "sdp/general/low_rank/rank_update.hpp"
#include "sdp/general/low_rank/slack_certificate.hpp"

namespace jaunt {
namespace {

// A subproblem ends when its gradient has fallen by this factor. The initial gradient is the effect of the
// multiplier update, so the subproblems become more accurate as the constraints are met.
constexpr double kGradientReduction = 0.2;
constexpr std::int64_t kMinSubproblemIterations = 3, kMaxSubproblemIterations = 200;
// The dual error dominates if it exceeds this multiple of the other errors.
constexpr double kDualErrorRatio = 1.5;
constexpr double kExpectedErrorReduction = 0.5, kPenaltyIncrease = 2, kPenaltyDecrease = 1.5;
// See plan_rank_update. The threshold decays while negative curvature persists at one rank.
constexpr double kSignificanceThreshold = 1e-2, kSignificanceDecay = 0.3;

// Each outer iteration minimizes the Lagrangian, updates y, and tests whether S is as nearly semidefinite as
// the other errors are small. The test gives the upper bound, or else a direction in which to extend V.
class LowRankMethod final : public PrimalDualMethod {
 public:
  LowRankMethod(const ScaledProgram& program, const SvecPattern& pattern, const MethodLimits& limits,
                double max_work, double max_solution_norm, const RandomKey& key,
                const Communicator& communicator)
      : program_(program),
        limits_(limits),
        max_solution_norm_(max_solution_norm),
        max_work_(max_work),
        key_(key),
        constraints_(program.get_data(), pattern, communicator),
        interior_direction_(find_interior_direction(program.get_data(), pattern)),
        semidefinite_signs_(find_semidefinite_constraints(program.get_data())),
        minimizer_(program, constraints_),
        certificate_(constraints_, key["certificate"]),
        y_(semidefinite_signs_) {
    const auto row_count = static_cast<double>(program.get_data().row_count);
    const std::size_t column_count = kFactorLaneCount;
    const double scale = 1 / std::sqrt(column_count * std::sqrt(row_count));
    const DistributedSparseMatrix& a = constraints_.get_pattern();
    minimizer_.set_factor(a.transform_elements(a.draw_normal_matrix<double>(column_count, key["start"]),
                                               [&](double value) { return scale * value; }));
    start_subproblem();
    // Measured costs per entry and per row, relative to an operation of a dense product.
    column_work_ = 8 * static_cast<double>(a.get_global_entry_count()) + 50 * row_count;
    for (const auto& term : program.get_data().rank_one_terms)
      column_work_ += 30 * static_cast<double>(term.rows.size());
    fixed_work_ =
        1e5 + 200 * static_cast<double>(program.get_data().entries.size() + a.get_global_entry_count());
  }

  bool is_finished() const override {
    if (report_.defect != ProgramDefect::none || has_failed_) return true;
    if (work_ > max_work_ && limits_.max_iterations - report_.iteration_count >= kMinIterationsAfterSwitch)
      return true;
    return phase_ == Phase::tested &&
           (report_.errors.get_maximum() <= limits_.tolerance || is_iteration_limit_reached());
  }

  void step() override {
    if (phase_ == Phase::tested) start_subproblem();
    phase_ == Phase::minimizing ? step_minimizer() : step_certificate();
  }

  const MethodReport& get_report() const override { return report_; }

  ProgramSolution gather_solution() const override {
    const DistributedSparseMatrix& a = constraints_.get_pattern();
    const FactorMatrix& v = minimizer_.get_factor();
    return {v.get_column_count(),
            a.gather_by_vertex(std::vector<double>(v[0], v[a.get_local_row_count()]), v.get_column_count()),
            {reported_y_.begin(), reported_y_.end()}};
  }

  void serialize(Archive& archive) override {
    archive("report", report_);
    archive("minimizer", minimizer_);
    archive("certificate", certificate_);
    archive("phase", phase_);
    archive("y", y_);
    archive("reported_y", reported_y_);
    archive("penalty", penalty_);
    archive("initial_squared_gradient_norm", initial_squared_gradient_norm_);
    archive("previous_error", previous_error_);
    archive("tested_error", tested_error_);
    archive("work", work_);
    archive("subproblem_iteration_count", subproblem_iteration_count_);
    archive("rejection_count", rejection_count_);
    archive("has_failed", has_failed_);
  }

 private:
  enum class Phase { minimizing, testing, tested };

  bool is_iteration_limit_reached() const { return report_.iteration_count >= limits_.max_iterations; }
  double compute_dual_objective() const { return program_.get_right_hand_sides().dot(y_); }
  bool is_dual_diverging() const { return compute_dual_objective() < -2 * max_solution_norm_; }
  SolutionErrors measure_errors(double dual_residual, double dual_effect) const {
    return SolutionErrors::measure_point(program_, minimizer_.get_values(), y_, dual_residual, dual_effect);
  }

  void start_subproblem() {
    minimizer_.start_subproblem(y_, penalty_);
    initial_squared_gradient_norm_ = minimizer_.get_squared_gradient_norm();
    subproblem_iteration_count_ = 0;
    phase_ = Phase::minimizing;
  }

  void step_minimizer() {
    minimizer_.run_iteration();
    ++report_.iteration_count;
    ++subproblem_iteration_count_;
    work_ += fixed_work_ + column_work_ * static_cast<double>(minimizer_.get_factor().get_column_count());
    const double squared_norm = minimizer_.get_squared_gradient_norm();
    const bool is_solved = squared_norm <= square(kGradientReduction) * initial_squared_gradient_norm_ &&
                           subproblem_iteration_count_ >= kMinSubproblemIterations;
    if (is_solved || subproblem_iteration_count_ >= kMaxSubproblemIterations + report_.iteration_count / 50 ||
        is_iteration_limit_reached() || !std::isfinite(squared_norm) ||
        minimizer_.get_values()[0] > square(kMaxSolutionNorm))
      finish_subproblem();
  }

  void finish_subproblem() {
    minimizer_.refresh_values();
    reported_y_ = y_ = minimizer_.estimate_multipliers();
    const SolutionErrors errors = measure_errors(0, 0);
    report_.errors = measure_errors(kInfinity, 0);
    has_failed_ = !std::isfinite(errors.get_maximum());
    if (report_.upper_bound == kInfinity &&
        errors.objective >
            max_solution_norm_ * (1 + program_.compute_residual(minimizer_.get_values()).norm()))
      report_.defect = ProgramDefect::unbounded;
    const bool is_candidate =
        errors.primal_residual <= limits_.tolerance && errors.gap <= 0.6 * limits_.tolerance;
    tested_error_ = is_candidate ? limits_.tolerance
                                 : std::max(limits_.tolerance, kDualErrorRatio * errors.get_maximum());
    start_test(is_candidate || is_iteration_limit_reached());
  }

  // Tests S with the largest shift that keeps the errors within tested_error_. A test that is not decisive
  // gets only as many steps as make it cheap beside the subproblem.
  void start_test(bool is_decisive) {
    const SolutionErrors errors = measure_errors(0, 0);
    const double allowed_effect =
        (0.95 * tested_error_ - errors.gap) * program_.compute_gap_scale(errors.objective);
    const auto max_step_count = is_decisive ? static_cast<std::int64_t>(500 + 100 / std::sqrt(tested_error_))
                                            : subproblem_iteration_count_ + 10;
    Eigen::VectorXd coefficients = make_coefficients(-1, y_);
    double shift = 0;
    if (is_dual_diverging()) {
      shift = -compute_dual_objective() / (2 * max_solution_norm_);
    } else if (interior_direction_) {
      const Eigen::VectorXd& direction = *interior_direction_;
      // S + t D has the multipliers (y + t D_y) / (1 - t D_0), whose objective increases at about `slope`.
      const double slope = direction[0] * compute_dual_objective() +
                           direction.tail(y_.size()).dot(program_.get_right_hand_sides());
      coefficients += allowed_effect /
                      std::max({slope, minimizer_.compute_trace() / 2,
                                2 * allowed_effect * std::abs(direction[0]), 1e-100}) *
                      direction;
      coefficients /= -double{coefficients[0]};
    } else {
      shift = std::min(tested_error_, allowed_effect / minimizer_.compute_trace());
    }
    certificate_.start_test(std::move(coefficients), shift, max_step_count);
    phase_ = Phase::testing;
  }

  void step_certificate() {
    certificate_.step();
    work_ += (fixed_work_ + column_work_ * kFactorLaneCount) / 3;
    const SlackCertificate::Status status = certificate_.get_status();
    if (status == SlackCertificate::Status::running) return;
    phase_ = Phase::tested;
    if (status == SlackCertificate::Status::definite) {
      accept_dual_point();
    } else if (is_iteration_limit_reached() && tested_error_ < 1e3) {
      tested_error_ *= 4;
      return start_test(true);
    }
    if (!is_finished()) adapt_parameters(status == SlackCertificate::Status::indefinite);
  }

  void accept_dual_point() {
    const double shift = certificate_.get_shift();
    if (is_dual_diverging()) {
      // A feasible Y has b . y = Tr(S Y) + Tr(F_0 Y) >= -(shift + 1) Tr Y.
      report_.defect = ProgramDefect::infeasible;
    } else if (interior_direction_) {
      reported_y_ = certificate_.get_coefficients().tail(y_.size());
      const double upper_bound = program_.compute_upper_bound(reported_y_);
      report_.upper_bound = std::min(report_.upper_bound, upper_bound);
      report_.errors = measure_errors(0, upper_bound - compute_dual_objective());
    } else {
      report_.errors = measure_errors(shift, shift * minimizer_.compute_trace());
    }
  }

  // A semidefinite constraint has the residual c / y_k^2, which the usual update would remove very slowly.
  void raise_semidefinite_multipliers(const SolutionErrors& errors) {
    if (semidefinite_signs_.isZero()) return;
    const Eigen::VectorXd residual =
        program_.compute_residual(minimizer_.get_values()).cwiseProduct(semidefinite_signs_.cwiseAbs());
    const double target_error = 0.1 * std::max(limits_.tolerance, 0.1 * errors.get_maximum());
    const double ratio =
        std::max(y_.dot(residual) / program_.compute_gap_scale(errors.objective) / target_error,
                 std::sqrt(program_.measure_residual(residual) / target_error));
    y_ += (std::clamp(ratio, 1.0, 4.0) - 1) * y_.cwiseProduct(semidefinite_signs_.cwiseAbs());
  }

  // A larger penalty reduces the primal errors faster, but makes the subproblems harder.
  void adapt_parameters(bool is_dual_error_dominant) {
    const SolutionErrors errors = measure_errors(0, 0);
    const double error = errors.get_maximum();
    if (is_dual_error_dominant) {
      // Some optimal Y has a rank r with r (r + 1) / 2 <= m (Pataki).
      const std::size_t max_rank =
          std::min(program_.get_data().row_count, static_cast<std::size_t>(std::sqrt(2 * y_.size())) + 1);
      RankUpdate update =
          plan_rank_update(constraints_.get_pattern(), minimizer_.get_factor(), certificate_.get_direction(),
                           kSignificanceThreshold * std::pow(kSignificanceDecay, rejection_count_++),
                           pad_column_count(max_rank), key_["rank"][report_.iteration_count]);
      if (update.factor.get_column_count() > minimizer_.get_factor().get_column_count()) {
        rejection_count_ = 0;
      } else {
        penalty_ = std::max(penalty_ / kPenaltyDecrease, 1e-4);
      }
      minimizer_.set_factor(std::move(update.factor));
      minimizer_.move_along(std::move(update.direction));
    } else {
      rejection_count_ = 0;
      if (error > kExpectedErrorReduction * previous_error_ && error > limits_.tolerance / 2)
        penalty_ = std::min(kPenaltyIncrease * penalty_, 1e12);
    }
    raise_semidefinite_multipliers(errors);
    previous_error_ = error;
  }

  const ScaledProgram& program_;
  MethodLimits limits_;
  double max_solution_norm_;
  double max_work_, fixed_work_ = 0,
                    column_work_ = 0;  // An iteration costs fixed_work_ + rank * column_work_.
  RandomKey key_;
  ConstraintOperator constraints_;
  std::optional<Eigen::VectorXd> interior_direction_;
  Eigen::VectorXd semidefinite_signs_;
  LagrangianMinimizer minimizer_;
  SlackCertificate certificate_;

  MethodReport report_;
  Phase phase_ = Phase::minimizing;
  Eigen::VectorXd y_, reported_y_;
  double penalty_ = 1, initial_squared_gradient_norm_ = 0, previous_error_ = kInfinity, tested_error_ = 0;
  double work_ = 0;
  std::int64_t subproblem_iteration_count_ = 0;
  std::int64_t rejection_count_ = 0;  // Consecutive tests that found negative curvature, at the present rank.
  bool has_failed_ = false;
};

}  // namespace

std::unique_ptr<PrimalDualMethod> make_low_rank_method(const ScaledProgram& program,
                                                       const MethodLimits& limits, double max_work,
                                                       double max_solution_norm, const RandomKey& key,
                                                       const Communicator& communicator) {
  return std::make_unique<LowRankMethod>(program, SvecPattern(program.get_data()), limits, max_work,
                                         max_solution_norm, key, communicator);
}

}  // namespace jaunt
