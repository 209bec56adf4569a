// Posteriors with gradients and known answers, for the tests of the gradient sampler.
#pragma once

#include <functional>
#include <vector>

#include "sampler/fixtures.hpp"
#include "sampler/gradient/chains.hpp"

namespace jaunt::testing {

/// Returns the log likelihood at `x`, and adds its gradient to the zero-initialized `gradient`.
using LogLikelihoodWithGradient = std::function<double(const double* x, double* gradient)>;

Model make_gradient_model(const std::vector<Parameter>& parameters, LogLikelihoodWithGradient function,
                          const Points& start = {});

/// A Gaussian with independent coordinates of one standard deviation. Only the first has a nonzero mean.
struct IsotropicComponent {
  double weight, first_mean, sd;
};

/// A model whose posterior is exactly the mixture of `components`, with log Z = 0. The prior of each of the
/// `dimension` elements of x is normal(0, prior_sd).
Model make_mixture_model(int dimension, double prior_sd, const std::vector<IsotropicComponent>& components);

/// Neal's funnel under flat priors: x[0] is normal(0, log_scale_sd), and the others normal(0, exp(x[0])).
Model make_funnel_model(int dimension, double log_scale_sd);

/// Returns evaluated chains at the sampler-space `points`, in mode 0.
Chains make_evaluated_chains(const Target& target, const Points& points);

}  // namespace jaunt::testing
