// The choice between the ensemble sampler and the gradient sampler. It depends on the settings, the dimension
// and evaluation counts, and never on timing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/model.hpp"
#include "sampler/resolved_settings.hpp"

namespace jaunt {

/// Returns whether the model has enough parameters for the gradient sampler to be the expected one.
bool prefers_gradient_sampler(const Model& model, const ResolvedSettings& resolved_settings);

/// Returns whether the run uses the gradient sampler from its first step, without the ensemble's mode search.
bool starts_with_gradient_sampler(const Model& model, const ResolvedSettings& resolved_settings);

/// The state of the ensemble sampler's warm-up between two steps.
struct WarmUpStatus {
  std::size_t mode_count = 0;
  std::int64_t search_evaluation_count = 0, other_evaluation_count = 0;
  bool is_search_finished = false, has_ridge_segments = false, is_finished = false;
};

/// Returns whether the gradient sampler should now replace the ensemble sampler.
bool should_switch_to_gradient_sampler(const Model& model, const ResolvedSettings& resolved_settings,
                                       const WarmUpStatus& status);

/// Returns whether the mode search should continue before that switch. It makes up for the search that
/// follows the fits of teleports.
bool should_prolong_mode_search(const Model& model, const ResolvedSettings& resolved_settings,
                                const WarmUpStatus& status);

/// Throws InputError, with a remedy, if the model has too many parameters for the selected sampler.
void validate_dimension(const Model& model, const ResolvedSettings& resolved_settings);

/// Returns a warning if the default sampler may be too slow for a model of this size without a gradient.
std::optional<std::string> describe_dimension_risk(const Model& model,
                                                   const ResolvedSettings& resolved_settings);

}  // namespace jaunt
