#pragma once

#include <array>
#include <optional>

#include "model/priors/expression.hpp"
#include "model/priors/prior.hpp"

namespace jaunt {

/// A prior whose arguments depend on other parameters, in location-scale form: x, or log x, is
/// location + scale u, and u has a standard distribution with up to two shape parameters.
struct ConditionalPrior {
  enum Argument { kLocation, kScale, kShape, kSecondShape, kArgumentCount };

  std::array<Expression, kArgumentCount> arguments;
  bool is_logarithmic = false;
  /// The distribution of u. If `is_standard_constant`, it includes the truncation and is normalized.
  /// Otherwise only its family and its untruncated support apply.
  Prior standard;
  bool is_standard_constant = false;
  double lower = -kInfinity, upper = kInfinity;  ///< The bounds of x that hold for any arguments.

  /// Returns whether the arguments differ between the elements of a vector. Requires bound references.
  bool is_elementwise() const;
  /// Returns the arguments of element `k` at each column of `x`, one per row. Valid until this thread's next
  /// call.
  MatrixView<const double> evaluate_arguments(MatrixView<const double> x, int k) const;
};

/// Returns nothing if the prior of `parameter` refers to no other parameter. Leaves the references unbound.
/// Throws the errors of make_prior().
std::optional<ConditionalPrior> make_conditional_prior(const Parameter& parameter);

}  // namespace jaunt
