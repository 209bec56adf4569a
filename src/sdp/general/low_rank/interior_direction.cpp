#include "sdp/general/low_rank/interior_direction.hpp"

#include <Eigen/IterativeLinearSolvers>
#include <cmath>
#include <numbers>

namespace jaunt {

std::optional<Eigen::VectorXd> find_interior_direction(const SemidefiniteProgram& program,
                                                       const SvecPattern& pattern) {
  const auto row_count = static_cast<Eigen::Index>(program.row_count);
  Eigen::SparseMatrix<double> matrices = pattern.assemble_matrices(program);
  for (const auto& term : program.rank_one_terms) matrices.col(term.matrix_index) *= 0;
  Eigen::VectorXd identity = Eigen::VectorXd::Zero(matrices.rows());
  identity.head(row_count).setOnes();
  Eigen::LeastSquaresConjugateGradient<Eigen::SparseMatrix<double>> solver(matrices);
  const Eigen::VectorXd coefficients = solver.setTolerance(1e-6).setMaxIterations(200).solve(identity);

  const Eigen::VectorXd svec = matrices * coefficients;
  Eigen::VectorXd gershgorin_bounds = svec.head(row_count);
  for (Eigen::Index index = row_count; const auto& [row, column] : pattern.off_diagonal_indices) {
    const double magnitude = std::abs(svec[index++]) / std::numbers::sqrt2;
    gershgorin_bounds[row] -= magnitude;
    gershgorin_bounds[column] -= magnitude;
  }
  // A badly conditioned direction would need a far more accurate dual point than the tolerance does.
  const double min_eigenvalue = gershgorin_bounds.minCoeff();
  if (!(min_eigenvalue > 0.02)) return std::nullopt;
  return coefficients / min_eigenvalue;
}

}  // namespace jaunt
