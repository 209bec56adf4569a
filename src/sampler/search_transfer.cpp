#include "sampler/search_transfer.hpp"

#include <algorithm>
#include <cmath>

#include "optimize/laplace_approximation.hpp"
#include "sampler/gradient/chain_warm_up.hpp"

namespace jaunt {

ChainStarts draw_chain_starts(const ModeSearch& search, bool are_exhaustive, const RandomKey& key) {
  constexpr std::size_t kMaxPointCount = 32, kMaxPointsPerMode = 8;
  // A draw at the full width of a Laplace approximation can be far outside a curved or bounded mode.
  constexpr double kRelativeWidth = 0.5;
  const OptimumCatalog& catalog = search.get_catalog();
  const ParameterSpace& space = search.get_space().get_parameter_space();
  // A Laplace approximation can understate a log mass by about the dimension.
  const double min_log_mass = catalog.get_log_evidence() + kNegligibleLogMassFraction - space.get_dimension();
  std::vector<int> modes = catalog.get_representatives();
  std::erase_if(modes, [&](int mode) { return !(catalog.optima[mode].log_mass > min_log_mass); });
  modes.resize(std::min(modes.size(), ChainWarmUp::kMaxModeCount));

  ChainStarts starts{.are_exhaustive = are_exhaustive && !modes.empty()};
  for (const int mode : modes) {
    const Optimum& optimum = catalog.optima[mode];
    const std::size_t point_count = std::min(kMaxPointsPerMode, kMaxPointCount / modes.size());
    const ReplicatedPoints normals = draw_standard_normal_points(space, point_count, key[mode]);
    Eigen::MatrixXd offsets = kRelativeWidth * map_matrix_view(normals.get_view().get_z());
    offsets.col(0).setZero();  // Only the center is known to be in the support.
    const ReplicatedPoints points =
        search.get_space().make_points(unwhiten_points(optimum.get_gaussian(), offsets));
    const double start_count = catalog.is_confirmed(mode) ? kMinModeStartCount
                                                          : static_cast<double>(optimum.hit_count) /
                                                                static_cast<double>(point_count);
    for (std::size_t i = 0; i < point_count; ++i) {
      starts.points.push_back(copy_column_values(points.get_view().get_x(), i));
      starts.start_counts.push_back(start_count);
    }
  }
  return starts;
}

SearchEffort get_search_effort(const ModeSearch& search) {
  Summary summary;
  search.update_summary(summary);
  const auto& [restart_count, evaluation_count, resolution] = summary.search.value();
  return {restart_count, evaluation_count, resolution ? std::llround(3 / *resolution) : 0};
}

}  // namespace jaunt
