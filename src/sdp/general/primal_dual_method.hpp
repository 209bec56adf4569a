#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>

#include "core/archive.hpp"
#include "core/numbers.hpp"
#include "sdp/general/scaled_program.hpp"

namespace jaunt {

/// A ScaledProgram is reported as infeasible if the norm of every feasible Y must exceed this value, and as
/// unbounded if that of every dual feasible y must.
inline constexpr double kMaxSolutionNorm = 1e8;
/// A program whose solution is merely large also exceeds kMaxSolutionNorm. So a defect requires this norm,
/// unless the interior-point method has stalled.
inline constexpr double kMaxDivergence = 1e14;
/// The interior-point method replaces a low-rank iterate only if this many iterations remain.
inline constexpr std::int64_t kMinIterationsAfterSwitch = 50;

/// The objective and the relative errors of a primal and a dual point of a ScaledProgram.
struct SolutionErrors {
  double objective = 0;
  double primal_residual = kInfinity;  ///< See ScaledProgram::measure_residual.
  double dual_residual = kInfinity;    ///< A bound on the negative part of the minimum eigenvalue of S.
  /// The duality gap, plus the first-order effects of both residuals on the objectives. A small residual
  /// alone does not bound the error of the objective if the multipliers are large.
  double gap = kInfinity;

  /// `dual_effect` is the change of the dual objective that would remove `dual_residual`.
  static SolutionErrors measure_point(const ScaledProgram& program, const Eigen::VectorXd& values,
                                      const Eigen::VectorXd& y, double dual_residual, double dual_effect);
  double get_maximum() const { return std::max({primal_residual, dual_residual, gap}); }
  void serialize(Archive& archive);
};

/// What a PrimalDualMethod has established, in the units of the ScaledProgram.
struct MethodReport {
  SolutionErrors errors;
  double upper_bound = kInfinity;              ///< The lowest proved bound.
  ProgramDefect defect = ProgramDefect::none;  ///< Set only if the method is finished.
  std::int64_t iteration_count = 0;

  void serialize(Archive& archive);
};

struct MethodLimits {
  double tolerance;
  std::int64_t max_iterations;
};

/// A method for any ScaledProgram. step(), gather_solution() and serialize() are collective.
class PrimalDualMethod {
 public:
  virtual ~PrimalDualMethod() = default;
  virtual bool is_finished() const = 0;
  virtual void step() = 0;
  virtual const MethodReport& get_report() const = 0;
  /// Returns the point that the report describes. The method must be finished.
  virtual ProgramSolution gather_solution() const = 0;
  virtual void serialize(Archive& archive) = 0;
};

}  // namespace jaunt
