#pragma once

#include "core/random.hpp"
#include "optimize/laplace_approximation.hpp"

namespace jaunt {

struct OptimumFitStart {
  LaplaceStart laplace;
  Eigen::VectorXd neighbor_offset{};  ///< Leads to the nearest higher optimum. Empty if there is none.
  bool has_low_mass = false;          ///< The optimum appears to have far less mass than that neighbor.

  void serialize(Archive& archive) {
    archive("laplace", laplace);
    archive("neighbor_offset", neighbor_offset);
    archive("has_low_mass", has_low_mass);
  }
};

struct OptimumFit {
  std::optional<LaplaceApproximation> approximation;
  /// No valley separates the optimum from its neighbor, and it has low mass or has no regular maximum.
  bool is_shoulder = false;
};

/// Tests whether an optimum is separate from its neighbor, and fits its Laplace approximation.
Task fit_optimum(OptimumFitStart start, OptimumFit& result);

struct GaussianFitCheck {
  bool fits_bulk = false;  ///< The Gaussian predicts the density at its own draws.
  /// The density at wider draws implies mass that the Gaussian lacks, as a slab around a spike has.
  bool has_wider_mass = false;
};

/// Compares `approximation` with the density, in one request.
Task check_gaussian_fit(LaplaceApproximation approximation, RandomKey key, GaussianFitCheck& result);

}  // namespace jaunt
