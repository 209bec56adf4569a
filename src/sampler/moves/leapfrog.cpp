#include "sampler/moves/leapfrog.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"
#include "sampler/moves/hamiltonian_kernels.hpp"

namespace jaunt {
namespace {

/// Classifies one trajectory from its energy after each step.
class EnergyMonitor {
 public:
  EnergyMonitor(double kinetic_energy, double log_density)
      : previous_kinetic_energy_(kinetic_energy),
        min_energy_(kinetic_energy - log_density),
        max_energy_(min_energy_) {}

  TrajectoryOutcome::Status record_step(double kinetic_energy, double log_density,
                                        StabilityCriterion criterion) {
    using enum TrajectoryOutcome::Status;
    // An unstable step can overflow the parameters, which also gives zero density. Unlike a step across the
    // boundary of the support, it begins with a kick that multiplies the kinetic energy.
    constexpr double kMinUnstableKickEnergy = 50;
    if (log_density == -kInfinity)
      return kinetic_energy < 2 * previous_kinetic_energy_ + kMinUnstableKickEnergy ? outside_support
                                                                                    : unstable;
    previous_kinetic_energy_ = kinetic_energy;
    const double energy = kinetic_energy - log_density;
    if (!criterion.allows_energy_decrease) min_energy_ = std::min(min_energy_, energy);
    max_energy_ = std::max(max_energy_, energy);
    return std::isfinite(energy) && max_energy_ - min_energy_ < criterion.max_energy_range ? stable
                                                                                           : unstable;
  }

 private:
  double previous_kinetic_energy_, min_energy_, max_energy_;
};

}  // namespace

std::vector<TrajectoryOutcome> integrate_trajectories(const Target& target, const LowRankMetric& metric,
                                                      int step_count, StabilityCriterion criterion,
                                                      const TrajectoryBatch& batch) {
  using enum TrajectoryOutcome::Status;
  const WalkerView points = batch.points;
  const std::size_t trajectory_count = points.get_point_count();
  thread_local PaddedMatrix<double> velocities, accelerations, scalars;
  velocities.reshape(points.dimension, trajectory_count);
  accelerations.reshape(points.dimension, trajectory_count);
  scalars.reshape(3, trajectory_count);
  double *step_sizes = scalars[0], *initial_energies = scalars[1], *kinetic_energies = scalars[2];
  std::ranges::copy(batch.step_sizes, step_sizes);
  const PhaseSpaceView state{points.get_z(),  batch.momenta, velocities,
                             batch.gradients, accelerations, step_sizes};

  metric.multiply_covariance(batch.momenta, velocities);
  metric.multiply_covariance(batch.gradients, accelerations);
  compute_column_dot_products(batch.momenta, velocities, initial_energies);
  std::vector<EnergyMonitor> monitors;
  monitors.reserve(trajectory_count);
  for (std::size_t i = 0; i < trajectory_count; ++i)
    monitors.emplace_back(initial_energies[i] /= 2, points.get_log_density()[i]);

  std::vector<TrajectoryOutcome> outcomes(trajectory_count);
  std::size_t stable_count = trajectory_count;
  for (int step = 0; step < step_count && stable_count > 0; ++step) {
    apply_kick_and_drift(state);
    for (std::size_t i = 0; i < trajectory_count; ++i) {
      // Outside the support of every prior, so the model is not evaluated.
      if (outcomes[i].status != stable) points.get_z()[0][i] = kInfinity;
    }
    target.evaluate_with_gradients(points, batch.gradients, target.context.model.on_error);
    metric.multiply_covariance(batch.gradients, accelerations);
    apply_kick(state, kinetic_energies);
    for (std::size_t i = 0; i < trajectory_count; ++i) {
      if (outcomes[i].status != stable) continue;
      const auto status =
          monitors[i].record_step(kinetic_energies[i], points.get_log_density()[i], criterion);
      outcomes[i] = {status, status == stable ? initial_energies[i] - kinetic_energies[i] : -kInfinity};
      stable_count -= status == stable ? 0 : 1;
    }
  }
  return outcomes;
}

}  // namespace jaunt
