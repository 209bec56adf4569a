#pragma once

#include <cstdint>
#include <vector>

#include "core/archive.hpp"
#include "jaunt/settings.hpp"

namespace jaunt {

/// A significant mode that fewer starts reached suggests that others were missed. Another that is as hard to
/// reach has been missed with probability exp(-6) = 0.25%.
inline constexpr double kMinModeStartCount = 6;

/// Points from which chains start, before any dispersed ones.
struct ChainStarts {
  Points points{};  ///< In model space.
  /// For each point, its share of the restarts that reached its mode.
  std::vector<double> start_counts{};
  bool are_exhaustive = false;  ///< No dispersed starts are added.

  void serialize(Archive& archive) {
    archive("points", points);
    archive("start_counts", start_counts);
    archive("are_exhaustive", are_exhaustive);
  }
};

/// The work of a search for modes.
struct SearchEffort {
  std::int64_t restart_count = 0, evaluation_count = 0;
  std::int64_t prior_restart_count = 0;  ///< The restarts that began at independent draws from the prior.

  void serialize(Archive& archive) {
    archive("restart_count", restart_count);
    archive("evaluation_count", evaluation_count);
    archive("prior_restart_count", prior_restart_count);
  }
};

}  // namespace jaunt
