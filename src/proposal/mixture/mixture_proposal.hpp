#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "proposal/autoregressive/autoregressive_density.hpp"
#include "proposal/gaussian/gaussian_mixture.hpp"

namespace jaunt {

/// An autoregressive density, and the Gaussian that defines the whitened coordinates on which it operates.
struct AutoregressiveComponent {
  Gaussian gaussian;
  AutoregressiveDensity network;

  void compute_log_density(MatrixView<const double> z, float* output) const;
  void serialize(Archive& archive) {
    archive("frame", gaussian);
    archive("network", network);
  }
};

/// The normalized proposal density of one mode: a mixture of an optional autoregressive component, Gaussian
/// components and a Student t tail.
struct ModeProposal {
  Gaussian gaussian;  ///< The mode's mean and covariance, which scale the Student t tail and local moves.
  std::vector<GaussianComponent> components;
  std::optional<AutoregressiveComponent> autoregressive{};
  double tail_weight = 0.03;

  static ModeProposal make_gaussian(const Gaussian& gaussian) { return {gaussian, {{1, gaussian}}}; }
  double get_autoregressive_weight() const { return autoregressive ? 0.94 * (1 - tail_weight) : 0; }
  double get_gaussian_mixture_weight() const { return 1 - tail_weight - get_autoregressive_weight(); }

  void compute_log_density(MatrixView<const double> z, float* output) const;
  void serialize(Archive& archive);
};

/// The proposal behind `kernel = "islands"`. Each complementary walker contributes the ModeProposal of its
/// mode, so the sum over walkers is g = sum_k mixture_weights[k] modes[k], plus broad defensive components of
/// low weight.
struct MixtureProposal {
  std::vector<ModeProposal> modes;
  /// The mode masses estimated during warm-up. They determine each point's mode index.
  std::vector<double> mode_masses;
  /// Student t terms. Their weights are their mixture weights in g.
  std::vector<GaussianComponent> defensive_components;

  std::size_t get_mode_count() const { return modes.size(); }

  /// Returns the Gaussian components of all modes, with each weight multiplied by its mode's mass.
  std::vector<GaussianComponent> collect_components() const;

  /// Returns mixture weights that sum to 1, from the number of complementary walkers in each mode. If
  /// `walker_counts` is empty, uses only `mode_masses`.
  std::vector<double> compute_mixture_weights(std::span<const std::int64_t> walker_counts = {}) const;

  /// Draws from g. Column i of `z` uses the random numbers of index first_index + i. Also writes the padding
  /// columns.
  void draw_points(std::span<const double> mixture_weights, const RandomKey& key, std::uint64_t first_index,
                   MatrixView<double> z) const;

  /// Writes log g and the mode index of each point: exactly z.column_count values of each.
  void compute_log_density(std::span<const double> mixture_weights, MatrixView<const double> z,
                           double* log_proposal_density, double* mode_indices) const;

  void serialize(Archive& archive);
};

}  // namespace jaunt
