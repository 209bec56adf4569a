#pragma once

#include <vector>

#include "core/numbers.hpp"
#include "proposal/mixture/mode_proposal_fit.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {

/// A mode with less than e^-14 of the total mass changes no mode weight or evidence at any attainable
/// precision.
inline constexpr double kNegligibleLogMassFraction = -14;

/// The fitted proposal and the estimated mass of one mode during adaptation.
struct ModeFit {
  ModeProposalFit fit;
  double log_mass = -kInfinity;
  double log_mass_margin = 0;  ///< The amount by which log_mass may be underestimated while the fit is poor.

  const Gaussian& get_gaussian() const { return fit.proposal.gaussian; }
  void serialize(Archive& archive) {
    archive("fit", fit);
    archive("log_mass", log_mass);
    archive("doubt", log_mass_margin);
  }
};

/// The known modes, and the parameterization in which their proposals are fitted.
struct ModeSet {
  Parameterization parameterization;
  std::vector<ModeFit> modes;

  int get_dimension() const { return static_cast<int>(parameterization.transforms.size()); }
  double compute_log_evidence() const;

  /// Splits and merges modes by the overlap of their components, and removes those of negligible mass.
  /// Returns whether a noticeable fraction of the total mass entered or left any mode.
  bool recluster_modes();

  void serialize(Archive& archive);
};

}  // namespace jaunt
