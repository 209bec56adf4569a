#include "sampler/resolved_settings.hpp"

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "model/priors/parameter_layout.hpp"
#include "sampler/tempering/ladder_factory.hpp"

namespace jaunt {
namespace {

// Enough for standard errors from the variance between chains. More would lengthen the warm-up.
constexpr std::int64_t kDefaultChainCount = 64;

void validate_start_settings(const ParameterSpace& space, const Settings& settings) {
  if (!settings.start_log_densities.empty() && settings.start_log_densities.size() != settings.start.size())
    throw InputError(format_text("start_log_densities has {} values, but start has {} points",
                                 settings.start_log_densities.size(), settings.start.size()));
  if (settings.partial_start.empty()) return;
  if (!settings.warm_up) throw InputError("with warm_up = false, `start` needs a value for every parameter");
  const ParameterLayout layout(space.get_parameters());
  for (const std::vector<double>& point : settings.partial_start) layout.validate_point(point, true);
}

}  // namespace

ResolvedSettings::ResolvedSettings(const ParameterSpace& space, Settings input)
    : settings(std::move(input)), is_move_automatic(settings.move == "auto") {
  if (is_move_automatic) settings.move = "teleport";
  const int d = space.get_dimension();
  validate_tempering_settings(space, settings);
  validate_start_settings(space, settings);
  if (settings.search_evaluations == 0 && settings.start.empty() && settings.partial_start.empty() &&
      (!settings.tempering || settings.tempering->modes.empty()))
    throw InputError("search_evaluations = 0 needs `start`, with a point in each mode");
  // serial-teleport estimates standard errors from one time series, which is longer with fewer walkers. With
  // tempering, burn-in costs several round trips per walker.
  walker_count = settings.walkers.value_or(d > kMaxEnsembleDimension ? kDefaultChainCount
                                           : settings.move == "serial-teleport"
                                               ? 64
                                               : (settings.tempering ? 128 : 512) * (1 + d / 64));
  stored_draw_count =
      settings.stored_draws.value_or(std::min(1'000'000, 20'000'000 / (space.get_element_count() + 3)));
  const double sampling_evaluation_count =
      settings.sweeps
          ? 60.0 * static_cast<double>(walker_count) * (static_cast<double>(*settings.sweeps) + 50)
          : std::max(30 * settings.ess * (10 + d), 200.0 * static_cast<double>(walker_count));
  const double cost_multiplier = settings.tempering ? 30 : settings.move == "teleport" ? 1 : 5;
  max_evaluation_count = settings.max_evaluations.value_or(static_cast<std::int64_t>(
      std::min(5e6 + 1e4 * d * d + static_cast<double>(settings.search_evaluations.value_or(0)) +
                   cost_multiplier * sampling_evaluation_count,
               1e18)));
}

ResolvedSettings ResolvedSettings::make_gradient_settings() const {
  constexpr double kWarmUpBudget = 3e7, kBudgetPerEffectiveSample = 3000;
  ResolvedSettings result = *this;
  if (settings.move != "mala") result.settings.move = "hmc";
  result.walker_count = settings.walkers.value_or(kDefaultChainCount);
  result.settings.walkers = static_cast<std::int64_t>(result.walker_count);
  const double draw_count = std::max(settings.ess, static_cast<double>(result.walker_count) *
                                                       static_cast<double>(settings.sweeps.value_or(50)));
  result.max_evaluation_count = settings.max_evaluations.value_or(static_cast<std::int64_t>(
      std::min(kWarmUpBudget + static_cast<double>(settings.search_evaluations.value_or(0)) +
                   kBudgetPerEffectiveSample * draw_count,
               1e18)));
  return result;
}

}  // namespace jaunt
