// Estimates the numerical noise of a function, such as the error of an adaptive ODE solver, from high-order
// differences along a line (Moré and Wild 2011).
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

namespace jaunt {

inline constexpr int kNoisePointCount = 8;

/// The positions of the points on the line, in units of their mean spacing. With an even spacing, an error
/// that oscillates rapidly could appear smooth.
inline constexpr std::array<double, kNoisePointCount> kNoisePositions{0,       0.83171, 2.11937, 2.94513,
                                                                      4.27089, 5.06347, 6.19723, 7};

/// Returns the standard deviation of the noise in the `values` at kNoisePositions, or 0 if one is not finite.
inline double estimate_noise(const double* values) {
  // Fifth divided differences remove the smooth part.
  constexpr std::size_t kWindowSize = 6, kWindowCount = kNoisePointCount - kWindowSize + 1;
  double variance = 0;
  for (std::size_t first = 0; first < kWindowCount; ++first) {
    double difference = 0, squared_weight_sum = 0;
    for (std::size_t i = first; i < first + kWindowSize; ++i) {
      double weight = 1;
      for (std::size_t j = first; j < first + kWindowSize; ++j)
        weight /= i == j ? 1 : kNoisePositions[i] - kNoisePositions[j];
      difference += weight * (values[i] - values[first]);
      squared_weight_sum += weight * weight;
    }
    variance += difference * difference / squared_weight_sum / kWindowCount;
  }
  return std::isfinite(variance) ? std::sqrt(variance) : 0;
}

}  // namespace jaunt
