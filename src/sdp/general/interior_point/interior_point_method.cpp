#include "sdp/general/interior_point/interior_point_method.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "sdp/general/interior_point/block_algebra.hpp"
#include "sdp/general/interior_point/free_variables.hpp"
#include "sdp/general/interior_point/schur_complement.hpp"
#include "sdp/general/interior_point/starting_point.hpp"

namespace jaunt {
namespace {

// The iterations after the tolerance is met are few, and they resolve problems whose optimum is sensitive to
// the residuals. So the method continues to this fraction of the tolerance, unless it stalls.
constexpr double kToleranceFraction = 1e-3, kMinTargetError = 1e-8;
constexpr std::int64_t kMaxInteriorPointIterations = 200;
constexpr int kMaxRefinementPassCount = 4;

// A point (X, y, Z), or a direction.
struct PrimalDualPoint {
  BlockMatrix x;
  Eigen::VectorXd y;
  BlockMatrix z;

  void serialize(Archive& archive) {
    archive("x", x);
    archive("y", y);
    archive("z", z);
  }
};

class InteriorPointMethod final : public PrimalDualMethod {
 public:
  InteriorPointMethod(const ScaledProgram& program, const MethodLimits& limits)
      : program_(program), blocks_(program.get_data()), free_variables_(blocks_), limits_(limits) {
    std::tie(point_.x, point_.z) = make_starting_matrices(blocks_, program.get_right_hand_sides());
    point_.y.setZero(program.get_constraint_count());
    best_x_ = point_.x;
    best_y_ = point_.y;
    assess_point();
  }

  bool is_finished() const override {
    return is_stalled() || report_.defect != ProgramDefect::none ||
           report_.errors.get_maximum() <=
               std::max(kToleranceFraction * limits_.tolerance, kMinTargetError) ||
           report_.iteration_count >= std::min(limits_.max_iterations, kMaxInteriorPointIterations);
  }

  void step() override {
    ++report_.iteration_count;
    has_failed_ = !update_point();
    if (!has_failed_) assess_point();
    if (divergence_ > (is_stalled() ? kMaxSolutionNorm : kMaxDivergence)) report_.defect = suspected_defect_;
  }

  const MethodReport& get_report() const override { return report_; }

  ProgramSolution gather_solution() const override {
    ProgramSolution solution = stack_cholesky_factors(blocks_, best_x_);
    solution.multipliers.assign(best_y_.begin(), best_y_.end());
    return solution;
  }

  void serialize(Archive& archive) override {
    archive("report", report_);
    archive("point", point_);
    archive("best_x", best_x_);
    archive("best_y", best_y_);
    archive("regularization", regularization_);
    archive("last_improved_iteration", last_improved_iteration_);
    archive("divergence", divergence_);
    archive("has_failed", has_failed_);
    if (!archive.serialize_if_stored("suspected_defect", suspected_defect_))
      suspected_defect_ = report_.defect;
  }

 private:
  bool is_stalled() const {
    const double error = report_.errors.get_maximum();
    const std::int64_t max_stalled_iterations = error <= limits_.tolerance ? 5 : error < 1e-2 ? 15 : 60;
    return has_failed_ || report_.iteration_count >= last_improved_iteration_ + max_stalled_iterations;
  }

  // Returns S(y) - Z.
  BlockMatrix compute_dual_residual() const {
    return blocks_.combine_matrices(make_coefficients(-1, point_.y)) - point_.z;
  }

  // Solves A(X + dX) = b, dZ = A*(dy) + dual_residual and dX = target - sym(X A*(dy) Z^-1) - X. The passes
  // after the first are iterative refinement, since the Schur complement is ill-conditioned near the optimum.
  PrimalDualPoint solve_newton_system(const BlockMatrix& target, const BlockMatrix& z_inverse,
                                      const BlockMatrix& dual_residual, int max_pass_count) const {
    const auto compute_residual = [&](const BlockMatrix& x) {
      return program_.compute_residual(blocks_.compute_values(x));
    };
    const double residual_tolerance = std::max(1e-13, 1e-3 * compute_residual(point_.x).norm());
    PrimalDualPoint direction{target, Eigen::VectorXd::Zero(point_.y.size()), dual_residual};
    Eigen::VectorXd residual = compute_residual(target);
    for (int pass = 0; pass < max_pass_count; ++pass) {
      const Eigen::VectorXd y_change = schur_.solve_system(residual);
      const BlockMatrix z_change = blocks_.combine_matrices(make_coefficients(0, y_change));
      BlockMatrix x = direction.x - multiply_and_symmetrize(blocks_, point_.x,
                                                            multiply_blocks(blocks_, z_change, z_inverse));
      const double previous_norm = residual.norm();
      residual = compute_residual(x);
      if (pass > 0 && !(residual.norm() < previous_norm)) break;
      direction = {std::move(x), direction.y + y_change, direction.z + z_change};
      if (residual.norm() < residual_tolerance) break;
    }
    direction.x -= point_.x;
    return direction;
  }

  // Returns the primal and the dual step, each `fraction` of the distance to the boundary, and at most 1.
  std::pair<double, double> find_step_lengths(const PrimalDualPoint& direction, double fraction) const {
    return {fraction * find_definite_step(blocks_, point_.x, direction.x, 1 / fraction),
            fraction * find_definite_step(blocks_, point_.z, direction.z, 1 / fraction)};
  }

  // Returns false if rounding errors prevent further progress.
  bool update_point() {
    const std::optional<BlockMatrix> z_inverse = invert_blocks(blocks_, point_.z);
    if (!z_inverse) return false;
    // Dependent constraints make the Schur complement singular.
    for (regularization_ /= 10; !schur_.factorize_matrix(blocks_, point_.x, *z_inverse, regularization_);) {
      regularization_ = std::max(1e-15, 10 * regularization_);
      if (regularization_ > 1e-6) return false;
    }
    const BlockMatrix dual_residual = compute_dual_residual();
    const BlockMatrix residual_term = multiply_blocks(blocks_, point_.x, dual_residual);
    const PrimalDualPoint predictor = solve_newton_system(
        -multiply_and_symmetrize(blocks_, residual_term, *z_inverse), *z_inverse, dual_residual, 1);
    const auto [primal_trial, dual_trial] = find_step_lengths(predictor, 1);
    const double min_trial = std::min(primal_trial, dual_trial), complementarity = point_.x.dot(point_.z);
    const double reduction =
        (point_.x + primal_trial * predictor.x).dot(point_.z + dual_trial * predictor.z) / complementarity;
    const double barrier = std::pow(std::clamp(reduction, 0.0, 1.0), std::max(1.0, 3 * square(min_trial))) *
                           complementarity / static_cast<double>(blocks_.get_row_count());

    const BlockMatrix correction = residual_term + multiply_blocks(blocks_, predictor.x, predictor.z);
    const PrimalDualPoint corrector =
        solve_newton_system(barrier * *z_inverse - multiply_and_symmetrize(blocks_, correction, *z_inverse),
                            *z_inverse, dual_residual, kMaxRefinementPassCount);
    const auto [primal_step, dual_step] = find_step_lengths(corrector, 0.9 + 0.08 * min_trial);
    if (primal_step == 0 || dual_step == 0) return false;
    point_.x += primal_step * corrector.x;
    point_.y += dual_step * corrector.y;
    point_.z += dual_step * corrector.z;
    free_variables_.recenter_pairs(point_.x, point_.z,
                                   point_.x.dot(point_.z) / static_cast<double>(blocks_.get_row_count()));
    return true;
  }

  void assess_point() {
    const Eigen::VectorXd values = blocks_.compute_values(point_.x);
    const BlockMatrix dual_residual = compute_dual_residual();
    const bool is_dual_feasible = blocks_.prove_definite(make_coefficients(-1, point_.y));
    if (is_dual_feasible)
      report_.upper_bound = std::min(report_.upper_bound, program_.compute_upper_bound(point_.y));
    const SolutionErrors errors =
        SolutionErrors::measure_point(program_, values, point_.y, is_dual_feasible ? 0 : dual_residual.norm(),
                                      is_dual_feasible ? 0 : dual_residual.dot(point_.x));
    const double best_error = report_.errors.get_maximum();
    if (errors.get_maximum() < 0.9 * best_error) last_improved_iteration_ = report_.iteration_count;
    // Far from the optimum the relative gap is not monotone, so the latest point is the best one.
    if (errors.get_maximum() < best_error || (best_error > 0.5 && errors.get_maximum() < kInfinity)) {
      report_.errors = errors;
      best_x_ = point_.x;
      best_y_ = point_.y;
    }
    measure_divergence(values, is_dual_feasible ? 0 : dual_residual.norm());
  }

  // A feasible Y has b . y = Tr(Z Y) + Tr((F_0 + dual_residual) Y) >= -(1 + |dual_residual|) |Y|. A dual
  // feasible y has Tr(F_0 X) <= y . A(X).
  void measure_divergence(const Eigen::VectorXd& values, double dual_residual_norm) {
    const double primal_norm_bound =
        -program_.get_right_hand_sides().dot(point_.y) / (1 + dual_residual_norm);
    const double dual_norm_bound = values[0] / (1 + program_.compute_residual(values).norm());
    const bool has_large_optimum = report_.errors.get_maximum() <= std::max(limits_.tolerance, 1e-2) &&
                                   std::abs(report_.errors.objective) > 1e-2 * kMaxSolutionNorm;
    divergence_ = has_large_optimum
                      ? 0
                      : std::max(primal_norm_bound, report_.upper_bound < kInfinity ? 0 : dual_norm_bound);
    suspected_defect_ =
        primal_norm_bound > kMaxSolutionNorm ? ProgramDefect::infeasible : ProgramDefect::unbounded;
  }

  const ScaledProgram& program_;
  BlockProgram blocks_;
  FreeVariables free_variables_;
  MethodLimits limits_;
  SchurComplement schur_;
  MethodReport report_;
  PrimalDualPoint point_;
  BlockMatrix best_x_;  // With best_y_, the point that report_.errors describes.
  Eigen::VectorXd best_y_;
  double regularization_ = 0;
  double divergence_ = 0;  // A lower bound on the norm of a primal or dual feasible point.
  ProgramDefect suspected_defect_ = ProgramDefect::none;  // The defect that a large divergence_ implies.
  std::int64_t last_improved_iteration_ = 0;
  bool has_failed_ = false;
};

}  // namespace

InteriorPointCost estimate_interior_point_cost(const SemidefiniteProgram& program) {
  constexpr double kWorkPerCubedSize = 40, kWorkPerBlock = 3e4, kStoredMatrixCount = 20;
  const auto constraint_count = static_cast<double>(program.right_hand_sides.size());
  InteriorPointCost cost{std::pow(constraint_count, 3) / 3, 8 * square(constraint_count)};
  double max_size = 0;
  for (const auto& rows : find_diagonal_blocks(program)) {
    const auto size = static_cast<double>(rows.size());
    cost.iteration_work += kWorkPerCubedSize * std::pow(size, 3) + kWorkPerBlock;
    cost.byte_count += 8 * kStoredMatrixCount * square(size);
    max_size = std::max(max_size, size);
  }
  std::vector<double> entry_counts(program.right_hand_sides.size() + 1);
  for (const auto& entry : program.entries) ++entry_counts[entry.matrix_index];
  for (const auto& term : program.rank_one_terms)
    entry_counts[term.matrix_index] += square(static_cast<double>(term.rows.size())) / 2;
  cost.byte_count += 40 * std::ranges::fold_left(entry_counts, 0.0, std::plus());
  entry_counts.erase(entry_counts.begin());
  std::ranges::sort(entry_counts);
  for (double remaining_count = 0; const double entry_count : entry_counts) {
    remaining_count += entry_count;
    const double rank = std::min(2 * entry_count, max_size);
    cost.iteration_work += kSparseOperationCost * (entry_count * max_size + 2 * remaining_count) +
                           2 * rank * std::min(square(max_size), kSparseOperationCost * remaining_count);
  }
  return cost;
}

std::unique_ptr<PrimalDualMethod> make_interior_point_method(const ScaledProgram& program,
                                                             const MethodLimits& limits) {
  return std::make_unique<InteriorPointMethod>(program, limits);
}

}  // namespace jaunt
