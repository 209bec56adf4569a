#include "sampler/gradient/mode_mixture.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"
#include "sampler/moves/hamiltonian_kernels.hpp"

namespace jaunt {
namespace {

void shift_rows(MatrixView<const double> input, double sign, std::span<const double> shifts,
                MatrixView<double> output) {
  for (int r = 0; r < input.row_count; ++r) {
    std::transform(input[r], input[r] + input.column_count, output[r],
                   [shift = sign * shifts[r]](double value) { return value + shift; });
  }
}

}  // namespace

void ChainMode::whiten_points(MatrixView<const double> z, MatrixView<double> u) const {
  shift_rows(z, -1, mean, u);
  metric.whiten_displacements(u, u);
}

void ChainMode::unwhiten_points(MatrixView<const double> u, MatrixView<double> z) const {
  metric.unwhiten_displacements(u, z);
  shift_rows(z, 1, mean, z);
}

std::vector<double> ChainMode::compute_log_densities(MatrixView<const double> z) const {
  thread_local PaddedMatrix<double> u;
  u.reshape(z.row_count, z.column_count);
  whiten_points(z, u);
  std::vector<double> log_densities(z.column_count);
  compute_column_dot_products(u, u, log_densities.data());
  const double max_log_density = -metric.get_log_determinant() - z.row_count * kLogTwoPi / 2;
  for (double& value : log_densities) value = max_log_density - value / 2;
  return log_densities;
}

void ChainMode::compute_potential_gradients(MatrixView<const double> z, MatrixView<double> gradients) const {
  shift_rows(z, -1, mean, gradients);
  metric.multiply_precision(gradients, gradients);
}

void ChainMode::serialize(Archive& archive) {
  archive("mean", mean);
  archive("metric", metric);
  archive("weight", weight);
  archive("step_size", step_size);
  archive("integration_time", integration_time);
}

std::vector<double> ModeMixture::compute_log_densities(MatrixView<const double> z) const {
  std::vector<double> log_densities(z.column_count, -kInfinity);
  for (const ChainMode& mode : modes) {
    const std::vector<double> terms = mode.compute_log_densities(z);
    for (std::size_t i = 0; i < terms.size(); ++i)
      log_densities[i] = compute_log_add_exp(log_densities[i], std::log(mode.weight) + terms[i]);
  }
  return log_densities;
}

std::vector<double> ModeMixture::compute_log_responsibilities(std::size_t mode_index,
                                                              MatrixView<const double> z) const {
  if (modes.size() == 1) return std::vector(z.column_count, 0.0);
  std::vector<double> values = modes[mode_index].compute_log_densities(z);
  const std::vector<double> log_densities = compute_log_densities(z);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] += std::log(modes[mode_index].weight) - log_densities[i];
  return values;
}

std::size_t ModeMixture::select_mode(double fraction) const {
  std::size_t mode_index = 0;
  while (mode_index + 1 < modes.size() && fraction >= modes[mode_index].weight)
    fraction -= modes[mode_index++].weight;
  return mode_index;
}

}  // namespace jaunt
