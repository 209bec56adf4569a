// The contributions of tempering to the run summary, outside Summary::ladder.
#pragma once

#include "sampler/tempering/mode_mixing_diagnostic.hpp"
#include "sampler/tempering/temperature_ladder.hpp"

namespace jaunt {

/// Uses the evidence in `ladder_summary` if `summary` has none, and adds a note if the two disagree.
void merge_stepping_stone_evidence(Summary& summary, const LadderSummary& ladder_summary);

/// Replaces summary.best_point with the best center of `modes`, if its posterior density is higher.
void update_best_point(Summary& summary, const ParameterSpace& space, const LaplaceMixture& modes);

/// Adds a note if the sampler added the ladder automatically, and one if any mode is irregular.
void add_ladder_notes(Summary& summary, const TemperatureLadder& ladder, const AdaptationResult& adaptation);

/// If the walkers have not mixed between the modes, adds a problem and raises the errors of the mode weights.
void check_mode_mixing(Summary& summary, const TemperatureLadder& ladder,
                       const ModeMixingDiagnostic& mixing_diagnostic);

/// Adds a problem if more than 0.1% of the simulated tempering excursions reached the step limit.
void check_aborted_excursions(Summary& summary, const LadderCounters& counters);

}  // namespace jaunt
