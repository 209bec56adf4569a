#include "sdp/general/interior_point/starting_point.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// Calls callback(k, row, column, magnitude) for each upper-triangle entry of D F_k D, for D = diag(scales).
void for_each_scaled_entry(const BlockProgram& program, const Eigen::VectorXd& scales, const auto& callback) {
  for (const auto& block : program.get_blocks()) {
    for (const auto& matrix : block.matrices) {
      for (const auto& entry : matrix.entries) {
        const std::int32_t row = block.rows[entry.row], column = block.rows[entry.column];
        callback(matrix.matrix_index, row, column, std::abs(entry.value) * scales[row] * scales[column]);
      }
    }
  }
}

// Ruiz's iteration, after which each row has an entry that is nearly the largest of its matrix.
Eigen::VectorXd equilibrate_rows(const BlockProgram& program) {
  constexpr int kPassCount = 10;
  Eigen::VectorXd scales = Eigen::VectorXd::Ones(program.get_row_count());
  for (int pass = 0; pass < kPassCount; ++pass) {
    Eigen::VectorXd matrix_maxima = Eigen::VectorXd::Zero(program.get_constraint_count() + 1);
    for_each_scaled_entry(program, scales, [&](int k, int /*row*/, int /*column*/, double magnitude) {
      matrix_maxima[k] = std::max(matrix_maxima[k], magnitude);
    });
    Eigen::VectorXd row_maxima = Eigen::VectorXd::Zero(scales.size());
    for_each_scaled_entry(program, scales, [&](int k, int row, int column, double magnitude) {
      for (const int i : {row, column}) row_maxima[i] = std::max(row_maxima[i], magnitude / matrix_maxima[k]);
    });
    for (Eigen::Index i = 0; i < scales.size(); ++i)
      scales[i] /= row_maxima[i] > 0 ? std::sqrt(row_maxima[i]) : 1;
  }
  return scales;
}

}  // namespace

std::pair<BlockMatrix, BlockMatrix> make_starting_matrices(const BlockProgram& program,
                                                           const Eigen::VectorXd& right_hand_sides) {
  const Eigen::VectorXd scales = equilibrate_rows(program);
  Eigen::VectorXd norms = Eigen::VectorXd::Zero(right_hand_sides.size() + 1);
  for_each_scaled_entry(program, scales, [&](int k, int row, int column, double magnitude) {
    norms[k] += (row == column ? 1 : 2) * square(magnitude);
  });
  for (double& norm : norms) norm = norm > 0 ? std::sqrt(norm) : 1;
  const double primal_scale = right_hand_sides.cwiseQuotient(norms.tail(right_hand_sides.size())).norm();
  const double margin = 100 * std::sqrt(static_cast<double>(scales.size()));
  return {program.make_diagonal_matrix(margin * (primal_scale > 0 ? primal_scale : 1) * scales.cwiseAbs2()),
          program.make_diagonal_matrix(margin * norms[0] * scales.cwiseAbs2().cwiseInverse())};
}

}  // namespace jaunt
