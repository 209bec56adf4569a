#pragma once

#include <functional>
#include <optional>

#include "proposal/mixture/mode_proposal_fit.hpp"
#include "stats/resampling.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {

/// Importance weights for a subset of the points of an ImportanceSampleBuffer.
struct ImportanceWeights {
  std::vector<std::size_t> columns;
  std::vector<double> weights;      ///< Summing to 1.
  std::vector<double> log_volumes;  ///< log(weight / normalised density)
  double ess = 0;                   ///< Effective sample size.
  double log_mass = 0;              ///< Of the unnormalised density.
  double power = 1;  ///< Exponent of the weights. Below 1, they target a geometric interpolation between the
                     ///< proposal and the density.

  /// Returns at most `sample_count` distinct columns, with weights, that represent the whole sample.
  WeightedSubsample draw_weighted_subsample(std::size_t sample_count, RandomStream random) const;
  /// Returns `sample_count` equally weighted columns, drawn with replacement.
  std::vector<std::size_t> resample_columns(std::size_t sample_count, RandomStream random) const;
};

/// The most recent batches of warm-up proposals. Each point stores the density of the proposal from which it
/// was drawn, so it is an importance sample at any temperature.
class ImportanceSampleBuffer {
 public:
  /// `batch` holds the retained points of `draw_count` draws. Removes the oldest batches, to keep at most
  /// `max_batch_count`.
  void add_batch(const ReplicatedPoints& batch, std::size_t draw_count, std::size_t max_batch_count = 100);

  ReplicatedPoints& get_points() { return points_; }
  const ReplicatedPoints& get_points() const { return points_; }

  /// Weights for prior x likelihood^beta, in mode `mode_index` or in all modes. Each batch is weighted by its
  /// ESS.
  ImportanceWeights compute_weights(double beta, std::optional<int> mode_index = {}) const;
  /// Weights for the posterior in mode `mode_index`. Each batch is weighted by its point count, so that one
  /// extreme weight does not suppress its batch.
  ImportanceWeights compute_count_balanced_weights(int mode_index) const;
  /// Returns a fast approximation of compute_weights(beta).ess.
  double estimate_ess(double beta) const;
  /// Weights of the latest batch only, raised to `power`.
  ImportanceWeights compute_latest_batch_weights(double beta, std::optional<int> mode_index = {},
                                                 double power = 1) const;
  /// Returns compute_weights() if its ESS is at least `min_ess`. Otherwise returns the weights of the latest
  /// batch, raised to the power that gives that ESS: a mirror descent step, which makes progress from any
  /// proposal.
  ImportanceWeights compute_fitting_weights(double beta, double min_ess,
                                            std::optional<int> mode_index = {}) const;

  TrainingSet make_training_set(const ImportanceWeights& importance_weights) const;

  void serialize(Archive& archive);

 private:
  ImportanceWeights compute_batch_weights(std::size_t batch_index, double beta, std::optional<int> mode_index,
                                          double power) const;

  ReplicatedPoints points_;
  std::vector<std::size_t> batch_ends_, draw_counts_;
};

/// Returns the ESS that a Gaussian fit requires in `dimension` dimensions.
double compute_min_fit_ess(int dimension);
/// Returns the ESS at which a covariance can be estimated without a previous fit.
inline double compute_min_covariance_ess(int dimension) { return 2.0 * dimension + 8; }

/// Returns the largest t in (0, max_step] for which predicate(t) is true, to within 6%. `predicate` must be
/// true near 0. The bisection is in log t, since log likelihoods can span hundreds of orders of magnitude.
double find_largest_step(double max_step, const std::function<bool(double)>& predicate);

}  // namespace jaunt
