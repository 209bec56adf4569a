#pragma once

#include "sampler/adaptation/mode_search/candidate_generator.hpp"

namespace jaunt {

/// The candidates of a set that are worth following. The indices refer to the set.
struct CandidateSelection {
  std::vector<Eigen::Index> start_indices;  ///< Denser than the confirmed modes explain.
  /// One for each known optimum that a candidate fell into, with that optimum's index.
  std::vector<std::pair<Eigen::Index, int>> hits;
  /// The fraction of the candidates whose values are as the confirmed modes predict, if the set has
  /// predictions.
  std::optional<double> predicted_fraction;
};

/// Ranks the evaluated `candidates`.
CandidateSelection select_candidates(const SearchSpace& space, const OptimumCatalog& catalog,
                                     const CandidateSet& candidates);

}  // namespace jaunt
