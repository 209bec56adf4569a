#pragma once

#include <memory>

#include "core/random.hpp"
#include "parallel/communicator.hpp"
#include "sdp/general/primal_dual_method.hpp"

namespace jaunt {

/// Burer and Monteiro's augmented Lagrangian method on Y = V V', with the rows of V distributed over the
/// ranks. It finishes, without a result that is worth reporting, once its work exceeds `max_work`, in the
/// unit of InteriorPointCost.
/// `max_work` applies only while kMinIterationsAfterSwitch iterations remain. A defect is reported once the
/// norm of every primal or of every dual feasible point must exceed `max_solution_norm`.
std::unique_ptr<PrimalDualMethod> make_low_rank_method(const ScaledProgram& program,
                                                       const MethodLimits& limits, double max_work,
                                                       double max_solution_norm, const RandomKey& key,
                                                       const Communicator& communicator);

}  // namespace jaunt
