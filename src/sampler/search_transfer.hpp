// Passes the results of the ensemble sampler's mode search to the gradient sampler.
#pragma once

#include "sampler/adaptation/mode_search/mode_search.hpp"
#include "sampler/gradient/chain_starts.hpp"

namespace jaunt {

/// Returns points in each mode of `search` that may have significant mass, from the highest mass and for at
/// most ChainWarmUp::kMaxModeCount modes.
ChainStarts draw_chain_starts(const ModeSearch& search, bool are_exhaustive, const RandomKey& key);

SearchEffort get_search_effort(const ModeSearch& search);

}  // namespace jaunt
