// The file of `jaunt sdp --solution`: JSON, with the multipliers and the rows of the factor.
#pragma once

#include <istream>

#include "report/export_file.hpp"
#include "sdp/general/semidefinite_program.hpp"

namespace jaunt {

void write_solution_json(const ProgramSolution& solution, bool is_converged, const ChunkWriter& write_chunk);

bool is_solution_file(std::istream& file);

}  // namespace jaunt
