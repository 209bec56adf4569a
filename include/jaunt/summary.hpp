#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace jaunt {

/// Posterior statistics of one parameter or derived quantity. Each `*_error` field is a standard error.
struct Estimate {
  std::string name;
  double mean = 0, sd = 0, mean_error = 0, ess = 0;
  double q05 = 0, q50 = 0, q95 = 0;
  double q05_error = 0, q50_error = 0, q95_error = 0;
  std::optional<double> period{};  ///< Set for a periodic parameter, whose values are unwrapped about `mean`.
};

/// One separated mode of the posterior.
struct Mode {
  double weight = 0, weight_error = 0;
  std::vector<double> mean;  ///< In the order of Summary::parameters.
};

struct LadderSummary {
  std::string name;
  std::string scheme;
  std::vector<double> betas;       ///< The inverse temperature of each level.
  std::vector<double> swap_rates;  ///< Acceptance rates of swaps between adjacent levels.
  /// For the parallel scheme, the fraction of each temperature level's walkers that ended in the highest-mass
  /// mode. The prior's level has no modes and therefore no entry.
  std::vector<double> heaviest_shares;
  std::int64_t round_trips = 0;
  std::optional<double> round_trip_steps;  ///< Steps per walker per round trip, over all levels.
  std::optional<double> leap_rate;
  std::optional<double> log_evidence, log_evidence_error;  ///< Stepping-stone estimate.
};

/// The effort of the mode search.
struct SearchSummary {
  std::int64_t restart_count = 0, evaluation_count = 0;
  /// The smallest basin, as a fraction of the prior mass, that the search would have found with 95%
  /// probability. Empty if a prior is flat, or if no restart began at a draw from the prior.
  std::optional<double> resolution{};
};

/// The summary of a run. It is independent of the rank count, thread count, resumes and wall-clock time.
struct Summary {
  bool converged = false;
  std::vector<std::string> problems;  ///< The failed convergence checks, each with a suggested fix.
  std::vector<std::string> notes;  ///< Informational messages about the sampler's decisions and diagnostics.
  std::int64_t walkers = 0, sweeps = 0;
  std::int64_t evaluations = 0, warm_up_evaluations = 0;
  std::int64_t rejected_errors = 0;  ///< Failed evaluations that were treated as zero likelihood.
  std::int64_t hunts = 0;
  std::string move, kernel;
  std::string estimator;  ///< "importance" (the weighted proposals) or "chain" (the walkers).
  double acceptance = 0;
  std::optional<LadderSummary> ladder;
  double min_ess = 0, draws_ess = 0;
  std::optional<double> log_evidence, log_evidence_error;
  std::optional<double> log_normalizer,
      log_normalizer_error;  ///< Replaces the evidence if a prior is flat.
  double impossible_prior_share = 0;
  std::vector<Estimate> parameters;  ///< Every element of x that is not fixed.
  std::vector<Estimate> derived;
  int first_index = 0;      ///< Of the elements of a vector, in their names: 1 for a Stan model.
  std::vector<Mode> modes;  ///< Sorted by decreasing weight.
  /// The evaluated point of maximum posterior density, ordered as `parameters`. Empty if no point had a
  /// nonzero density, and `best_log_posterior` is then NaN.
  std::vector<double> best_point;
  double best_log_posterior = std::numeric_limits<double>::quiet_NaN();
  std::optional<SearchSummary> search;  ///< Empty without warm-up.
  /// The maximum over the parameters. This and the next are set by the gradient sampler only.
  std::optional<double> nested_r_hat;
  /// The recorded trajectories that were unstable even at the smallest step size.
  std::optional<std::int64_t> divergence_count;
};

}  // namespace jaunt
