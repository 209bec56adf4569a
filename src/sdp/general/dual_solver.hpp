#pragma once

#include <memory>
#include <optional>

#include "core/archive.hpp"
#include "core/random.hpp"
#include "parallel/communicator.hpp"
#include "sdp/general/unit_trace_form.hpp"

namespace jaunt {

/// A method for minimizing the entropic dual, b . y + log Tr exp(beta H) / beta, for increasing beta, where b
/// is `right_hand_sides`. The gradient is -(A(X) - b) at X = exp(beta H) / Tr exp(beta H). All operations are
/// collective.
class DualSolver {
 public:
  struct Estimate {
    UnitTraceForm::PrimalMetrics metrics;
    double upper_bound = 0;
    double trace_slack = 0;  ///< The last diagonal entry of X.
  };

  virtual ~DualSolver() = default;
  /// Runs one short step. Returns an Estimate if the step completes one.
  virtual std::optional<Estimate> step() = 0;
  virtual std::int64_t get_iteration_count() const = 0;
  virtual void serialize(Archive& archive) = 0;
};

struct DualOptions {
  double target_gap = 0;
  double final_beta = 0;            ///< If 0, beta increases as far as `target_gap` requires.
  std::int64_t max_iterations = 0;  ///< An Estimate is always produced at this iteration count.
};

/// L-BFGS with exact gradients from a dense eigendecomposition, replicated on every rank.
std::unique_ptr<DualSolver> make_dense_dual_solver(const UnitTraceForm& form, const DualOptions& options);

/// Adam with gradients from random sketches, at a cost that is linear in the entry count.
std::unique_ptr<DualSolver> make_sketched_dual_solver(const UnitTraceForm& form, const DualOptions& options,
                                                      const RandomKey& key, const Communicator& communicator);

}  // namespace jaunt
