#pragma once

#include <cstdint>

#include "model/backends/builtin_model.hpp"

namespace jaunt {

// Densities under a uniform prior whose bounds contain all but a negligible fraction of their mass.
BuiltinModel make_gauss_target(int dimension);
BuiltinModel make_banana_target(int dimension);
BuiltinModel make_funnel_target(int dimension);
BuiltinModel make_mixture_target(int dimension);
BuiltinModel make_skew_target(int dimension);
BuiltinModel make_eggbox_target();

// Boltzmann densities of potentials, under flat priors.
BuiltinModel make_muller_brown_target();
BuiltinModel make_double_well_target(double beta);

/// The hyperparameters of a Gaussian process, given 40 simulated points in one or three dimensions.
BuiltinModel make_gaussian_process_target(int dimension, std::uint64_t data_seed);

}  // namespace jaunt
