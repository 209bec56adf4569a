#include "sampler/adaptation/mode_search/mode_transfer.hpp"

#include <ranges>

#include "sampler/adaptation/mode_search/gaussian_mapping.hpp"
#include "sampler/adaptation/parameterization_selection.hpp"
#include "sampler/adaptation/proposal_batch.hpp"

namespace jaunt {
namespace {

using Eigen::MatrixXd;

// A Laplace approximation can underestimate the log mass of a skewed or curved mode by this much, plus the
// dimension.
constexpr double kLaplaceLogMassMargin = 3;

// Returns for each point the mode that contains it and predicts the highest density there. Unless
// `must_match_density` holds for the point, only its position matters.
std::vector<std::optional<std::size_t>> assign_points_to_modes(const ModeSet& mode_set, WalkerView points,
                                                               const auto& must_match_density) {
  const std::size_t point_count = points.get_point_count();
  std::vector<std::optional<std::size_t>> mode_indices(point_count);
  std::vector<double> max_log_densities(point_count, -kInfinity);
  std::vector<float> log_densities(pad_to_lanes(point_count));
  for (const auto [k, mode] : std::views::enumerate(mode_set.modes)) {
    const std::vector<float> squared_distances = compute_nearest_distances(
        mode.fit.proposal.components | std::views::transform(&GaussianComponent::gaussian), points.get_z(),
        std::numeric_limits<float>::max());
    if (std::ranges::none_of(squared_distances,
                             [&](float distance) { return is_in_bulk(points.dimension, distance, 0); }))
      continue;
    mode.fit.proposal.compute_log_density(points.get_z(), log_densities.data());
    for (std::size_t i = 0; i < point_count; ++i) {
      const double log_density = mode.log_mass + log_densities[i],
                   excess = must_match_density(i) ? points.get_log_density()[i] - log_density : 0;
      if (log_density > max_log_densities[i] && is_in_bulk(points.dimension, squared_distances[i], excess))
        std::tie(mode_indices[i], max_log_densities[i]) = std::pair(k, log_density);
    }
  }
  return mode_indices;
}

ReplicatedPoints make_model_points(const ParameterSpace& space, const Parameterization& parameterization,
                                   const MatrixXd& z) {
  ReplicatedPoints points(space, z.cols());
  const WalkerView view = points.get_view();
  map_matrix_view(view.get_z()) = z;
  space.to_model_space(parameterization, view.get_z(), view.get_x(), view.get_log_prior());
  return points;
}

// Returns the z of `points` in `parameterization`, and NaN for a point outside the prior's support.
MatrixXd compute_sampler_points(const ParameterSpace& space, const Parameterization& parameterization,
                                ReplicatedPoints points) {
  const WalkerView view = points.get_view();
  const Eigen::ArrayXd log_priors =
      Eigen::ArrayXd::Map(view.get_log_prior(), static_cast<Eigen::Index>(view.get_point_count()));
  points.reparameterize(space, parameterization);
  MatrixXd z = map_matrix_view(view.get_z());
  for (Eigen::Index i = 0; i < z.cols(); ++i) {
    if (!std::isfinite(log_priors[i])) z.col(i).setConstant(std::nan(""));
  }
  return z;
}

ReplicatedPoints make_center_points(const SearchSpace& space, const OptimumCatalog& catalog) {
  MatrixXd centers(space.get_dimension(), std::ssize(catalog.optima));
  Eigen::VectorXd peaks(centers.cols());
  for (const auto [i, optimum] : std::views::enumerate(catalog.optima)) {
    centers.col(i) = map_mean(optimum.get_gaussian());
    peaks[i] = optimum.get_peak();
  }
  return space.make_points(centers, peaks);
}

std::optional<Optimum> make_fitted_optimum(const SearchSpace& space, const Parameterization& parameterization,
                                           const ModeFit& mode) {
  const auto gaussian = map_gaussian(mode.get_gaussian(), [&](const MatrixXd& z) {
    return space.to_search_space(make_model_points(space.get_parameter_space(), parameterization, z));
  });
  if (!gaussian) return std::nullopt;
  Optimum optimum(space, {*gaussian, mode.log_mass + gaussian->get_max_log_density() -
                                         space.compute_log_density_offset(map_mean(*gaussian))});
  optimum.is_given = true;
  optimum.is_maximum = false;
  return optimum;
}

// Returns `parameterization` with each branch cut away from the modes of `catalog`.
Parameterization avoid_branch_cuts(const SearchSpace& space, const OptimumCatalog& catalog,
                                   Parameterization parameterization) {
  constexpr std::size_t kDrawsPerMode = 32;
  std::vector<WeightedModeSample> samples;
  for (const int mode : catalog.get_modes()) {
    const ReplicatedPoints normals =
        draw_standard_normal_points(space.get_parameter_space(), kDrawsPerMode, RandomKey(mode));
    samples.push_back({space.make_points(unwhiten_points(catalog.optima[mode].get_gaussian(),
                                                         map_matrix_view(normals.get_view().get_z()))),
                       std::vector(kDrawsPerMode, catalog.get_mass_fraction(mode) / kDrawsPerMode)});
  }
  return select_branch_cuts(space.get_parameter_space(), std::move(parameterization), samples);
}

// Keeps the Gaussian components of the fitted modes, and discards their networks.
void change_parameterization(const ParameterSpace& space, const Parameterization& parameterization,
                             AdaptationState& state) {
  const auto map_points = [&](const MatrixXd& z) {
    return compute_sampler_points(space, parameterization,
                                  make_model_points(space, state.mode_set.parameterization, z));
  };
  std::vector<ModeFit> modes;
  for (const ModeFit& mode : state.mode_set.modes) {
    std::vector<GaussianComponent> components;
    for (const auto& [weight, gaussian] : mode.fit.proposal.components) {
      if (auto image = map_gaussian(gaussian, map_points)) components.push_back({weight, std::move(*image)});
    }
    if (components.size() == mode.fit.proposal.components.size())
      modes.push_back({{{match_moments(components), components}}, mode.log_mass, mode.log_mass_margin});
  }
  state.mode_set.modes = std::move(modes);
  state.reparameterize(space, parameterization);
}

}  // namespace

std::vector<std::optional<std::size_t>> find_containing_modes(const ParameterSpace& space,
                                                              const ModeSet& mode_set,
                                                              ReplicatedPoints points) {
  points.reparameterize(space, mode_set.parameterization);
  return assign_points_to_modes(mode_set, points.get_view(), [](std::size_t) { return true; });
}

std::vector<int> import_fitted_modes(const SearchSpace& space, const ModeSet& mode_set,
                                     OptimumCatalog& catalog) {
  std::vector<int> optimum_indices(mode_set.modes.size(), kNoOptimum);
  if (!catalog.optima.empty()) {
    // A mode that was fitted from an optimum is that optimum's, even if it does not reproduce the peak.
    const ReplicatedPoints centers =
        make_center_points(space, catalog)
            .copy_reparameterized(space.get_parameter_space(), mode_set.parameterization);
    const auto mode_indices = assign_points_to_modes(
        mode_set, centers.get_view(), [&](std::size_t i) { return !catalog.optima[i].is_transferred; });
    const double min_log_mass = mode_set.compute_log_evidence() + kNegligibleLogMassFraction;
    for (const int index : catalog.get_representatives()) {
      if (!mode_indices[index] || catalog.optima[index].is_superseded()) {
        // A dropped optimum is forgotten, so that it can be found again, unless its own mass is negligible.
        if (Optimum& optimum = catalog.optima[index];
            optimum.is_transferred && optimum.log_mass > min_log_mass)
          optimum.log_mass = -kInfinity;
        continue;
      }
      int& representative = optimum_indices[*mode_indices[index]];
      if (representative == kNoOptimum) representative = index;
      catalog.merge_modes(index, representative);
    }
  }
  for (const auto& [mode, index] : std::views::zip(mode_set.modes, optimum_indices)) {
    if (index == kNoOptimum) {
      std::optional<Optimum> optimum = make_fitted_optimum(space, mode_set.parameterization, mode);
      if (!optimum) continue;
      index = static_cast<int>(catalog.optima.size());
      catalog.optima.push_back(std::move(*optimum));
    }
    catalog.optima[index].log_mass = mode.log_mass;
    catalog.optima[index].is_transferred = true;
    catalog.optima[index].is_poor_fit = !catalog.optima[index].is_maximum && mode.log_mass_margin > 0;
  }
  catalog.update_summaries();
  return optimum_indices;
}

bool export_new_modes(const SearchSpace& space, std::span<const int> optimum_indices, OptimumCatalog& catalog,
                      AdaptationState& state) {
  const double margin = kLaplaceLogMassMargin + static_cast<double>(space.get_dimension());
  const auto new_modes = std::ranges::to<std::vector>(
      catalog.get_representatives() | std::views::filter([&](int index) {
        const Optimum& optimum = catalog.optima[index];
        return !optimum.is_transferred &&
               optimum.log_mass + margin > catalog.get_log_evidence() + kNegligibleLogMassFraction;
      }));
  if (new_modes.empty()) return false;
  for (std::size_t k = optimum_indices.size(); k-- > 0;) {
    if (optimum_indices[k] != kNoOptimum && catalog.optima[optimum_indices[k]].is_superseded())
      state.mode_set.modes.erase(state.mode_set.modes.begin() + static_cast<std::ptrdiff_t>(k));
  }

  // The parameterization that annealing or refinement chose stays, unless their modes have little of the
  // mass.
  const ParameterSpace& parameter_space = space.get_parameter_space();
  const bool keeps_transforms =
      state.mode_set.compute_log_evidence() > catalog.get_log_evidence() - kLaplaceLogMassMargin;
  const Parameterization parameterization = avoid_branch_cuts(
      space, catalog, keeps_transforms ? state.mode_set.parameterization : space.get_parameterization());
  if (parameterization != state.mode_set.parameterization)
    change_parameterization(parameter_space, parameterization, state);
  for (const int index : new_modes) {
    Optimum& optimum = catalog.optima[index];
    optimum.is_transferred = true;
    const auto gaussian = map_gaussian(optimum.get_gaussian(), [&](const MatrixXd& y) {
      return compute_sampler_points(parameter_space, parameterization, space.make_points(y));
    });
    if (gaussian)
      state.mode_set.modes.push_back({{ModeProposal::make_gaussian(*gaussian)}, optimum.log_mass, margin});
  }
  return true;
}

}  // namespace jaunt
