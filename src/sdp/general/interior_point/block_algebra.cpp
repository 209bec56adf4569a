#include "sdp/general/interior_point/block_algebra.hpp"

#include <algorithm>
#include <vector>

#include "sdp/linalg/cholesky.hpp"
#include "sdp/linalg/dense_kernels.hpp"

namespace jaunt {

BlockMatrix multiply_blocks(const BlockProgram& program, const BlockMatrix& a, const BlockMatrix& b) {
  BlockMatrix product = program.make_zero_matrix();
  for (const auto& block : program.get_blocks())
    add_dense_product(1, block.get_view(a), Transposition::none, block.get_view(b), block.get_view(product));
  return product;
}

BlockMatrix multiply_and_symmetrize(const BlockProgram& program, const BlockMatrix& a, const BlockMatrix& b) {
  BlockMatrix product = multiply_blocks(program, a, b);
  for (const auto& block : program.get_blocks()) {
    const MatrixView<double> view = block.get_view(product);
    for (int i = 0; i < block.get_size(); ++i) {
      for (int j = 0; j < i; ++j) view[i][j] = view[j][i] = (view[i][j] + view[j][i]) / 2;
    }
  }
  return product;
}

std::optional<BlockMatrix> invert_blocks(const BlockProgram& program, const BlockMatrix& a) {
  BlockMatrix factor = a,
              inverse_factor = program.make_diagonal_matrix(Eigen::VectorXd::Ones(program.get_row_count())),
              inverse = program.make_zero_matrix();
  for (const auto& block : program.get_blocks()) {
    if (!factorize_cholesky(block.get_view(factor))) return std::nullopt;
    const MatrixView<double> view = block.get_view(inverse_factor);
    solve_transposed_triangle(block.get_view(factor), view);
    add_dense_product(1, view, Transposition::transposed, view, block.get_view(inverse));
  }
  return inverse;
}

double find_definite_step(const BlockProgram& program, const BlockMatrix& x, const BlockMatrix& direction,
                          double max_step) {
  std::vector<double> trial;
  double step = max_step;
  for (const auto& block : program.get_blocks()) {
    const auto is_definite = [&](double trial_step) {
      trial.resize(block.rows.size() * block.rows.size());
      const auto offset = static_cast<Eigen::Index>(block.offset), size = std::ssize(trial);
      Eigen::VectorXd::Map(trial.data(), size) =
          x.segment(offset, size) + trial_step * direction.segment(offset, size);
      return factorize_cholesky(block.make_view(trial.data()));
    };
    double rejected_step = step;
    while (!is_definite(step)) {
      if (step < 1e-10) return 0;
      rejected_step = step;
      step /= 2;
    }
    while (rejected_step > 1.01 * step) {
      const double midpoint = (step + rejected_step) / 2;
      (is_definite(midpoint) ? step : rejected_step) = midpoint;
    }
  }
  return step;
}

ProgramSolution stack_cholesky_factors(const BlockProgram& program, BlockMatrix x) {
  ProgramSolution solution;
  for (const auto& block : program.get_blocks()) {
    solution.column_count = std::max(solution.column_count, block.rows.size());
  }
  solution.factor.resize(program.get_row_count() * solution.column_count);
  for (const auto& block : program.get_blocks()) {
    const MatrixView<double> u = block.get_view(x);
    factorize_cholesky(u);
    for (int i = 0; i < block.get_size(); ++i) {
      for (int j = 0; j <= i; ++j) solution.factor[block.rows[i] * solution.column_count + j] = u[j][i];
    }
  }
  return solution;
}

}  // namespace jaunt
