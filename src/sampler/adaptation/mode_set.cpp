#include "sampler/adaptation/mode_set.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

namespace jaunt {
namespace {

constexpr double kMinLogMassFraction = -600;  // Keeps the weights of components above underflow.
// A change below the standard error of a mode weight is no reason to refine further.
constexpr double kMinMovedMassFraction = 1e-3;
// A cluster keeps the network of the mode that contributed most to it, if they share this much of their mass.
constexpr double kMinSharedMassFraction = 0.9;

}  // namespace

double ModeSet::compute_log_evidence() const {
  double log_sum = -kInfinity;
  for (const ModeFit& mode : modes) log_sum = compute_log_add_exp(log_sum, mode.log_mass);
  return log_sum;
}

bool ModeSet::recluster_modes() {
  const double log_evidence = compute_log_evidence();
  std::erase_if(modes, [&](const ModeFit& mode) {
    return mode.log_mass + mode.log_mass_margin < log_evidence + kNegligibleLogMassFraction;
  });
  const auto get_mass_fraction = [&](const ModeFit& mode) {
    return std::exp(std::max(mode.log_mass - log_evidence, kMinLogMassFraction));
  };
  std::vector<GaussianComponent> components;
  std::vector<std::size_t> mode_indices;
  for (std::size_t k = 0; k < modes.size(); ++k) {
    for (const GaussianComponent& component : modes[k].fit.proposal.components) {
      components.push_back({component.weight * get_mass_fraction(modes[k]), component.gaussian});
      mode_indices.push_back(k);
    }
  }
  struct Cluster {
    std::vector<GaussianComponent> components;
    std::map<std::size_t, double> mass_by_mode;
    double mass = 0;
  };
  std::map<int, Cluster> clusters;
  for (const auto [label, component, mode_index] :
       std::views::zip(cluster_components(components), components, mode_indices)) {
    Cluster& cluster = clusters[label];
    cluster.components.push_back(component);
    cluster.mass_by_mode[mode_index] += component.weight;
    cluster.mass += component.weight;
  }

  std::vector<ModeFit> reclustered_modes;
  bool has_mass_moved = false;
  for (Cluster& cluster : clusters | std::views::values) {
    const auto [dominant_index, shared_mass] =
        *std::ranges::max_element(cluster.mass_by_mode, {}, [](const auto& entry) { return entry.second; });
    ModeFit mode = modes[dominant_index];
    const double max_mass = std::max(cluster.mass, get_mass_fraction(mode));
    has_mass_moved = has_mass_moved || max_mass - shared_mass > kMinMovedMassFraction;
    if (cluster.mass_by_mode.size() > 1 || cluster.components.size() != mode.fit.proposal.components.size()) {
      for (GaussianComponent& component : cluster.components) component.weight /= cluster.mass;
      if (shared_mass < kMinSharedMassFraction * max_mass)
        mode.fit = {{match_moments(cluster.components), {}}};
      mode.fit.proposal.components = std::move(cluster.components);
      mode.log_mass = log_evidence + std::log(cluster.mass);
    }
    reclustered_modes.push_back(std::move(mode));
  }
  std::ranges::stable_sort(reclustered_modes, std::greater(), &ModeFit::log_mass);
  modes = std::move(reclustered_modes);
  return has_mass_moved;
}

void ModeSet::serialize(Archive& archive) {
  archive("chart", parameterization);
  archive("islands", modes);
  std::vector<ModeFit> negligible_modes;  // Formats 1 and 2 store them for the mode search.
  archive("minor", negligible_modes);
}

}  // namespace jaunt
