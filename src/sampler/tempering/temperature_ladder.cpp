#include "sampler/tempering/temperature_ladder.hpp"

#include <algorithm>
#include <cmath>

#include "sampler/moves/teleport.hpp"
#include "sampler/tempering/beta_schedule.hpp"
#include "sampler/tempering/location_scale_correction.hpp"
#include "sampler/tempering/mode_crossing_moves.hpp"
#include "sampler/tempering/stream_labels.hpp"
#include "sampler/tempering/target_level.hpp"

namespace jaunt {
namespace {

// Returns the move settings for levels with beta != 1. In simulated tempering the walkers advance
// asynchronously, so there are no complementary walkers.
Settings make_level_settings(const Settings& settings, bool is_simulated) {
  Settings level_settings{.move = settings.move, .kernel = is_simulated ? "islands" : settings.kernel};
  if (is_simulated && level_settings.move == "stretch") level_settings.move = "random-walk";
  if (is_simulated && level_settings.move == "serial-teleport") level_settings.move = "teleport";
  return level_settings;
}

}  // namespace

TemperatureLadder::TemperatureLadder(const Settings& settings, const EvaluationContext& context,
                                     std::size_t walker_count)
    : settings_(settings),
      tempering_(settings.tempering.value_or(Tempering{.ladder = "alps"})),
      context_(context),
      walker_count_(walker_count) {}

bool TemperatureLadder::are_moves_tuned() const {
  return std::ranges::all_of(
      levels_, [](const TemperatureLevel& level) { return !level.move || level.move->is_tuned(); });
}

std::vector<double> TemperatureLadder::compute_dominant_mode_fractions() const {
  const std::vector<double>& weights = levels_[0].mixture.mode_masses;
  const auto dominant_mode_index = std::ranges::max_element(weights) - weights.begin();
  std::vector<double> fractions;
  for (TemperatureLevel& level : levels_) {
    if (level.beta == 0) break;
    std::int64_t walker_count = 0;
    for (const int h : {0, 1})
      walker_count += level.ensemble.count_walkers_by_mode(h, weights.size())[dominant_mode_index];
    fractions.push_back(static_cast<double>(walker_count) / static_cast<double>(walker_count_));
  }
  return fractions;
}

void TemperatureLadder::initialize_levels(Ensemble& ensemble, const Target& target,
                                          const AdaptationResult& adaptation, const RandomKey& key) {
  // Under the normal-score transform the likelihood becomes constant toward a prior bound, and a
  // weight-preserving level's mass would accumulate there. HAT and ALPS therefore use the identity transform.
  const Parameterization parameterization{
      context_.get_space()
          .make_parameterization(is_power_ladder() ? TransformKind::normal_score : TransformKind::identity)
          .transforms,
      adaptation.parameterization.branch_cuts};
  modes_ = fit_laplace_mixture(context_, parameterization,
                               select_mode_start_points(target, adaptation, tempering_.modes), &adaptation);
  betas_ = make_initial_beta_schedule(context_, modes_, tempering_, is_automatic(), key);
  if (betas_.back() > 1) {
    // With location-scale corrections, mode jumps are accepted at a smaller beta than with the Laplace
    // approximations, so the schedule is recomputed.
    estimate_location_scale_corrections(context_, modes_, betas_.back(), key[kLocationScaleStream]);
    betas_ = make_initial_beta_schedule(context_, modes_, tempering_, is_automatic(), key);
  }
  levels_ = build_levels(false, &key);
  copy_to_target_level(ensemble, target, levels_[0]);
  assign_walkers_to_modes(levels_[0], key[kModeAssignmentStream]);
  copy_from_target_level(levels_[0], ensemble, target, adaptation.proposal);
  for (std::size_t k = 1; k < levels_.size(); ++k) levels_[k].initialize_from_level(levels_[k - 1]);
}

void TemperatureLadder::set_betas(std::vector<double> betas, const RandomKey& key) {
  betas_ = std::move(betas);
  TemperatureLevels levels = build_levels(false, &key);
  for (TemperatureLevel& level : levels) {
    // Copy from the outermost old level that is at least as close to beta = 1: its walkers are in the support
    // of the new level.
    const auto source =
        std::find_if(levels_.rbegin(), levels_.rend(), [&](const TemperatureLevel& old_level) {
          return std::abs(std::log(old_level.beta)) <= std::abs(std::log(level.beta));
        });
    level.initialize_from_level(*source);
  }
  levels_.swap(levels);
}

void TemperatureLadder::prepare_simulated_tempering(const RandomKey& key) {
  TemperatureLevels levels = build_levels(true, nullptr);
  levels[0].initialize_from_level(levels_[0]);
  levels_.swap(levels);
  // Reassign the walkers, so that the mode weights are determined by simulated tempering alone.
  assign_walkers_to_modes(levels_[0], key[kModeAssignmentStream]);
}

// Builds the levels for betas_, with uninitialized walker positions. If `probe_key` is not null, re-estimates
// teleport_acceptance_rates_.
TemperatureLevels TemperatureLadder::build_levels(bool is_simulated, const RandomKey* probe_key) {
  const Settings level_settings = make_level_settings(settings_, is_simulated);
  teleport_acceptance_rates_.resize(betas_.size());
  TemperatureLevels levels;
  for (std::size_t k = 0; k < betas_.size(); ++k) {
    TemperatureLevel& level = levels.emplace_back(context_, modes_, is_power_ladder(), betas_[k],
                                                  k > 0 && is_simulated ? 0 : walker_count_);
    if (k == 0) continue;
    if (probe_key != nullptr && level_settings.move == "teleport")
      teleport_acceptance_rates_[k] = estimate_mode_jump_rates(level, *probe_key).independence_rate;
    level.move = make_move(level_settings, *level.target, level.mixture, teleport_acceptance_rates_[k]);
    if (!tempering_.leaps && level.beta < 1 && level.mixture.get_mode_count() > 1)
      level.cross_scale_move = std::make_unique<CrossScaleRandomWalk>(*level.target, level.mixture);
  }
  const TemperatureLevel& last_level = levels.back();
  if (is_automatic() && modes_.size() > 1) {
    mode_jump_ = std::make_unique<AffineModeJump>(*last_level.target, last_level.mixture);
  } else if (tempering_.leaps) {
    mode_jump_ = std::make_unique<Teleport>(*last_level.target, last_level.mixture);
  }
  return levels;
}

void TemperatureLadder::sweep_level(std::size_t level_index, const Sweep& sweep, LadderCounters& counters) {
  Ensemble& ensemble = levels_[level_index].ensemble;
  const std::size_t walker_count =
      ensemble.get_half(0).get_point_count() + ensemble.get_half(1).get_point_count();
  if (level_index > 0) {
    levels_[level_index].move->run_sweep(ensemble, sweep.derive_substream("move"));
    if (levels_[level_index].cross_scale_move)
      levels_[level_index].cross_scale_move->run_sweep(ensemble,
                                                       sweep.derive_substream(kCrossScaleMoveStream));
    counters.increment_counter(LadderCounters::kSteps, walker_count);
  }
  if (!mode_jump_ || level_index + 1 < levels_.size()) return;
  counters.increment_counter(LadderCounters::kModeJumpAttempts, walker_count);
  counters.increment_counter(LadderCounters::kModeJumpAcceptances,
                             mode_jump_->run_sweep(ensemble, sweep.derive_substream(kModeJumpStream)));
}

void TemperatureLadder::serialize_schedule(Archive& archive) {
  archive("betas", betas_);
  if (betas_.empty()) return;
  archive("peaks", modes_);
  archive("acceptances", teleport_acceptance_rates_);
}

void TemperatureLadder::serialize_levels(Archive& archive, bool is_simulated) {
  if (archive.is_loading()) levels_ = build_levels(is_simulated, nullptr);
  for (std::size_t k = 0; k < levels_.size(); ++k) archive("rung" + std::to_string(k), levels_[k]);
}

}  // namespace jaunt
