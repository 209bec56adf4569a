#pragma once

#include <cstddef>
#include <exception>
#include <span>
#include <string>
#include <vector>

#include "core/matrix_view.hpp"

namespace jaunt {

/// Thrown by a likelihood to terminate the run regardless of on_error, even during the mode search; for
/// example on Ctrl-C.
struct Interruption {
  std::exception_ptr cause;
};

/// A log likelihood of x, from any back end. Any call may throw.
class Likelihood {
 public:
  virtual ~Likelihood() = default;

  /// `points` is row-major: values.size() points, each with every element of x.
  virtual void evaluate_points(const double* points, std::span<double> values) const = 0;

  /// Optional fast path for a likelihood that reads coordinate-major points, does not throw and is safe at
  /// any x. It writes exactly one value per column of `x` and returns true.
  virtual bool evaluate_rows(MatrixView<const double> /*x*/, double* /*values*/) const { return false; }

  virtual bool has_gradient() const { return false; }
  /// Like evaluate_points(), and also writes the gradients with respect to x, row-major. `gradients` is
  /// zero-initialized, and the rows of points outside the support are ignored.
  virtual void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const;

  virtual std::vector<std::string> get_derived_names() const { return {}; }
  /// Writes the derived quantities of `count` points to `derived`, one row per point.
  virtual void evaluate_derived(const double* /*points*/, std::size_t /*count*/, double* /*derived*/) const {}

  /// If false, the likelihood is called only from the main thread, in large batches.
  virtual bool is_thread_safe() const { return true; }
  /// If true, the user's function takes many points and may have a high fixed cost, so batches are not split
  /// into single points.
  virtual bool is_vectorized() const { return false; }
};

}  // namespace jaunt
