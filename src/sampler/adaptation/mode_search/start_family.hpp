#pragma once

#include <cstddef>
#include <cstdint>

namespace jaunt {

/// The ways in which the mode search chooses where a restart begins. The values are stored in checkpoints.
enum class StartFamily : std::int32_t {
  prior,           ///< One draw from the prior.
  screened_prior,  ///< The densest of many draws from the prior: high basins among many local maxima.
  valley,          ///< A point whose gradient matches no known mode: narrow modes among wide ones.
  among_modes,     ///< A point among the known modes that is denser than they predict.
  redraw,          ///< A good optimum with a few coordinates drawn again: a second signal in the data.
  symmetry,        ///< A mode with parameters permuted or reflected: label switching.
  translation,     ///< A mode shifted by the difference between two others: aliases and lattices.
  cold,            ///< A draw that is narrower than a mode: a spike inside a slab.
  log_scale,       ///< A point orders of magnitude nearer to a bound or to zero: a very wide prior.
  given,           ///< A point from the user or from the walkers. Not scheduled.
};

inline constexpr std::size_t kScheduledFamilyCount = static_cast<std::size_t>(StartFamily::given);

}  // namespace jaunt
