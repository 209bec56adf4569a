#pragma once

#include <Eigen/Core>
#include <optional>

#include "sdp/general/svec_pattern.hpp"

namespace jaunt {

/// Returns the coefficients of a linear combination of F_0, F_1, ... whose minimum eigenvalue is at least
/// about 1, if the least-squares approximation of the identity gives one. Moving along it makes a dual point
/// feasible. It exists if the constraints fix the trace, or if the objective is the trace.
std::optional<Eigen::VectorXd> find_interior_direction(const SemidefiniteProgram& program,
                                                       const SvecPattern& pattern);

}  // namespace jaunt
