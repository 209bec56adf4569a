#pragma once

#include <optional>
#include <span>
#include <vector>

namespace jaunt {

/// X = 1 / (1 + exp(beta (L - mu))) for a matrix L whose spectrum lies in [0, 2].
struct FermiDiracFunction {
  /// The Chebyshev variable is (L - 1) / kRadius. The excess over 1 is a margin for rounding errors.
  static constexpr double kRadius = 1 + 1e-6;

  double beta = 0, mu = 0;
  double idempotency_error = 1;  ///< Tr X (1 - X) / Tr X, which is 0 for a projector.

  double compute_occupation(double x) const;

  /// Returns the Chebyshev series of X^(1/2), with the accuracy required for Tr X = `trace` and `row_count`
  /// rows, or nullopt if its degree exceeds `max_degree`.
  std::optional<std::vector<double>> compute_sqrt_series(std::size_t max_degree, double trace,
                                                         double row_count) const;
};

/// Estimates Tr f(L) for any smooth f from the Chebyshev moments Tr T_k.
class SpectralDensity {
 public:
  explicit SpectralDensity(std::span<const double> moments);

  /// Returns the Fermi-Dirac function at `beta` whose mu gives Tr X = `trace`, by bisection.
  FermiDiracFunction solve_chemical_potential(double beta, double trace) const;

 private:
  std::vector<double> nodes_, weights_;
};

}  // namespace jaunt
