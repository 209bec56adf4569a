#include "proposal/mixture/mode_proposal_fit.hpp"

#include <cmath>

#include "core/label_partition.hpp"
#include "core/numbers.hpp"
#include "parallel/distributed_map.hpp"
#include "parallel/subtasks.hpp"
#include "stats/effective_sample_size.hpp"
#include "stats/resampling.hpp"

namespace jaunt {
namespace {

// With a network, the Gaussian components serve mainly to detect whether a mode should be split.
constexpr int kMaxComponentCount = 16, kMaxComponentCountWithNetwork = 4;
// A divergence of D reduces the effective sample size by a factor of about exp(2 D).
constexpr double kTrainingDivergenceThreshold = 0.07, kRetrainingDivergenceThreshold = 0.15;
// Below this mass fraction, a mode's divergence thresholds increase.
constexpr double kLowMassFraction = 0.03;
// Even the best network has this residual divergence per dimension, which a new candidate would not remove.
constexpr double kResidualDivergencePerDimension = 0.01;
// Enough steps for the divergences of the initialization variants to differ by more than their noise.
constexpr int kVariantStepCount = 100;
// The steps per fit. Degenerate weights support only a coarse fit, and need more rounds instead.
constexpr int kStepCount = 300, kDegenerateStepCount = 150;
// From this dimension a fit takes half as many steps again, since the learning rates are lower.
constexpr int kSlowLearningDimension = 30;
// A new candidate trains this many times longer, since it competes with a network of several rounds.
constexpr int kNewCandidateStepMultiplier = 2;
// The multiply-adds to initialize and train one variant, per squared dimension.
constexpr double kVariantOperationCount = 5e5;
// The network models the fine structure, so the Gaussian components use a subsample: a fixed part, and a few
// points for each element of a covariance matrix.
constexpr std::size_t kBaseSubsampleSize = 2500, kSubsampleSizePerElement = 3;
// With a lower ESS, the held-out points cannot tell whether a network is better.
constexpr double kMinNetworkEss = 60, kMinNetworkEssPerDimension = 6;
// A point beyond this many standard deviations has no weight, and would overflow the network's gradient.
constexpr double kMaxTrainingCoordinate = 1e4;
// A network's whitening is stale after a larger change of log volume (a factor of 1.8 in every scale) or a
// larger separation, since its weights would take longer to follow than to learn anew.
constexpr double kMaxLogScaleChange = 0.6, kMaxWhiteningSeparation = 3;
// A point's additional weight is linear in its squared radius, in chi-square standard deviations beyond the
// typical set. The limit keeps one outlier from deciding the fit.
constexpr double kTailWeightAtTypicalRadius = 0.5, kTailWeightSlope = 0.8, kMaxTailWeight = 20;

// Returns the held-out or the training split, with weights and volumes rescaled to represent the full set.
TrainingSet select_split(const TrainingSet& training_set, bool is_held_out_split) {
  std::vector<std::size_t> columns;
  double total_weight = 0;
  for (std::size_t i = 0; i < training_set.weights.size(); ++i) {
    if ((training_set.is_held_out[i] != 0) != is_held_out_split) continue;
    columns.push_back(i);
    total_weight += training_set.weights[i];
  }
  TrainingSet split{.z{},
                    .weights{},
                    .log_volumes{},
                    .is_held_out{},
                    .has_degenerate_weights = training_set.has_degenerate_weights};
  const double log_split_fraction =
      std::log(static_cast<double>(columns.size()) / static_cast<double>(training_set.weights.size()));
  gather_columns(training_set.z.get_view(), columns, split.z);
  for (const std::size_t i : columns) {
    split.weights.push_back(training_set.weights[i] / std::max(total_weight, 1e-300));
    split.log_volumes.push_back(training_set.log_volumes[i] - log_split_fraction);
  }
  return split;
}

// Estimates the Kullback-Leibler divergence from the mode to `proposal`. A point's weight divided by its
// volume is the mode's density there. With degenerate weights that estimate is dominated by noise, so this
// returns twice the Renyi divergence of order 1/2 instead.
double estimate_divergence(const ModeProposal& proposal, const TrainingSet& points) {
  std::vector<float> log_densities(pad_to_lanes(points.z.get_column_count()));
  proposal.compute_log_density(points.z, log_densities.data());
  double kl_divergence = 0, bhattacharyya_coefficient = 0, proposal_mass = 0;
  for (std::size_t i = 0; i < points.weights.size(); ++i) {
    const double weight = points.weights[i], log_mass = log_densities[i] + points.log_volumes[i];
    if (points.has_degenerate_weights) {
      const double sqrt_mass = std::exp(log_mass / 2);
      bhattacharyya_coefficient += std::sqrt(weight) * sqrt_mass;
      proposal_mass += square(sqrt_mass);
    } else if (weight > 0) {
      kl_divergence += weight * (std::log(weight) - log_mass);
    }
  }
  // The true mass of `proposal` is 1, but one point of low sampling density can make the estimate much
  // larger.
  return points.has_degenerate_weights
             ? -4 * std::log(bhattacharyya_coefficient / std::sqrt(std::max(proposal_mass, 1.0)))
             : kl_divergence;
}

WeightedPoints whiten_training_set(const Gaussian& gaussian, const TrainingSet& training_set) {
  PaddedMatrix<double> u(gaussian.get_dimension(), training_set.z.get_column_count());
  gaussian.whiten(training_set.z, u);
  WeightedPoints points{PaddedMatrix<float>(u.get_row_count(), u.get_column_count()),
                        {training_set.weights.begin(), training_set.weights.end()},
                        {},
                        training_set.has_degenerate_weights};
  for (int r = 0; r < u.get_row_count(); ++r) {
    std::transform(u[r], u[r] + u.get_column_count(), points.points[r], [](double v) {
      return static_cast<float>(std::clamp(v, -kMaxTrainingCoordinate, kMaxTrainingCoordinate));
    });
  }
  for (const double log_volume : training_set.log_volumes)
    points.log_volumes.push_back(static_cast<float>(log_volume - gaussian.get_log_det_cholesky()));
  return points;
}

// Returns true if the mode has changed so much that the network's `stored` Gaussian no longer whitens it.
bool is_whitening_stale(const Gaussian& stored, const Gaussian& current) {
  return std::abs(current.get_log_det_cholesky() - stored.get_log_det_cholesky()) >
             1 + kMaxLogScaleChange * current.get_dimension() ||
         compute_separation(stored, current, kMaxWhiteningSeparation) > kMaxWhiteningSeparation;
}

// The optimal proposal for estimating a mean has heavier tails than the mode, and tails that are too light
// cause rare, very large weights. Proposals are therefore fitted with the tail points upweighted.
TrainingSet upweight_tails(TrainingSet training_set, const Gaussian& gaussian) {
  const double chi_square_sd = std::sqrt(2.0 * gaussian.get_dimension()),
               squared_radius = compute_typical_set_squared_radius(gaussian.get_dimension());
  std::vector<float> squared_distances(pad_to_lanes(training_set.z.get_column_count()));
  gaussian.compute_squared_mahalanobis(training_set.z, squared_distances.data());
  double total_weight = 0;
  for (std::size_t i = 0; i < training_set.weights.size(); ++i) {
    total_weight += training_set.weights[i] *=
        1 + std::clamp(kTailWeightAtTypicalRadius +
                           kTailWeightSlope * (squared_distances[i] - squared_radius) / chi_square_sd,
                       0.0, kMaxTailWeight);
  }
  for (double& weight : training_set.weights) weight /= total_weight;
  return training_set;
}

// A proposal with a network, and its divergence on the held-out points.
struct ScoredProposal {
  ModeProposal proposal;
  double divergence = kInfinity;

  void serialize(Archive& archive) {
    archive("proposal", proposal);
    archive("divergence", divergence);
  }
};

// Trains networks for a proposal with fixed Gaussian components, and scores them on the held-out points.
class NetworkTrainer {
 public:
  NetworkTrainer(const ModeProposal& base_proposal, const TrainingSet& points, const RandomKey& key,
                 const Communicator* communicator)
      : base_proposal_(base_proposal),
        training_set_(select_split(points, false)),
        validation_set_(select_split(points, true)),
        key_(key),
        communicator_(communicator) {}

  double compute_validation_divergence(const ModeProposal& proposal) const {
    return estimate_divergence(proposal, validation_set_);
  }

  /// Returns the initialization variant with the lowest divergence after a short training.
  ScoredProposal select_initial_network() const {
    const WeightedPoints points = whiten_training_set(base_proposal_.gaussian, training_set_);
    const auto train_variant = [&](std::size_t v) {
      const RandomKey key = key_["variants"][v];
      AutoregressiveDensity network(points, static_cast<int>(v), key);
      network.train_weights(points, kVariantStepCount, key);
      return score_network({base_proposal_.gaussian, std::move(network)});
    };
    std::vector<ScoredProposal> variants(AutoregressiveDensity::kVariantCount);
    if (communicator_ != nullptr && communicator_->get_rank_count() > 1) {
      variants = map_distributed(*communicator_, variants.size(), train_variant);
    } else {
      run_subtasks(variants.size(),
                   kVariantOperationCount * static_cast<double>(variants.size()) *
                       square(points.points.get_row_count()),
                   [&](std::size_t v) { variants[v] = train_variant(v); });
    }
    return *std::ranges::min_element(variants, {}, &ScoredProposal::divergence);
  }

  ScoredProposal train_network(AutoregressiveComponent autoregressive, int step_multiplier) const {
    const int step_count = (training_set_.has_degenerate_weights ? kDegenerateStepCount : kStepCount) *
                           (base_proposal_.gaussian.get_dimension() < kSlowLearningDimension ? 2 : 3) / 2;
    autoregressive.network.train_weights(whiten_training_set(autoregressive.gaussian, training_set_),
                                         step_multiplier * step_count, key_["train"]);
    return score_network(std::move(autoregressive));
  }

  /// Returns the better of `current` and a newly trained network.
  ScoredProposal compare_with_new_network(ScoredProposal current) const {
    const ScoredProposal initial_candidate = select_initial_network();
    // With degenerate weights, a better coordinate order is already evident after the initial training.
    if (training_set_.has_degenerate_weights && !(initial_candidate.divergence < current.divergence))
      return current;
    ScoredProposal trained_candidate =
        train_network(*initial_candidate.proposal.autoregressive, kNewCandidateStepMultiplier);
    // Favor the new network: the points were drawn from the current one, so they cannot reveal a tail that it
    // underestimates.
    return std::move(trained_candidate.divergence < current.divergence + kRetrainingDivergenceThreshold / 2
                         ? trained_candidate
                         : current);
  }

 private:
  ScoredProposal score_network(AutoregressiveComponent autoregressive) const {
    ScoredProposal candidate{base_proposal_};
    candidate.proposal.autoregressive = std::move(autoregressive);
    candidate.divergence = compute_validation_divergence(candidate.proposal);
    return candidate;
  }

  ModeProposal base_proposal_;
  TrainingSet training_set_, validation_set_;
  RandomKey key_;
  const Communicator* communicator_;
};

}  // namespace

std::optional<ModeProposalFit> fit_mode_proposal(
    const ModeProposalFit* previous, const TrainingSet& points,
    const std::optional<NetworkTrainingRequest>& training_request, const RandomKey& key,
    const Communicator* communicator) {
  const int d = points.z.get_row_count();
  const auto gaussian = previous != nullptr
                            ? refit_gaussian(previous->proposal.gaussian, points.z, points.weights, true)
                            : fit_gaussian(points.z, points.weights);
  if (!gaussian) return std::nullopt;
  const TrainingSet training_set = training_request ? upweight_tails(points, *gaussian) : points;

  const WeightedSubsample subsample(
      training_set.weights, kBaseSubsampleSize + kSubsampleSizePerElement * d * d, RandomStream(key["thin"]));
  PaddedMatrix<double> subsample_points;
  gather_columns(training_set.z.get_view(), subsample.column_indices, subsample_points);
  const bool has_network = previous != nullptr && previous->proposal.autoregressive;
  ModeProposalFit fit{
      {*gaussian,
       fit_gaussian_mixture(
           *gaussian, previous != nullptr ? previous->proposal.components : std::vector<GaussianComponent>{},
           subsample_points, subsample.weights,
           has_network ? kMaxComponentCountWithNetwork : kMaxComponentCount, key["cells"])}};
  if (!training_request || d < 2 ||
      compute_kish_ess(points.weights) < kMinNetworkEss + kMinNetworkEssPerDimension * d)
    return fit;

  // The components were also fitted to the held-out points, which biases their divergence down by about
  // parameter count / effective sample size.
  const auto component_count = static_cast<double>(fit.proposal.components.size());
  const double overfitting_bias = (component_count > 1 ? component_count * (d + 1) * (d + 2) / 2 : 2.0 * d) /
                                  compute_kish_ess(subsample.weights);
  const double tolerance_factor =
      std::max(1.0, std::sqrt(kLowMassFraction / training_request->mass_fraction));
  if (!has_network && estimate_divergence(fit.proposal, points) + overfitting_bias / 2 <
                          tolerance_factor * kTrainingDivergenceThreshold)
    return fit;

  const NetworkTrainer trainer(fit.proposal, upweight_tails(training_request->points, *gaussian), key,
                               communicator);
  const bool should_resume_training = previous != nullptr && previous->candidate_network &&
                                      !is_whitening_stale(previous->candidate_network->gaussian, *gaussian);
  ScoredProposal best_candidate = trainer.train_network(
      should_resume_training ? *previous->candidate_network
                             : *trainer.select_initial_network().proposal.autoregressive,
      1);
  const double retraining_threshold =
      tolerance_factor * std::max(kRetrainingDivergenceThreshold, kResidualDivergencePerDimension * d);
  if (should_resume_training && training_request->should_train_new_candidate &&
      (training_request->points.has_degenerate_weights || best_candidate.divergence > retraining_threshold))
    best_candidate = trainer.compare_with_new_network(best_candidate);
  fit.candidate_network = best_candidate.proposal.autoregressive;
  if (best_candidate.divergence < trainer.compute_validation_divergence(fit.proposal) + overfitting_bias / 2)
    fit.proposal = std::move(best_candidate.proposal);
  return fit;
}

}  // namespace jaunt
