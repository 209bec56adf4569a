#pragma once

#include <span>

#include "core/matrix_view.hpp"
#include "jaunt/summary.hpp"

namespace jaunt {

/// Adds a note to `summary` for each quantity whose tails are so heavy that its moments may not exist. `rows`
/// has draws of each parameter and derived quantity, and `columns` selects those of one mode, since a distant
/// mode would resemble a tail.
void add_heavy_tail_notes(MatrixView<const double> rows, std::span<const std::size_t> columns,
                          Summary& summary);

}  // namespace jaunt
