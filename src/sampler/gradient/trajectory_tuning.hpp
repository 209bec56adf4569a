#pragma once

#include <span>

#include "sampler/gradient/draw_window.hpp"
#include "sampler/gradient/mode_mixture.hpp"

namespace jaunt {

/// Moves the step size of each mode toward `target_rejection_rate`, from the mean acceptance probability of
/// its chains. A `gain` of 1 would reach the target at once if rejections were proportional to the squared
/// step size. A smaller step does not keep a trajectory in the support, so if most leave it, this shortens
/// the integration time instead.
void adapt_mode_step_sizes(ChainView chains, double target_rejection_rate, double gain, ModeMixture& mixture);

/// Adapts the step size of each chain separately, as chains far from equilibrium require. Sets the step size
/// of `mode` to the median, and the chains' step factors relative to it.
void adapt_chain_step_sizes(ChainView chains, ChainMode& mode);

/// Returns the factor by which the integration time of the chains `members` should change. It compares the
/// jumps of the slowest coordinates in the short and in the long trajectories of `window`, and is 1 where
/// their ESS per gradient is highest.
double compute_time_correction(const DrawWindow& window, std::span<const std::size_t> members);

}  // namespace jaunt
