#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "results/run_record.hpp"
#include "sampler/state/result.hpp"

namespace jaunt {

/// The results of a run, held in the memory of one process.
struct GatheredResult {
  RunRecord record;
  /// Rows as in the matrices of Draws::segments; columns in the order of the result file.
  PaddedMatrix<double> draws;
  std::size_t draws_per_walker = 0;
  ModeHistory history;
};

/// Reads the result file at `path`. If it has more than `max_draw_count` draws, reads about that many:
/// complete walkers, in evenly spaced blocks across the ensemble. Throws InputError.
GatheredResult read_gathered_result(const std::filesystem::path& path,
                                    std::size_t max_draw_count = std::numeric_limits<std::size_t>::max());

/// Returns the names of the parameters, followed by those of the derived quantities.
std::vector<std::string> list_quantity_names(const Summary& summary);

}  // namespace jaunt
