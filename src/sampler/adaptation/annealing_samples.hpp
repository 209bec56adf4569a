#pragma once

#include <vector>

#include "target/replicated_points.hpp"

namespace jaunt {

/// The points that Annealing retains for the later phases of warm-up.
struct AnnealingSamples {
  ReplicatedPoints prior_draws;      ///< The draws from the prior that are in the support.
  ReplicatedPoints tempered_points;  ///< A subsample from each temperature.
  std::vector<double> betas;         ///< One for each of tempered_points.
  /// Draws that the mode search has not examined yet, of which only x and the likelihood are valid.
  ReplicatedPoints unscreened_points;

  void serialize(Archive& archive) {
    archive("survey", prior_draws);
    archive("trail", tempered_points);
    archive("trail_betas", betas);
    archive("seen", unscreened_points);
  }
};

}  // namespace jaunt
