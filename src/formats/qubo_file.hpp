#pragma once

#include <filesystem>

#include "formats/edge_list.hpp"

namespace jaunt {

enum class QuboFormat { automatic, matrix_market, coordinates, matrix };

/// Reads the entries of a QUBO's matrix, with the variables as vertices. Throws InputError with the file
/// name, the line number and the cause.
EdgeList read_qubo(const std::filesystem::path& path, QuboFormat format = QuboFormat::automatic);

}  // namespace jaunt
