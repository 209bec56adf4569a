#pragma once

#include <memory>

#include "sdp/general/primal_dual_method.hpp"

namespace jaunt {

struct InteriorPointCost {
  double iteration_work;  ///< In floating-point operations of a dense product.
  double byte_count;
};

InteriorPointCost estimate_interior_point_cost(const SemidefiniteProgram& program);

/// A dense primal-dual path-following method, replicated on every rank. It uses the HKM direction (Helmberg,
/// Rendl, Vanderbei and Wolkowicz; Kojima, Shindoh and Hara; Monteiro) with Mehrotra's predictor and
/// corrector, from an infeasible start.
std::unique_ptr<PrimalDualMethod> make_interior_point_method(const ScaledProgram& program,
                                                             const MethodLimits& limits);

}  // namespace jaunt
