#pragma once

#include <array>

namespace jaunt {

/// The standard normal upper tail probability, for t in [0, kMaxArgument], is exp(-t^2 / 2) s P(u) to 14
/// digits, where s = 1 / (t + kPole), u = kOffset - kFactor s is in [-1, 1], and P is a polynomial. For t <
/// kCentralLimit it is also N(2 t / kCentralLimit - 1)^16 for a polynomial N, which needs no division or
/// exponential.
struct NormalTailApproximation {
  static constexpr double kPole = 5, kMaxArgument = 40, kCentralLimit = 4;
  static constexpr double kFactor = 2 / (1 / kPole - 1 / (kMaxArgument + kPole)),
                          kOffset = kFactor / kPole - 1;
  static constexpr int kCoefficientCount = 20;

  using Polynomial = std::array<double, kCoefficientCount>;  ///< Coefficients by increasing degree.

  static const NormalTailApproximation& get_instance();

  Polynomial tail_polynomial, central_polynomial;  ///< P and N.
};

}  // namespace jaunt
