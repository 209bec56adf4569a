#pragma once

#include <array>
#include <vector>

#include "sdp/general/interior_point/block_program.hpp"

namespace jaunt {

/// The free variables that a program writes as a difference of two linear variables. Their two dual slacks
/// sum to the dual residual, so as it vanishes both variables diverge, and the Schur complement loses its
/// precision.
class FreeVariables {
 public:
  explicit FreeVariables(const BlockProgram& program);

  /// Decreases the common part of each pair, which changes no constraint, and sets their slacks to the
  /// central values for the barrier parameter `barrier`. The dual residual of a pair then falls with that
  /// parameter.
  void recenter_pairs(BlockMatrix& x, BlockMatrix& z, double barrier) const;

 private:
  std::vector<std::array<Eigen::Index, 2>> pairs_;  // Indices into a BlockMatrix.
};

}  // namespace jaunt
