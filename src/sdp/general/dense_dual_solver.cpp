#include <Eigen/Eigenvalues>
#include <numbers>
#include <optional>

#include "core/format.hpp"
#include "core/lbfgs_directions.hpp"
#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "sdp/general/dual_solver.hpp"

namespace jaunt {
namespace {

using Eigen::VectorXd;

struct DualIterate {
  VectorXd point;
  double value;
  VectorXd gradient;
};

// Doubles, then bisects, the step from `start` until the weak Wolfe conditions hold. Returns nullopt if no
// step satisfies them, or as soon as `evaluate_objective` returns nullopt.
template <class Objective>
std::optional<DualIterate> find_wolfe_point(const DualIterate& start, const LbfgsDirections::Search& search,
                                            const Objective& evaluate_objective) {
  constexpr double kSufficientDecrease = 1e-4, kCurvatureRatio = 0.9, kMinStep = 1e-20, kMaxStep = 1e20;
  constexpr int kMaxTrialCount = 60;
  const double start_derivative = start.gradient.dot(search.direction);
  if (start_derivative > 0) return std::nullopt;
  double step = search.initial_step, lower_step = 0, upper_step = kInfinity;
  for (int trial_index = 0; trial_index < kMaxTrialCount; ++trial_index) {
    std::optional<DualIterate> trial = evaluate_objective(start.point + step * search.direction);
    if (!trial) break;
    const bool has_decreased = trial->value <= start.value + step * (kSufficientDecrease * start_derivative);
    if (has_decreased && trial->gradient.dot(search.direction) >= kCurvatureRatio * start_derivative)
      return trial;
    if (step < kMinStep || step > kMaxStep) break;
    (has_decreased ? lower_step : upper_step) = step;
    step = upper_step == kInfinity ? 2 * step : (lower_step + upper_step) / 2;
  }
  return std::nullopt;
}

class DenseDualSolver final : public DualSolver {
 public:
  DenseDualSolver(const UnitTraceForm& form, const DualOptions& options)
      : form_(form),
        options_(options),
        y_(VectorXd::Zero(form.right_hand_sides.size())),
        beta_(options.final_beta > 0 ? std::min(options.final_beta, 4.0) : 4) {}

  std::optional<Estimate> step() override {
    const DualEvaluation initial_point = evaluate_dual(y_);
    const DualEvaluation point = minimize_dual(initial_point);
    const Estimate estimate{form_.compute_metrics(point.x, y_), point.upper_bound,
                            point.x[form_.row_count - 1]};
    const double gap_tolerance = options_.target_gap * form_.compute_gap_scale(estimate.metrics.objective);
    const double regularization_gap =
        point.upper_bound - estimate.metrics.objective + estimate.metrics.infeasibility_correction;
    const bool is_converged = initial_point.value - point.value < 0.05 * regularization_gap;
    if (is_converged && regularization_gap > gap_tolerance / 2)
      beta_ = std::min(3 * beta_, options_.final_beta > 0 ? options_.final_beta : 1e14);
    return estimate;
  }

  std::int64_t get_iteration_count() const override { return iteration_count_; }

  void serialize(Archive& archive) override {
    archive("multipliers", y_);
    archive("beta", beta_);
    archive("iterations", iteration_count_);
  }

 private:
  struct DualEvaluation {
    double value, upper_bound;
    VectorXd x;
  };

  DualEvaluation evaluate_dual(const VectorXd& y) {
    ++iteration_count_;
    const Eigen::Index n = form_.row_count;
    VectorXd svec = form_.compute_hamiltonian(y);
    Eigen::MatrixXd matrix = svec.head(n).asDiagonal();
    Eigen::Index svec_index = n;
    for (const auto& [row, column] : form_.off_diagonal_indices)
      matrix(column, row) = svec[svec_index++] / std::numbers::sqrt2;
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigensolver(matrix);
    if (eigensolver.info() != Eigen::Success)
      throw RunError(
          format_text("the eigendecomposition of the {} x {} dual matrix H did not converge", n, n));

    const double max_eigenvalue = eigensolver.eigenvalues()[n - 1];
    const VectorXd exponents = beta_ * (eigensolver.eigenvalues().array() - max_eigenvalue);
    const Eigen::Index retained_count = (exponents.array() > -40).count();
    const VectorXd weights = exponents.tail(retained_count).array().exp();
    matrix = (eigensolver.eigenvectors().rightCols(retained_count) *
              (weights / weights.sum()).cwiseSqrt().asDiagonal())
                 .transpose();
    svec.head(n) = matrix.colwise().squaredNorm();
    svec_index = n;
    for (const auto& [row, column] : form_.off_diagonal_indices)
      svec[svec_index++] = std::numbers::sqrt2 * matrix.col(row).dot(matrix.col(column));
    const double unsmoothed_value = form_.right_hand_sides.dot(y) + max_eigenvalue;
    return {unsmoothed_value + std::log(weights.sum()) / beta_,
            unsmoothed_value + form_.compute_roundoff_bound(y), std::move(svec)};
  }

  // Runs L-BFGS for a bounded number of evaluations, and sets y_ to the best point. The variables are beta y,
  // whose natural step size is about 1, as L-BFGS assumes for its first step.
  DualEvaluation minimize_dual(DualEvaluation best_point) {
    if (y_.size() == 0) return best_point;
    const auto max_evaluation_count =
        static_cast<std::int64_t>(std::clamp(2e8 / std::pow(form_.row_count, 3), 30.0, 200.0));
    const std::int64_t iteration_limit =
        std::min(iteration_count_ + max_evaluation_count, options_.max_iterations);
    const auto evaluate_objective = [&](VectorXd scaled_y) -> std::optional<DualIterate> {
      // A bound below -1 already proves that no X is feasible.
      if (iteration_count_ >= iteration_limit || best_point.upper_bound < -2 || !scaled_y.allFinite())
        return std::nullopt;
      DualEvaluation point = evaluate_dual(scaled_y / beta_);
      VectorXd gradient = -form_.compute_residual(point.x);
      const double value = point.value;
      if (value < best_point.value) {
        best_point = std::move(point);
        y_ = scaled_y / beta_;
      }
      return DualIterate{std::move(scaled_y), beta_ * value, std::move(gradient)};
    };
    const double gradient_tolerance = 0.02 * options_.target_gap * form_.right_hand_sides.norm();
    LbfgsDirections directions(30);
    // If rounding errors make a line search fail, the next step restarts L-BFGS.
    std::optional<DualIterate> iterate = evaluate_objective(beta_ * y_);
    while (iterate && (iterate->gradient.norm() > gradient_tolerance ||
                       form_.measure_residual(iterate->gradient) > options_.target_gap / 2))
      iterate = find_wolfe_point(*iterate, directions.compute_search(iterate->point, iterate->gradient),
                                 evaluate_objective);
    return best_point;
  }

  const UnitTraceForm& form_;
  DualOptions options_;
  VectorXd y_;
  double beta_;
  std::int64_t iteration_count_ = 0;
};

}  // namespace

std::unique_ptr<DualSolver> make_dense_dual_solver(const UnitTraceForm& form, const DualOptions& options) {
  return std::make_unique<DenseDualSolver>(form, options);
}

}  // namespace jaunt
