#pragma once

#include <utility>

#include "sdp/general/interior_point/block_program.hpp"

namespace jaunt {

/// Returns diagonal matrices X and Z that are likely to dominate the optimal ones, from which an infeasible
/// path-following method converges best. They are multiples of the identity in the units in which the rows of
/// the data are equilibrated. The HKM direction is invariant to those units, so the data need no rescaling.
std::pair<BlockMatrix, BlockMatrix> make_starting_matrices(const BlockProgram& program,
                                                           const Eigen::VectorXd& right_hand_sides);

}  // namespace jaunt
