#include "sampler/sampler_selection.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "model/priors/call_expression.hpp"
#include "sampler/diagnostics/improper_posterior.hpp"
#include "sampler/gradient/chain_warm_up.hpp"

namespace jaunt {
namespace {

// From this dimension, fitting an accurate independence proposal costs more than trajectories do.
constexpr int kMinGradientSamplerDimension = 50;
// Strongly informed groups form a curved ridge, which the mode search lists as many modes from here.
constexpr int kMinHierarchicalChainDimension = 30;

// The optimizer of the mode search has dense matrices, which cost more than the chains above this dimension.
constexpr int kMaxOptimizedDimension = 200;
// A search that has found one mode after this many evaluations, divided by the dimension, is abandoned. So is
// one that has found none after the second count: the density has no regular maximum.
constexpr std::int64_t kUnimodalSearchBudget = 7'000'000, kFruitlessSearchBudget = 30'000'000;

/// From `min_dimension`, teleports are abandoned once the mode search has ended with at most `max_mode_count`
/// modes, and the rest of their warm-up has taken `evaluation_count` evaluations.
struct SwitchRule {
  int min_dimension;
  std::size_t max_mode_count;
  std::int64_t evaluation_count;
};
// The gradient sampler's whole run takes about as many. Teleports are better at balancing dissimilar modes.
constexpr SwitchRule kSwitchRules[] = {{10, 1, 1'000'000},
                                       {30, 1, 200'000},
                                       {30, ChainWarmUp::kMaxModeCount, 3'000'000},
                                       {kMinGradientSamplerDimension, 1, 0},
                                       {61, ChainWarmUp::kMaxModeCount, 0}};

// Without a gradient, only nearly Gaussian posteriors finish beyond the first, and the warm-up needs
// gigabytes and hours beyond the second.
constexpr int kMaxReliableTeleportDimension = 60, kMaxDefaultTeleportDimension = 500;
constexpr const char* kGradientRemedy =
    "Define a gradient (jaunt_gradient in C or Fortran, `gradient` in Python or C++), or write the model in "
    "Stan";

bool has_hierarchical_prior(const ParameterSpace& space) {
  return std::ranges::any_of(space.get_parameters(), [](const Parameter& parameter) {
    return !parameter.fixed && parse_call_expression(parameter.prior).has_references();
  });
}

bool can_use_gradient_sampler(const Model& model, const ResolvedSettings& resolved_settings) {
  const Settings& settings = resolved_settings.settings;
  const bool is_default =
      resolved_settings.is_move_automatic && settings.kernel == "islands" && settings.teleported.empty();
  return model.likelihood->has_gradient() && settings.warm_up && !settings.tempering &&
         (is_default || settings.move == "hmc" || settings.move == "mala");
}

}  // namespace

bool prefers_gradient_sampler(const Model& model, const ResolvedSettings& resolved_settings) {
  const int d = model.space.get_dimension();
  return can_use_gradient_sampler(model, resolved_settings) &&
         (d >= kMinGradientSamplerDimension ||
          (d >= kMinHierarchicalChainDimension && has_hierarchical_prior(model.space)));
}

bool starts_with_gradient_sampler(const Model& model, const ResolvedSettings& resolved_settings) {
  if (!prefers_gradient_sampler(model, resolved_settings)) return false;
  const Settings& settings = resolved_settings.settings;
  if (model.space.get_dimension() > kMaxOptimizedDimension) return true;
  if (settings.search_evaluations) return *settings.search_evaluations == 0;
  if (has_hierarchical_prior(model.space)) return true;
  // With flat priors alone, as in a Stan model, the range of `start` is the only region to search.
  return settings.start.size() > 1 &&
         std::ranges::all_of(list_coordinate_priors(model.space),
                             [](const Prior& prior) { return prior.family == PriorFamily::flat; });
}

bool should_switch_to_gradient_sampler(const Model& model, const ResolvedSettings& resolved_settings,
                                       const WarmUpStatus& status) {
  if (!can_use_gradient_sampler(model, resolved_settings)) return false;
  const bool is_preferred = prefers_gradient_sampler(model, resolved_settings);
  if (is_preferred && !status.is_search_finished) {
    const std::int64_t budget = status.mode_count == 0 ? kFruitlessSearchBudget : kUnimodalSearchBudget;
    return status.has_ridge_segments ||
           (status.mode_count <= 1 && !resolved_settings.settings.search_evaluations &&
            status.search_evaluation_count > budget / model.space.get_dimension());
  }
  if (!status.is_search_finished || status.mode_count > ChainWarmUp::kMaxModeCount) return false;
  if (!resolved_settings.is_move_automatic) return is_preferred || status.is_finished;
  return !status.is_finished && std::ranges::any_of(kSwitchRules, [&](const SwitchRule& rule) {
    return model.space.get_dimension() >= rule.min_dimension && status.mode_count <= rule.max_mode_count &&
           status.other_evaluation_count >= rule.evaluation_count;
  });
}

bool should_prolong_mode_search(const Model& model, const ResolvedSettings& resolved_settings,
                                const WarmUpStatus& status) {
  constexpr std::int64_t kMinMultimodalSearchEvaluationCount = 200'000;
  return prefers_gradient_sampler(model, resolved_settings) &&
         !resolved_settings.settings.search_evaluations && status.is_search_finished && !status.is_finished &&
         status.mode_count > 1 && status.search_evaluation_count < kMinMultimodalSearchEvaluationCount;
}

void validate_dimension(const Model& model, const ResolvedSettings& resolved_settings) {
  if (prefers_gradient_sampler(model, resolved_settings)) return;
  const int d = model.space.get_dimension();
  const bool has_gradient = model.likelihood->has_gradient();
  if (d > kMaxEnsembleDimension) {
    throw InputError(
        format_text("the model has {} free parameters, which exceeds the limit of {} {}. {}", d,
                    kMaxEnsembleDimension, has_gradient ? "for these settings" : "without a gradient",
                    has_gradient ? "Remove the settings move, kernel, teleported, warm_up and [tempering]"
                                 : kGradientRemedy));
  }
  if (d > kMaxDefaultTeleportDimension && describe_dimension_risk(model, resolved_settings)) {
    throw InputError(
        format_text("the model has {} free parameters, which exceeds the default sampler's limit of {} "
                    "without a gradient. "
                    R"({}. To run it regardless, set move = "teleport")",
                    d, kMaxDefaultTeleportDimension, kGradientRemedy));
  }
}

std::optional<std::string> describe_dimension_risk(const Model& model,
                                                   const ResolvedSettings& resolved_settings) {
  const int d = model.space.get_dimension();
  if (d <= kMaxReliableTeleportDimension || model.likelihood->has_gradient() ||
      !resolved_settings.is_move_automatic || !resolved_settings.settings.warm_up)
    return std::nullopt;
  return format_text(
      "the model has {} free parameters and no gradient. Above {}, the default sampler may not finish its "
      "warm-up unless the posterior is nearly Gaussian. {}.",
      d, kMaxReliableTeleportDimension, kGradientRemedy);
}

}  // namespace jaunt
