// Converts between the public types of solve_sdp and those of the solver.
#pragma once

#include <span>

#include "jaunt/sdp.hpp"
#include "services/sdp_run.hpp"

namespace jaunt {

/// Throws InputError if `constraints` and `right_hand_side` differ in size.
SemidefiniteProgram convert_to_program(std::size_t row_count, const SymmetricMatrix& objective,
                                       std::span<const SymmetricMatrix> constraints,
                                       std::span<const double> right_hand_side);
ProgramOptions convert_to_options(const SdpSettings& settings);
SdpSolution convert_to_solution(SdpRun<ProgramResult> run);

}  // namespace jaunt
