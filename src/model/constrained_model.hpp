#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace jaunt {

/// An optional second base class of a Likelihood whose x is an unconstrained form of the parameters that
/// results report. Its names have indices from 1.
class ConstrainedModel {
 public:
  struct ReportedParameter {
    std::string name;
    /// The index in x, if the parameter is not transformed. The transformed parameters are the first derived
    /// quantities, in order.
    std::optional<int> element;
  };

  virtual ~ConstrainedModel() = default;

  virtual std::vector<ReportedParameter> list_reported_parameters() const = 0;
  /// Returns the reported parameters at `x`, or NaN where the model rejects it.
  virtual std::vector<double> constrain_point(std::span<const double> x) const = 0;
};

}  // namespace jaunt
