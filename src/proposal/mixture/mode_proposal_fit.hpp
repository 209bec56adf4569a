#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "proposal/mixture/mixture_proposal.hpp"

namespace jaunt {

class Communicator;

/// The weighted points of one mode.
struct TrainingSet {
  PaddedMatrix<double> z;
  std::vector<double> weights;      ///< Normalized to sum to 1.
  std::vector<double> log_volumes;  ///< As in WeightedPoints: weight / volume is the mode's density.

  /// Validation points, excluded from network training in every round.
  std::vector<std::uint8_t> is_held_out;
  bool has_degenerate_weights = false;  ///< A few points hold most of the total weight.
};

/// A mode's proposal, and a partially trained network that may later outperform its Gaussian components.
struct ModeProposalFit {
  ModeProposal proposal;
  std::optional<AutoregressiveComponent> candidate_network{};

  void serialize(Archive& archive) {
    archive("shape", proposal);
    archive("trainee", candidate_network);
  }
};

/// The inputs for training a network if the Gaussian components fit poorly.
struct NetworkTrainingRequest {
  /// Their weights may be less tempered than those used for the Gaussian components.
  const TrainingSet& points;
  /// An upper bound on the mode's mass fraction. A low-mass mode tolerates a higher divergence.
  double mass_fraction = 1;
  /// Also train a new network, since a network's coordinate order is fixed at initialization.
  bool should_train_new_candidate = false;
};

/// Fits Gaussian components to `points`, starting from `previous` unless it is null. With `training_request`,
/// adds a network if that reduces the divergence on the held-out points. Returns nullopt if there are too few
/// points. Uses the idle threads, also inside parallel_for(). With `communicator` the call is collective: all
/// ranks pass the same arguments, and divide the candidate networks. The result depends on neither.
std::optional<ModeProposalFit> fit_mode_proposal(
    const ModeProposalFit* previous, const TrainingSet& points,
    const std::optional<NetworkTrainingRequest>& training_request, const RandomKey& key,
    const Communicator* communicator = nullptr);

}  // namespace jaunt
