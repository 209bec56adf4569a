#include "model/transforms/normal_tail_approximation.hpp"

#include <cmath>
#include <numbers>

namespace jaunt {
namespace {

using Real = long double;
constexpr int kCoefficientCount = NormalTailApproximation::kCoefficientCount;

Real compute_upper_tail(Real t) { return std::erfc(t / std::numbers::sqrt2_v<Real>) / 2; }

Real compute_tail_factor(Real u) {
  const Real s = (NormalTailApproximation::kOffset - u) / NormalTailApproximation::kFactor,
             t = 1 / s - NormalTailApproximation::kPole;
  return compute_upper_tail(t) * std::exp(t * t / 2) / s;
}

Real compute_central_root(Real u) {
  return std::pow(compute_upper_tail((u + 1) * NormalTailApproximation::kCentralLimit / 2), 1.0L / 16);
}

/// Interpolates `function` at the Chebyshev nodes, using divided differences.
NormalTailApproximation::Polynomial interpolate_polynomial(Real (*function)(Real)) {
  std::array<Real, kCoefficientCount> u{}, c{};
  for (int k = 0; k < kCoefficientCount; ++k) {
    u[k] = std::cos(std::numbers::pi_v<Real> * (k + 0.5L) / kCoefficientCount);
    c[k] = function(u[k]);
  }
  for (int order = 1; order < kCoefficientCount; ++order) {
    for (int k = kCoefficientCount - 1; k >= order; --k) c[k] = (c[k] - c[k - 1]) / (u[k] - u[k - order]);
  }
  for (int node = kCoefficientCount - 2; node >= 0;
       --node) {  // Convert from the Newton basis to the monomial basis.
    for (int k = node; k < kCoefficientCount - 1; ++k) c[k] -= u[node] * c[k + 1];
  }
  std::array<double, kCoefficientCount> rounded{};
  for (int k = 0; k < kCoefficientCount; ++k) rounded[k] = static_cast<double>(c[k]);
  return rounded;
}

}  // namespace

const NormalTailApproximation& NormalTailApproximation::get_instance() {
  static const NormalTailApproximation kInstance{interpolate_polynomial(compute_tail_factor),
                                                 interpolate_polynomial(compute_central_root)};
  return kInstance;
}

}  // namespace jaunt
