#pragma once

#include <memory>
#include <optional>
#include <string>

#include "parallel/communicator.hpp"
#include "sdp/common/solver_types.hpp"
#include "sdp/general/semidefinite_program.hpp"

namespace jaunt {

struct ProgramOptions : SdpOptions {
  std::optional<double> trace_limit;  ///< Adds the constraint Tr Y <= trace_limit.
  /// Up to this row count, the entropic dual uses exact dense gradients.
  std::size_t max_dense_row_count = 300;
  /// Excludes the algorithms that compute only the optimal value.
  bool requires_solution = false;
};

struct ProgramResult {
  bool is_converged = false;
  ProgramDefect defect = ProgramDefect::none;
  std::string defect_message{};
  std::string method;  ///< "low-rank", "interior-point", "entropic" or "entropic-dual".
  std::size_t row_count = 0, constraint_count = 0;
  bool is_feasible = false;  ///< Whether `objective` belongs to a feasible point, and so is a lower bound.
  double objective = 0;
  double upper_bound = 0;  ///< Infinite if no bound is proved.
  /// The relative errors of SolutionErrors. Each is infinite while it is unknown.
  double infeasibility = 0, dual_residual = 0, gap = 0;
  /// If set, `upper_bound` holds only for points with Tr Y <= trace_limit.
  std::optional<double> trace_limit{};
  bool is_trace_limit_reached = false;  ///< Tr Y of the solution is within 2% of `trace_limit`.
  std::int64_t iteration_count = 0;
  GapHistory history{};
  /// Set if the run is finished, has no defect, and ProgramOptions::requires_solution is true.
  std::optional<ProgramSolution> solution{};
};

/// Returns "optimal", "not_converged", "infeasible" or "unbounded".
std::string get_status_name(const ProgramResult& result);

/// One way to solve a canonical program. All member functions except is_finished() and get_progress() are
/// collective.
class ProgramAlgorithm {
 public:
  virtual ~ProgramAlgorithm() = default;
  virtual bool is_finished() const = 0;
  virtual void step() = 0;
  virtual SdpProgress get_progress() const = 0;
  /// Leaves `row_count` and `constraint_count` unset.
  virtual ProgramResult get_result() const = 0;
  virtual void serialize(Archive& archive) = 0;
};

/// The interior-point method, the low-rank method, or one after the other.
std::unique_ptr<ProgramAlgorithm> make_primal_dual_algorithm(SemidefiniteProgram program,
                                                             const ProgramOptions& options,
                                                             const Communicator& communicator);

/// The entropic dual. The constructor and step() throw InputError if the program is infeasible or has no
/// known trace.
std::unique_ptr<ProgramAlgorithm> make_entropic_algorithm(const SemidefiniteProgram& program,
                                                          const ProgramOptions& options,
                                                          const Communicator& communicator);

/// Throws InputError if `fixed_trace` makes a program with `trace_limit` infeasible.
void validate_trace(double fixed_trace, std::optional<double> trace_limit);

}  // namespace jaunt
