// Validates the tempering settings, and decides whether a run uses a temperature ladder.
#pragma once

#include "sampler/moves/move.hpp"

namespace jaunt {

struct AdaptationResult;

/// Validates the `[tempering]` table, if present. Throws InputError.
void validate_tempering_settings(const ParameterSpace& space, const Settings& settings);

/// Returns true if `settings` requests a ladder, or if `adaptation` predicts that teleports will rarely be
/// accepted between modes.
bool needs_ladder(const Settings& settings, const AdaptationResult& adaptation);

/// Creates the ladder as a move of the walkers at beta = 1. The arguments must outlive it. Does not evaluate
/// the model.
std::unique_ptr<Move> make_ladder_move(const Settings& settings, const Target& target,
                                       const AdaptationResult& adaptation, std::size_t walker_count);

}  // namespace jaunt
