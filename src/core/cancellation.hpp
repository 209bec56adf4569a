#pragma once

#include <atomic>

namespace jaunt {

/// Process-wide flag that forbids new calls of the user's model. Only the driver writes it.
inline constinit std::atomic<bool> model_cancellation_flag = false;

/// A back end tests this before each call of the user's code. If it is true, the back end skips the remaining
/// points and leaves their results unchanged or NaN. The caller then discards the results.
inline bool are_model_calls_cancelled() { return model_cancellation_flag.load(std::memory_order_relaxed); }

}  // namespace jaunt
