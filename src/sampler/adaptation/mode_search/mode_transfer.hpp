// The mode search and the other stages describe modes in different coordinates. This converts between them.
#pragma once

#include "sampler/adaptation/adaptation_state.hpp"
#include "sampler/adaptation/mode_search/optimum_catalog.hpp"

namespace jaunt {

/// Returns, for each of the evaluated `points`, the index in mode_set.modes of a mode whose bulk contains it.
std::vector<std::optional<std::size_t>> find_containing_modes(const ParameterSpace& space,
                                                              const ModeSet& mode_set,
                                                              ReplicatedPoints points);

/// Gives `catalog` the modes of `mode_set` and their masses. Optima that lie in one mode are merged, and a
/// mode without any gets one. Returns the index in `catalog` of each mode, or kNoOptimum.
std::vector<int> import_fitted_modes(const SearchSpace& space, const ModeSet& mode_set,
                                     OptimumCatalog& catalog);

/// Adds the modes of `catalog` that `state` lacks, with their Laplace approximations, and removes the fits
/// that they supersede. `optimum_indices` is the result of import_fitted_modes(). Returns whether there were
/// any.
bool export_new_modes(const SearchSpace& space, std::span<const int> optimum_indices, OptimumCatalog& catalog,
                      AdaptationState& state);

}  // namespace jaunt
