// Decides when are_model_calls_cancelled() becomes true. The state is process-wide, as signals are.
#pragma once

#include <optional>

#include "core/numbers.hpp"

namespace jaunt {

struct CancellationPolicy {
  /// Calls may start for this long after a stop signal. Infinity disables cancellation by signals.
  double signal_grace_seconds = 0.8;
  double deadline = kInfinity;  ///< Clock time at which calls are cancelled without a signal.
};

/// Replaces the policy, and sets or clears the cancellation flag accordingly.
void set_cancellation_policy(const CancellationPolicy& policy);

/// Sets the cancellation flag if the policy requires it by now. Thread-safe.
void update_cancellation_flag();

/// Starts the grace period. If the process uses child processes, cancels calls immediately instead: SLURM,
/// mpirun and terminals also signal the children, so the model's next results may be wrong.
/// Async-signal-safe.
void start_grace_period();

/// Returns the clock time of the stop signal if it may have terminated the model's child processes.
std::optional<double> get_child_termination_time();

/// Excludes the child processes that have exited so far, such as the compiler, from the test above.
void ignore_exited_children();

/// Clears the stop signal, and restores the default policy.
void reset_cancellation();

}  // namespace jaunt
