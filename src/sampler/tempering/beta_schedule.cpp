#include "sampler/tempering/beta_schedule.hpp"

#include <cmath>
#include <mdspan>
#include <ranges>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// Returns betas from 1 to `last_beta`, in equal steps of log beta of at most `max_log_step`, limited to 48
// steps.
std::vector<double> make_geometric_schedule(double last_beta, double max_log_step) {
  const double step_count = std::min(std::ceil(std::abs(std::log(last_beta)) / max_log_step), 48.0);
  std::vector<double> betas{1};
  for (int k = 1; k <= step_count; ++k) betas.push_back(std::pow(last_beta, k / step_count));
  return betas;
}

// For each pair of modes, returns the larger of two betas: that at which their centers are one standard
// deviation of the wider mode apart, and that at which one center's log density exceeds the other mode's
// Gaussian by only `margin`. At a smaller beta one mode dominates the other everywhere, and the swaps of the
// dominated mode's walkers are rejected.
PaddedMatrix<double> compute_overlap_betas(const LaplaceMixture& modes, double margin) {
  const int mode_count = static_cast<int>(modes.size());
  PaddedMatrix<float> squared_distances(mode_count, mode_count);
  for (int j = 0; j < mode_count; ++j)
    modes[j].gaussian.compute_squared_mahalanobis(modes.mode_centers.get_view().get_z(),
                                                  squared_distances[j]);
  const auto compute_beta_limit = [&](int dominant_index, int dominated_index) {
    return std::max(1.0,
                    2 * (modes[dominant_index].log_density - modes[dominated_index].log_density + margin)) /
           squared_distances[dominant_index][dominated_index];
  };
  PaddedMatrix<double> betas(mode_count, mode_count);
  for (int j = 0; j < mode_count; ++j) {
    for (int k = 0; k < j; ++k)
      betas[j][k] = betas[k][j] = std::max(compute_beta_limit(j, k), compute_beta_limit(k, j));
  }
  return betas;
}

// If `uses_mode_jumps`, returns the largest beta at which any two modes overlap. Otherwise returns the
// largest beta at which the overlap graph of the modes is connected.
double compute_min_beta(const LaplaceMixture& modes, bool uses_mode_jumps) {
  const PaddedMatrix<double> overlap_betas =
      compute_overlap_betas(modes, uses_mode_jumps ? 2 + modes[0].gaussian.get_dimension() / 2.0 : 1);
  std::vector<double> connection_betas(modes.size());
  auto unconnected_modes = std::ranges::to<std::vector>(std::views::iota(0, static_cast<int>(modes.size())));
  double first_overlap_beta = 0, fully_connected_beta = connection_betas[0] = 0.5;
  while (!unconnected_modes.empty()) {
    const int next_mode_index =
        std::ranges::max(unconnected_modes, {}, [&](int k) { return connection_betas[k]; });
    fully_connected_beta = std::min(fully_connected_beta, connection_betas[next_mode_index]);
    std::erase(unconnected_modes, next_mode_index);
    for (const int k : unconnected_modes)
      first_overlap_beta =
          std::max(first_overlap_beta,
                   connection_betas[k] = std::max(connection_betas[k], overlap_betas[next_mode_index][k]));
  }
  return uses_mode_jumps ? std::clamp(first_overlap_beta, fully_connected_beta, 0.5) : fully_connected_beta;
}

double compute_min_scale(const LaplaceMixture& modes) {
  double min_scale = 1;
  for (const LaplaceMode& mode : modes.components) {
    const int d = mode.gaussian.get_dimension();
    for (int r = 0; r < d; ++r)
      min_scale = std::min(min_scale, mode.gaussian.get_cholesky_factor()[r * (d + 1)]);
  }
  return min_scale;
}

// Maps a swap rate to a distance that is additive along the ladder. It approximates the rejection rate when
// that is small.
double compute_communication_barrier(double rate) { return std::atanh(std::clamp(1 - rate, 1e-3, 0.999)); }

}  // namespace

ModeJumpRates estimate_mode_jump_rates(const TemperatureLevel& level, const RandomKey& key) {
  const ParameterSpace& space = level.target->context.get_space();
  const std::size_t mode_count = level.mixture.get_mode_count(),
                    draws_per_mode = std::max<std::size_t>(192 / mode_count, 4);
  PaddedMatrix<float> normals(space.get_dimension(), draws_per_mode);
  fill_normal(key, 0, normals);
  const ReplicatedPoints buffer(space, draws_per_mode * mode_count);
  const WalkerView points = buffer.get_view();
  for (std::size_t k = 0; k < mode_count; ++k) {
    PaddedMatrix<double> z(space.get_dimension(), draws_per_mode);
    copy_rows(normals.get_view(), z.get_view());
    level.mixture.modes[k].gaussian.unwhiten(z, z);
    copy_rows(z.get_view(), points.get_z().slice_columns(k * draws_per_mode, draws_per_mode));
  }
  level.target->evaluate_distributed(points, level.target->context.model.on_error);

  const std::mdspan log_densities(points.get_log_density(), mode_count, draws_per_mode);
  // Returns log(target density / Gaussian density), up to a constant per mode.
  const auto compute_log_weight = [&](std::size_t k, std::size_t i) {
    double value = log_densities[k, i];
    for (int r = 0; r < normals.get_row_count(); ++r) value += square(normals[r][i]) / 2;
    return std::max(value, -1e300);
  };
  const auto dominant_mode_index = static_cast<std::size_t>(
      std::ranges::max_element(level.mixture.mode_masses) - level.mixture.mode_masses.begin());
  ModeJumpRates rates{0, 1};
  for (std::size_t k = 0; k < mode_count; ++k) {
    std::vector<double> log_weights(draws_per_mode);
    for (std::size_t i = 0; i < draws_per_mode; ++i) log_weights[i] = compute_log_weight(k, i);
    const double max_log_weight = std::ranges::max(log_weights);
    double weight_sum = 0, acceptance_sum = 0, similarity_sum = 0;
    for (std::size_t i = 0; i < draws_per_mode; ++i) {
      weight_sum += std::exp(log_weights[i] - max_log_weight);
      for (std::size_t j = 0; j < i; ++j) {
        acceptance_sum += 2 * std::exp(std::min(log_weights[i], log_weights[j]) - max_log_weight);
        similarity_sum += 2 * std::exp(-std::abs(log_weights[i] - log_weights[j] -
                                                 compute_log_weight(dominant_mode_index, i) +
                                                 compute_log_weight(dominant_mode_index, j)) /
                                       2);
      }
    }
    const auto other_draw_count = static_cast<double>(draws_per_mode - 1);
    rates.independence_rate +=
        level.mixture.mode_masses[k] * acceptance_sum / (weight_sum * other_draw_count);
    if (level.mixture.mode_masses[k] > 1e-3)
      rates.affine_rate =
          std::min(rates.affine_rate, similarity_sum / (other_draw_count * (other_draw_count + 1)));
  }
  return rates;
}

std::vector<double> make_initial_beta_schedule(const EvaluationContext& context, const LaplaceMixture& modes,
                                               const Tempering& tempering, bool uses_affine_jumps,
                                               const RandomKey& key) {
  if (!tempering.temperatures.empty()) {
    std::vector<double> betas{1};
    for (const double temperature : tempering.temperatures) {
      if (temperature != 1) betas.push_back(1 / temperature);
    }
    std::ranges::sort(betas, {}, [](double beta) { return std::abs(std::log(beta)); });
    return betas;
  }
  if (tempering.ladder == "power") {
    std::vector<double> betas = make_geometric_schedule(
        square(compute_min_scale(modes)) / 4, 2.38 / std::sqrt(context.get_space().get_dimension()));
    betas.push_back(0);
    return betas;
  }
  const auto estimate_jump_rate = [&](double beta) {
    const ModeJumpRates rates =
        estimate_mode_jump_rates(TemperatureLevel(context, modes, false, beta, 0), key);
    return uses_affine_jumps ? rates.affine_rate : rates.independence_rate;
  };
  if (tempering.ladder == "hat") {
    // A mode becomes less Gaussian as beta decreases, so mode jumps may require a larger last_beta.
    double last_beta = compute_min_beta(modes, tempering.leaps);
    while (tempering.leaps && last_beta < 0.2 && estimate_jump_rate(last_beta) < 0.2) last_beta *= 4;
    return make_geometric_schedule(last_beta, std::log(8.0));
  }
  double best_rate = 0, last_beta = uses_affine_jumps ? 1 : 2;
  for (auto beta = static_cast<std::int64_t>(last_beta); best_rate < 0.5 && beta <= 1 << 22; beta *= 2) {
    const double rate = estimate_jump_rate(static_cast<double>(beta));
    if (rate <= 1.05 * best_rate) continue;
    best_rate = rate;
    last_beta = static_cast<double>(beta);
  }
  return make_geometric_schedule(last_beta, std::log(3.0));
}

std::optional<std::vector<double>> adapt_beta_schedule(std::span<const double> betas,
                                                       std::span<const double> swap_rates,
                                                       double target_rate) {
  if (swap_rates.empty()) return std::nullopt;
  std::vector<double> cumulative_barrier{0};
  for (const double rate : swap_rates)
    cumulative_barrier.push_back(cumulative_barrier.back() + compute_communication_barrier(rate));
  const double interval_count =
      std::clamp(std::ceil(cumulative_barrier.back() / compute_communication_barrier(target_rate)), 1.0,
                 kMaxLevelCount - 1.0);
  if (std::ranges::min(swap_rates) > 0.6 * target_rate &&
      static_cast<double>(swap_rates.size()) <= 1.3 * interval_count)
    return std::nullopt;

  // Interpolate in log(beta + offset). The offset allows a schedule to end at beta = 0.
  const double offset = betas.back() == 0 ? betas[betas.size() - 2] / 20 : 0;
  std::vector<double> new_betas{1};
  for (int interval_index = 1; interval_index < interval_count; ++interval_index) {
    const double barrier = cumulative_barrier.back() * interval_index / interval_count;
    const std::size_t k =
        std::ranges::upper_bound(cumulative_barrier, barrier) - cumulative_barrier.begin() - 1;
    const double fraction =
        (barrier - cumulative_barrier[k]) / (cumulative_barrier[k + 1] - cumulative_barrier[k]);
    new_betas.push_back(
        (betas[k] + offset) * std::pow((betas[k + 1] + offset) / (betas[k] + offset), fraction) - offset);
  }
  new_betas.push_back(betas.back());
  return new_betas;
}

}  // namespace jaunt
