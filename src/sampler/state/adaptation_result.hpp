#pragma once

#include <vector>

#include "proposal/mixture/mixture_proposal.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {

/// Approximate values from warm-up, subtracted from the running sums to avoid cancellation and overflow.
struct CenteringOffsets {
  std::vector<double> means;  ///< Of the varying elements of x, then of the log density.
  double log_evidence = 0;

  void serialize(Archive& archive) {
    archive("means", means);
    archive("log_evidence", log_evidence);
  }
};

/// The output of warm-up, which is constant during sampling.
struct AdaptationResult {
  Parameterization parameterization;
  MixtureProposal proposal;
  CenteringOffsets centering_offsets;
  ReplicatedPoints initial_points;  ///< Approximate posterior draws, with duplicates, from which the walkers
                                    ///< are initialized.
  double ess = 0;                   ///< Effective sample size of initial_points.
  double expected_acceptance_rate = 0;  ///< Of the teleport move.

  void serialize(Archive& archive) {
    archive("chart", parameterization);
    archive("islands", proposal);
    archive("guess", centering_offsets);
    archive("points", initial_points);
    archive("size", ess);
    archive("acceptance", expected_acceptance_rate);
  }
};

}  // namespace jaunt
