#include "sdp/embedding/fermi_dirac.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sdp/linalg/chebyshev.hpp"

namespace jaunt {

double FermiDiracFunction::compute_occupation(double x) const {
  return 1 / (1 + std::exp(std::min(beta * (1 + kRadius * x - mu), 600.0)));
}

std::optional<std::vector<double>> FermiDiracFunction::compute_sqrt_series(std::size_t max_degree,
                                                                           double trace,
                                                                           double row_count) const {
  auto series =
      compute_chebyshev_series([&](double x) { return std::sqrt(compute_occupation(x)); }, 2 * max_degree + 2,
                               0.1 * std::sqrt(std::min(trace / row_count, 0.01)));
  return series.size() <= max_degree + 1 ? std::optional(series) : std::nullopt;
}

// The quadrature weights integrate the interpolant of f at the Chebyshev nodes against the spectral density.
SpectralDensity::SpectralDensity(std::span<const double> moments)
    : nodes_(compute_chebyshev_nodes(moments.size())) {
  for (const double x : nodes_) {
    double term = 1, previous_term = x, sum = 0;
    for (const double moment : moments) {
      sum += moment * term;
      previous_term = std::exchange(term, 2 * x * term - previous_term);
    }
    weights_.push_back((2 * sum - moments[0]) / static_cast<double>(moments.size()));
  }
}

FermiDiracFunction SpectralDensity::solve_chemical_potential(double beta, double trace) const {
  FermiDiracFunction fermi{.beta = beta};
  double min_mu = -30 / beta, max_mu = 2 + 30 / beta;
  while (beta * (max_mu - min_mu) > 1e-4) {
    fermi.mu = (min_mu + max_mu) / 2;
    double sum = 0, sum_of_squares = 0;
    for (std::size_t j = 0; j < nodes_.size(); ++j) {
      const double value = fermi.compute_occupation(nodes_[j]);
      sum += weights_[j] * value;
      sum_of_squares += weights_[j] * value * value;
    }
    (sum < trace ? min_mu : max_mu) = fermi.mu;
    fermi.idempotency_error = std::clamp(1 - sum_of_squares / sum, 0.0, 1.0);
  }
  return fermi;
}

}  // namespace jaunt
