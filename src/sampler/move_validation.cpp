#include "sampler/move_validation.hpp"

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sampler/adaptation/direct_initialization.hpp"
#include "sampler/moves/coordinate_subset.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxSerialWalkerCount = 100'000;

void throw_input_error_if(bool condition, const std::string& message) {
  if (condition) throw InputError(message);
}

// Stretch moves stay in the affine span of the walkers, so the walkers must span the entire parameter space.
void validate_stretch_settings(const ParameterSpace& space, const Settings& settings,
                               std::size_t walker_count) {
  const std::size_t min_walker_count = 2 * static_cast<std::size_t>(space.get_dimension()) + 2;
  throw_input_error_if(
      walker_count < min_walker_count,
      format_text("move = \"stretch\" needs at least {} walkers (2 * dimension + 2), got walkers = {}",
                  min_walker_count, walker_count));
  if (settings.warm_up) return;
  Settings effective_settings = settings;
  effective_settings.start.resize(std::min(walker_count, effective_settings.start.size()));
  make_initial_gaussian(space, effective_settings);
}

}  // namespace

void validate_move_settings(const Model& model, const Settings& settings, std::size_t walker_count) {
  const std::string& move = settings.move;
  const bool is_serial_teleport = move == "serial-teleport",
             is_teleport = is_serial_teleport || move == "teleport";
  throw_input_error_if(
      !is_teleport && settings.kernel == "pairwise",
      format_text(
          R"(kernel = "pairwise" applies only to teleport moves, and move = "{}" has no kernel setting)",
          move));
  throw_input_error_if(!is_teleport && !settings.teleported.empty(),
                       format_text(R"(`teleported` applies only to teleport moves, but move = "{}")", move));
  resolve_coordinate_indices(model.space, settings.teleported);
  throw_input_error_if(
      move == "teleport" && settings.kernel == "pairwise" && walker_count < 2,
      format_text(
          R"(kernel = "pairwise" needs at least 2 walkers, since each half of the ensemble draws its )"
          "proposals from the other half; got walkers = {}",
          walker_count));
  throw_input_error_if(
      is_serial_teleport && walker_count > kMaxSerialWalkerCount,
      format_text(R"(move = "serial-teleport" supports at most {} walkers, since the cost of a sweep is )"
                  R"(quadratic in the walker count; for walkers = {}, use move = "teleport" with )"
                  R"(kernel = "pairwise")",
                  kMaxSerialWalkerCount, walker_count));
  throw_input_error_if(
      (move == "mala" || move == "hmc") && !model.likelihood->has_gradient(),
      format_text(R"(move = "{}" needs a gradient, and the model has none; define one, or use )"
                  R"("teleport", "random-walk" or "stretch")",
                  move));
  if (!settings.proposal_covariance.empty()) {
    throw_input_error_if(
        !is_serial_teleport && move != "random-walk",
        format_text(
            R"(proposal_covariance applies only to move = "random-walk" or "serial-teleport", got "{}")",
            move));
    throw_input_error_if(
        settings.warm_up,
        "proposal_covariance needs warm_up = false and a `start`, since warm-up would choose its own "
        "coordinates and scales");
  }
  if (!settings.warm_up) {
    throw_input_error_if(
        settings.tempering.has_value(),
        "[tempering] needs warm_up = true, since the temperature ladder is built from the warm-up results");
    make_initial_gaussian(model.space, settings);
  }
  if (move == "stretch") validate_stretch_settings(model.space, settings, walker_count);
}

}  // namespace jaunt
