// Types common to the three solvers. Each solver is a step machine that can be saved between any two steps
// and loaded with any rank count. Every rank passes the same input and gets the same result.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/archive.hpp"

namespace jaunt {

/// `low_rank` and `interior_point` apply to general programs only.
enum class SdpMethod { automatic, entropic, low_rank, interior_point };

struct SdpOptions {
  SdpMethod method = SdpMethod::automatic;
  std::optional<double> gap{};  ///< Target relative gap. Defaults to 1e-3, or 1e-2 for the entropic method.
  /// Inverse temperature of the entropic method. By default it is derived from `gap`.
  std::optional<double> beta{};
  std::optional<std::int64_t> max_iterations{};
  std::uint64_t seed = 1;

  /// Throws InputError if `gap`, `beta` or `max_iterations` is out of range.
  void validate_ranges() const;
};

struct SdpProgress {
  std::string phase;
  std::string detail;
};

/// The objective and the best certified upper bound at selected iterations. Objectives before the last record
/// may be estimates.
struct GapHistory {
  std::vector<std::int64_t> iterations;
  std::vector<double> objectives, upper_bounds;

  /// Appends a record, or replaces the last record if it has the same `iteration`.
  void record_bounds(std::int64_t iteration, double objective, double upper_bound);
  void serialize(Archive& archive);
};

}  // namespace jaunt
