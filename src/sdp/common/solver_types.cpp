#include "sdp/common/solver_types.hpp"

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {

void SdpOptions::validate_ranges() const {
  if (gap && !(*gap >= 1e-6 && *gap <= 1))
    throw InputError(format_text("gap must be between 1e-6 and 1, got {}", *gap));
  if (beta && !(*beta >= 1e-2 && *beta <= 1e5))
    throw InputError(format_text("beta must be between 0.01 and 100000, got {}", *beta));
  if (max_iterations && *max_iterations < 1)
    throw InputError(format_text("max_iterations must be at least 1, got {}", *max_iterations));
}

void GapHistory::record_bounds(std::int64_t iteration, double objective, double upper_bound) {
  if (iterations.empty() || iterations.back() != iteration) iterations.push_back(iteration);
  objectives.resize(iterations.size());
  upper_bounds.resize(iterations.size());
  objectives.back() = objective;
  upper_bounds.back() = upper_bound;
}

void GapHistory::serialize(Archive& archive) {
  archive("iterations", iterations);
  archive("objectives", objectives);
  archive("upper_bounds", upper_bounds);
}

}  // namespace jaunt
