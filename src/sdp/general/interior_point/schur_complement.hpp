#pragma once

#include <vector>

#include "sdp/general/interior_point/block_program.hpp"

namespace jaunt {

/// The cost of a scalar operation with indirect addressing, relative to one in a dense product.
inline constexpr double kSparseOperationCost = 16;

/// The factorization of the matrix M_kl = Tr(F_k X F_l Z^-1) of the Newton system, for k, l >= 1.
class SchurComplement {
 public:
  /// Factorizes M, with its diagonal multiplied by 1 + regularization. Returns false if that fails.
  bool factorize_matrix(const BlockProgram& program, const BlockMatrix& x, const BlockMatrix& z_inverse,
                        double regularization);
  Eigen::VectorXd solve_system(Eigen::VectorXd right_hand_side) const;

 private:
  std::vector<double> elements_;
  MatrixView<double> matrix_;
};

}  // namespace jaunt
