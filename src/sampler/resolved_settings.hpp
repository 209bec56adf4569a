#pragma once

#include "jaunt/settings.hpp"
#include "model/transforms/parameter_space.hpp"

namespace jaunt {

/// The limit of every sampler but the gradient sampler. Their proposals have dense covariances.
inline constexpr int kMaxEnsembleDimension = 1000;

/// Validated settings, with the model-dependent defaults filled in.
struct ResolvedSettings {
  /// Each member of `input` must be in the range that config/settings_schema.cpp gives it. Throws InputError
  /// if the settings do not suit `space`.
  ResolvedSettings(const ParameterSpace& space, Settings input);

  /// Returns these settings with the move, the walker count and the budget of the gradient sampler.
  ResolvedSettings make_gradient_settings() const;

  Settings settings;       ///< The move "auto" is replaced by "teleport".
  bool is_move_automatic;  ///< The move was "auto".
  std::size_t walker_count, stored_draw_count;
  std::int64_t max_evaluation_count;
};

}  // namespace jaunt
