// Operations on block-diagonal matrices with the structure of a BlockProgram.
#pragma once

#include <optional>

#include "sdp/general/interior_point/block_program.hpp"

namespace jaunt {

BlockMatrix multiply_blocks(const BlockProgram& program, const BlockMatrix& a, const BlockMatrix& b);

/// Returns (a b + b' a') / 2.
BlockMatrix multiply_and_symmetrize(const BlockProgram& program, const BlockMatrix& a, const BlockMatrix& b);

/// Returns nullopt if `a` is not numerically positive definite.
std::optional<BlockMatrix> invert_blocks(const BlockProgram& program, const BlockMatrix& a);

/// Returns a step <= max_step at which x + step * direction is positive definite, within 1% of the largest
/// such step. Returns 0 if there is no step above 1e-10.
double find_definite_step(const BlockProgram& program, const BlockMatrix& x, const BlockMatrix& direction,
                          double max_step);

/// Returns the Cholesky factors of the blocks of the definite matrix `x`, which share their columns.
ProgramSolution stack_cholesky_factors(const BlockProgram& program, BlockMatrix x);

}  // namespace jaunt
