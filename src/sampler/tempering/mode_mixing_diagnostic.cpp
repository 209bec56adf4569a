#include "sampler/tempering/mode_mixing_diagnostic.hpp"

#include <cmath>
#include <mdspan>

#include "core/numbers.hpp"
#include "parallel/reproducible_sum.hpp"

namespace jaunt {
namespace {

// `table` has one row per initial mode, and one column per current mode.
double compute_max_total_variation(std::mdspan<const std::int64_t, std::dextents<std::size_t, 2>> table) {
  const std::size_t mode_count = table.extent(0);
  std::vector<double> initial_mode_counts(mode_count), current_mode_counts(mode_count);
  double total_count = 0;
  for (std::size_t initial_mode = 0; initial_mode < mode_count; ++initial_mode) {
    for (std::size_t current_mode = 0; current_mode < mode_count; ++current_mode) {
      for (double* sum :
           {&initial_mode_counts[initial_mode], &current_mode_counts[current_mode], &total_count})
        *sum += static_cast<double>(table[initial_mode, current_mode]);
    }
  }
  // If all walkers have the same initial mode, the table only shows whether any walker changed mode.
  if (std::ranges::max(initial_mode_counts) == total_count)
    return mode_count > 1 && std::ranges::max(current_mode_counts) == total_count ? 1 : 0;
  double max_distance = 0;
  for (std::size_t initial_mode = 0; initial_mode < mode_count; ++initial_mode) {
    double distance = 0;
    for (std::size_t current_mode = 0; initial_mode_counts[initial_mode] > 0 && current_mode < mode_count;
         ++current_mode) {
      const auto joint_count = static_cast<double>(table[initial_mode, current_mode]);
      distance += std::abs(joint_count / initial_mode_counts[initial_mode] -
                           (current_mode_counts[current_mode] - joint_count) /
                               (total_count - initial_mode_counts[initial_mode])) /
                  2;
    }
    max_distance = std::max(max_distance, distance);
  }
  return max_distance;
}

}  // namespace

void ModeMixingDiagnostic::record_mode_occupancy(TemperatureLevel& target_level) {
  const std::size_t mode_count = target_level.mixture.get_mode_count();
  std::vector<std::int64_t> joint_counts(mode_count * mode_count);
  const std::mdspan table(joint_counts.data(), mode_count, mode_count);
  for (const int h : {0, 1}) {
    const WalkerView walkers = target_level.ensemble.get_half(h);
    for (std::size_t i = 0; i < walkers.get_point_count(); ++i)
      ++table[target_level.replica_states[h].get_initial_modes()[i],
              static_cast<std::size_t>(walkers.get_mode_indices()[i])];
  }
  target_level.target->context.communicator.all_reduce_sum(joint_counts);
  contingency_table_.resize(joint_counts.size());
  std::ranges::transform(contingency_table_, joint_counts, contingency_table_.begin(), std::plus());
}

bool ModeMixingDiagnostic::check_mixing(TemperatureLevel& target_level, const LaplaceMixture& modes) {
  contingency_table_.resize(modes.size() * modes.size());
  total_variation_ =
      compute_max_total_variation(std::mdspan(contingency_table_.data(), modes.size(), modes.size()));
  contingency_table_.clear();

  PaddedMatrix<double> log_density_deficits(2, target_level.ensemble.get_half(0).get_point_count() +
                                                   target_level.ensemble.get_half(1).get_point_count());
  std::size_t index = 0;
  for (const int h : {0, 1}) {
    const WalkerView walkers = target_level.ensemble.get_half(h);
    for (std::size_t i = 0; i < walkers.get_point_count(); ++i, ++index) {
      log_density_deficits[0][index] =
          modes[static_cast<std::size_t>(walkers.get_mode_indices()[i])].log_density -
          walkers.get_log_density()[i];
      log_density_deficits[1][index] = square(log_density_deficits[0][index]);
    }
  }
  const std::vector<double> sums =
      reduce_reproducibly(target_level.target->context.communicator, log_density_deficits);
  const auto walker_count = static_cast<double>(target_level.ensemble.get_partition().get_walker_count());
  const double previous_mean = std::exchange(mean_log_density_deficit_, sums[0] / walker_count);
  const double variance = std::max(sums[1] / walker_count - square(mean_log_density_deficit_), 0.5);
  return has_mixed_modes() &&
         !(square(mean_log_density_deficit_ - previous_mean) > square(3.0) * 2 * variance / walker_count);
}

void ModeMixingDiagnostic::serialize(Archive& archive) {
  archive("table", contingency_table_);
  archive("remaining", total_variation_);
  archive("depth", mean_log_density_deficit_);
}

}  // namespace jaunt
