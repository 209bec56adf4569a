#pragma once

#include <cstdint>
#include <optional>

namespace jaunt {

/// The effort spent on a better cut after the default rounding. At most one member may be set.
struct SearchBudget {
  std::optional<double> seconds{};
  std::optional<std::int64_t> sweeps{};  ///< Summed over the islands, and rounded up to a whole step.

  /// Throws InputError if a member is out of range, or if both are set.
  void validate_ranges() const;
};

}  // namespace jaunt
