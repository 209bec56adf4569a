#include "sdp/general/unit_trace_form.hpp"

#include <Eigen/IterativeLinearSolvers>
#include <algorithm>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sdp/general/original_residual.hpp"
#include "sdp/general/svec_pattern.hpp"

namespace jaunt {
namespace {

// The trace is fixed if a linear combination of the constraints is the identity. If so, sets form.trace and
// form.trace_error, and returns true.
bool infer_trace(UnitTraceForm& form, Eigen::Index row_count) {
  if (form.constraints.nonZeros() < row_count) return false;
  Eigen::VectorXd identity = Eigen::VectorXd::Zero(form.cost.size());
  identity.head(row_count).setOnes();
  Eigen::LeastSquaresConjugateGradient<Eigen::SparseMatrix<double>> solver(form.constraints);
  const Eigen::VectorXd y = solver.setTolerance(1e-15).setMaxIterations(1000).solve(identity);
  // The Frobenius norm, which bounds the spectral norm.
  const double error = (form.constraints * y - identity).norm();
  if (!(error < 1e-8)) return false;
  form.trace = form.right_hand_sides.dot(y);
  if (!(form.trace > 0)) {
    throw InputError(format_text(
        "the problem is infeasible, or has only the point Y = 0: its constraints fix Tr Y at {:.6g}",
        form.trace));
  }
  form.trace_error = 2 * error + 1e-13 * form.right_hand_sides.cwiseAbs().dot(y.cwiseAbs()) / form.trace;
  return true;
}

}  // namespace

UnitTraceForm::UnitTraceForm(const SemidefiniteProgram& program, std::optional<double> trace_limit)
    : row_count(static_cast<Eigen::Index>(program.row_count)) {
  const SvecPattern pattern(program);
  off_diagonal_indices = pattern.off_diagonal_indices;
  const auto constraint_count = static_cast<Eigen::Index>(program.right_hand_sides.size());
  original_right_hand_sides = Eigen::VectorXd::Map(program.right_hand_sides.data(), constraint_count);
  original_constraint_norms.resize(constraint_count);
  const auto assemble_matrices = [&] {
    Eigen::SparseMatrix<double> matrices =
        pattern.assemble_matrices(program, row_count - static_cast<Eigen::Index>(program.row_count));
    for (Eigen::Index k = 0; k <= constraint_count; ++k) {
      const double norm = matrices.col(k).norm();
      if (k > 0 && norm == 0)
        throw InputError(
            format_text("constraint {} has no nonzero entry, so it is infeasible or redundant", k));
      matrices.col(k) /= norm > 0 ? norm : 1;
      if (k == 0) objective_scale = norm > 0 ? norm : 1;
      if (k > 0) original_constraint_norms[k - 1] = norm;
    }
    right_hand_sides = original_right_hand_sides.cwiseQuotient(original_constraint_norms);
    cost = matrices.col(0);
    constraints = matrices.rightCols(constraint_count);
  };
  assemble_matrices();
  has_trace_limit = !infer_trace(*this, row_count);
  if (has_trace_limit && !trace_limit) {
    throw InputError(
        "the problem has no known trace: its constraints do not fix Tr Y, and it may be unbounded or "
        "infeasible. "
        "Use the default method, or set trace (--trace) to an upper limit on Tr Y");
  }
  if (has_trace_limit) {
    ++row_count;
    assemble_matrices();
    trace = *trace_limit;
  }
  right_hand_sides /= trace;
  objective_scale *= trace;
}

UnitTraceForm::PrimalMetrics UnitTraceForm::compute_metrics(const Eigen::VectorXd& x,
                                                            const Eigen::VectorXd& y) const {
  const Eigen::VectorXd residual = compute_residual(x);
  return {cost.dot(x), measure_residual(residual), y.dot(residual)};
}

double UnitTraceForm::measure_residual(const Eigen::VectorXd& residual) const {
  const double norm =
      right_hand_sides.norm() > 0 ? right_hand_sides.norm() : 1 / std::sqrt(static_cast<double>(row_count));
  return std::max(residual.norm() / norm,
                  measure_original_residual(trace * residual.cwiseProduct(original_constraint_norms),
                                            original_right_hand_sides));
}

double UnitTraceForm::compute_roundoff_bound(const Eigen::VectorXd& y) const {
  const double norm = 1 + (constraints.cwiseAbs() * y.cwiseAbs()).norm();
  return (1e-12 + trace_error) * (norm + right_hand_sides.cwiseAbs().dot(y.cwiseAbs()));
}

double UnitTraceForm::compute_gap_scale(double objective) const {
  const double typical_magnitude = right_hand_sides.norm() > 0 ? std::min(right_hand_sides.norm(), 1.0) : 1;
  return std::max(std::abs(objective), 1e-3 * typical_magnitude);
}

}  // namespace jaunt
