#pragma once

#include <span>

#include "model/transforms/parameter_space.hpp"

namespace jaunt {

/// Installs process-wide handlers for a model that terminates the process during a call (by exit, Fortran
/// STOP, abort or a fatal signal). They print the cause and the point to standard error and exit with status
/// 1, on which mpirun terminates the other ranks. For executables only. Call it after MPI initialization.
void install_crash_handlers();

/// Makes the handlers create an empty file at `path` before they exit, unless it is null. `path` must stay
/// valid until the next call.
void set_crash_marker_path(const char* path);

/// Marks the current thread as executing model code for the lifetime of this object.
class ModelCallScope {
 public:
  /// `points` holds the full points passed to the model, row-major. It is empty while the model is being
  /// opened.
  ModelCallScope(const ParameterSpace& space, std::span<const double> points);
  ~ModelCallScope();
  ModelCallScope(const ModelCallScope&) = delete;
  ModelCallScope& operator=(const ModelCallScope&) = delete;

  /// A likelihood that evaluates its batch point by point stores the address of the current point here.
  static const double*& get_current_point();
};

}  // namespace jaunt
