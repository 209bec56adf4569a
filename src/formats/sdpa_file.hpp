#pragma once

#include <filesystem>

#include "sdp/general/semidefinite_program.hpp"

namespace jaunt {

/// Reads a file in the sparse SDPA format. Throws InputError with the file name, the line number and the
/// cause.
SemidefiniteProgram read_sdpa(const std::filesystem::path& path);

}  // namespace jaunt
