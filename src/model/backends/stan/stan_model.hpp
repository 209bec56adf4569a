#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jaunt/parameter.hpp"
#include "jaunt/settings.hpp"
#include "model/backends/shared_library.hpp"
#include "model/backends/stan/bridge_abi.h"
#include "model/constrained_model.hpp"
#include "model/fingerprint_provider.hpp"

namespace jaunt {

/// A compiled Stan program with its data. x is Stan's unconstrained vector, and the "likelihood" is the
/// entire log density, with its Jacobian and its constants.
class StanModel final : public Likelihood, public FingerprintProvider, public ConstrainedModel {
 public:
  /// `seed` determines the random transformed data and generated quantities. Throws InputError.
  StanModel(const ModelLibrary& library, const std::string& json_data, std::uint64_t seed);

  /// Returns one parameter with a flat prior for each element of x.
  std::vector<Parameter> list_unconstrained_parameters() const;
  /// Converts points of the reported parameters to x. `key` names them in an InputError.
  Points unconstrain_points(const Points& points, const std::string& key) const;
  /// Returns points in the support, near the origin if possible. Throws InputError with Stan's reason for
  /// rejecting a point if it finds none.
  Points find_start_points() const;

  void evaluate_points(const double* points, std::span<double> values) const override;
  bool has_gradient() const override { return true; }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override;
  std::vector<std::string> get_derived_names() const override;
  void evaluate_derived(const double* points, std::size_t point_count, double* derived) const override;

  ModelFingerprints compute_fingerprints() const override { return {{"the Stan program", code_hashes_}}; }

  std::vector<ReportedParameter> list_reported_parameters() const override;
  std::vector<double> constrain_point(std::span<const double> x) const override;

 private:
  /// A parameter, transformed parameter or generated quantity element.
  struct Output {
    std::string name;
    std::size_t stan_index = 0;  ///< In Stan's order, which is column-major.
    int element = -1;            ///< The index in x of an output that is equal to an element of x.
  };

  std::vector<double> draw_point(std::size_t index, double half_width) const;
  double compute_log_density(const double* x) const;
  void read_outputs();
  void match_outputs_to_elements();
  void measure_dropped_constant();

  const jaunt_stan_bridge* bridge_ = nullptr;
  std::shared_ptr<void> model_;
  std::uint64_t seed_;
  std::vector<std::string> code_hashes_, element_names_;
  std::vector<Output> outputs_;  ///< The parameters first. The elements of each variable are row-major.
  std::size_t parameter_count_ = 0;
  /// The log density minus the value of the gradient function. Empty unless that is constant.
  std::optional<double> dropped_constant_;
};

}  // namespace jaunt
