// Small targets that can be sampled exactly, and the invariance test that every move must pass.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "sampler/moves/move.hpp"
#include "sampler/sampler.hpp"

namespace jaunt::testing {

/// Each comparison allows 4.5 reported standard errors: a false-alarm rate of 7e-6.
inline constexpr double kMaxZScore = 4.5;

using LogLikelihood = std::function<double(const double*)>;

Model make_model(const std::vector<Parameter>& parameters, LogLikelihood log_likelihood,
                 const Points& start = {});

/// Returns one vector parameter x with `size` elements, each uniform on (-half_width, half_width).
std::vector<Parameter> make_uniform_parameters(int size, double half_width);

/// A mixture of two Gaussians in two dimensions: weight 0.9 and sd 1 at (-separation / 2, 0), and weight 0.1
/// and sd 0.5 at (separation / 2, 0). The model has a gradient.
struct TwoGaussianMixture {
  double separation;

  Model make_model() const;
  std::vector<double> draw_sample(RandomStream& random) const;
  /// Returns a proposal with deliberately incorrect scales and equal weights, in the identity
  /// parameterization.
  MixtureProposal make_mismatched_proposal() const;
};

/// Sets walker i to the model-space point get_position(i), and evaluates its target and proposal densities.
void initialize_walkers(Ensemble& ensemble, const Target& target, const MixtureProposal& mixture,
                        const std::function<std::vector<double>(std::size_t)>& get_position);

/// Initializes `replicate_count` ensembles with exact draws, runs `sweep_count` sweeps on each, and returns
/// the largest change in the mean of five statistics, in standard errors. For an exact move it exceeds
/// kMaxInvarianceZScore with probability 1e-5.
double compute_invariance_z_score(Move& move, const Target& target, const MixtureProposal& mixture,
                                  const std::function<std::vector<double>(RandomStream&)>& draw_sample,
                                  std::size_t walker_count, int replicate_count, int sweep_count = 3);
inline constexpr double kMaxInvarianceZScore = 4.8;

/// Runs the sampler to completion and returns its result.
Result run_to_completion(const Model& model, const Settings& settings,
                         const Communicator& communicator = Communicator::get_self());

/// Formats the numeric results in `summary` at full precision, for exact comparison.
std::string format_summary_exactly(const Summary& summary);

/// Returns format_summary_exactly() of a run that is serialized and resumed in a new Sampler every
/// `checkpoint_interval` steps.
std::string format_summary_after_resuming(const Model& model, const Settings& settings,
                                          const Communicator& communicator, int checkpoint_interval);

}  // namespace jaunt::testing
