#include "sampler/tempering/ladder_factory.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sampler/tempering/beta_schedule.hpp"
#include "sampler/tempering/tempering_move.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxUserModeCount = 256;

void validate_temperatures(const Tempering& tempering) {
  const std::vector<double>& temperatures = tempering.temperatures;
  if (temperatures.size() >= kMaxLevelCount)
    throw InputError(format_text("tempering.temperatures exceeds the limit of {} values, got {}",
                                 kMaxLevelCount - 1, temperatures.size()));
  const bool is_alps = tempering.ladder == "alps", is_power = tempering.ladder == "power";
  for (const double temperature : temperatures) {
    if (is_alps ? temperature >= 1e-12 && temperature <= 1
                : temperature >= 1 && (is_power || temperature <= 1e24))
      continue;
    throw InputError(format_text(
        "tempering.temperatures contains {}, but on the {} ladder temperatures must be between {}",
        temperature, tempering.ladder,
        is_alps    ? "1e-12 and 1"
        : is_power ? "1 and inf"
                   : "1 and 1e24"));
  }
  for (const double temperature : temperatures) {
    if (std::ranges::count(temperatures, temperature) > 1)
      throw InputError(format_text("tempering.temperatures contains the duplicate value {}", temperature));
  }
  if (temperatures == std::vector{1.0})
    throw InputError("tempering.temperatures needs a value other than 1, got [1]");
}

void validate_mode_points(const ParameterSpace& space, const Points& modes) {
  if (modes.size() > kMaxUserModeCount)
    throw InputError(format_text("tempering.modes exceeds the limit of {} points, got {}", kMaxUserModeCount,
                                 modes.size()));
  for (const std::vector<double>& mode : modes) {
    if (std::ssize(mode) != space.get_element_count()) {
      throw InputError(format_text("a point of tempering.modes has {} values, but x has {}", mode.size(),
                                   space.get_element_count()));
    }
    if (!std::isfinite(ReplicatedPoints(space, space.make_parameterization(TransformKind::identity), {mode})
                           .get_view()
                           .get_log_prior()[0])) {
      throw InputError("a point of tempering.modes is not strictly inside the priors' bounds: " +
                       space.format_point(mode));
    }
  }
}

}  // namespace

void validate_tempering_settings(const ParameterSpace& space, const Settings& settings) {
  if (!settings.tempering) return;
  const Tempering& tempering = *settings.tempering;
  validate_temperatures(tempering);
  validate_mode_points(space, tempering.modes);
  if (tempering.ladder == "power" && space.has_flat_prior()) {
    throw InputError(
        "tempering.ladder = \"power\" samples the prior at beta = 0, so no prior may be flat: use ladder = "
        "\"hat\" or proper priors");
  }
}

bool needs_ladder(const Settings& settings, const AdaptationResult& adaptation) {
  if (settings.tempering) return true;
  // If teleports fail, the importance sampling estimates of the mode weights are also unreliable, so every
  // mode is counted, whatever its weight.
  return settings.move == "teleport" && settings.teleported.empty() &&
         adaptation.proposal.get_mode_count() > 1 && adaptation.expected_acceptance_rate < 0.02;
}

std::unique_ptr<Move> make_ladder_move(const Settings& settings, const Target& target,
                                       const AdaptationResult& adaptation, std::size_t walker_count) {
  return std::make_unique<TemperingMove>(settings, target, adaptation, walker_count);
}

}  // namespace jaunt
