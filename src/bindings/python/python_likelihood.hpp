#pragma once

#include <pybind11/pybind11.h>

#include "model/fingerprint_provider.hpp"
#include "model/likelihood.hpp"

namespace jaunt {

/// Adapts a `jaunt._models.Functions` to Likelihood. Each call acquires the GIL. The caller must hold the GIL
/// during construction and destruction.
class PythonLikelihood final : public Likelihood, public FingerprintProvider {
 public:
  PythonLikelihood(const pybind11::object& functions, int parameter_count);

  void evaluate_points(const double* points, std::span<double> values) const override;
  bool has_gradient() const override { return has_gradient_; }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override;
  std::vector<std::string> get_derived_names() const override { return derived_names_; }
  void evaluate_derived(const double* points, std::size_t point_count, double* derived) const override;
  bool is_thread_safe() const override { return false; }
  bool is_vectorized() const override { return is_vectorized_; }
  ModelFingerprints compute_fingerprints() const override;

 private:
  /// Calls `method` of `functions_` with a copy of `points`, and copies the returned array to `results`.
  void call_method(const char* method, const double* points, std::size_t point_count,
                   std::span<double> results) const;

  pybind11::object functions_;
  pybind11::ssize_t parameter_count_;
  bool has_gradient_, is_vectorized_;
  std::vector<std::string> derived_names_;
};

}  // namespace jaunt
