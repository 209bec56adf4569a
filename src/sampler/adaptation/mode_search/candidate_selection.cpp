#include "sampler/adaptation/mode_search/candidate_selection.hpp"

#include <cmath>
#include <ranges>

#include "sampler/adaptation/mode_set.hpp"
#include "stats/resampling.hpp"

namespace jaunt {
namespace {

// A known mode explains a point unless the point is denser, by this margin, than if the mode's log density
// fell only half as fast as its Gaussian's.
constexpr double kExplainedMargin = 1, kExplainedDecayRatio = 0.5;
// Far from the modes, an unknown one changes the deficit by a much smaller ratio.
constexpr double kExcessDecayRatio = 0.8;
// The relative error of the deficit that a Laplace approximation predicts far from a Gaussian mode.
constexpr double kGaussianTolerance = 0.04;
// Only the best candidates are examined, since each comparison with the catalog costs more than a cheap
// model.
constexpr std::size_t kExaminedCandidateCount = 32;

// Returns log(predicted deficit / actual deficit), where a deficit is the distance below the highest peak. An
// unknown mode raises this even where its density is negligible.
std::vector<double> compute_deficit_ratios(const OptimumCatalog& catalog, const CandidateSet& candidates) {
  const PointRequest& request = candidates.request;
  const auto compute_deficit = [&](double value) {
    return std::max(catalog.get_max_peak() - value, 0.0) + static_cast<double>(request.points.rows());
  };
  std::vector<double> ratios(request.values.size(), -kInfinity);
  for (Eigen::Index i = 0; i < request.values.size(); ++i) {
    const double predicted = request.values[i] > -kInfinity ? candidates.predicted_values[i] : 0;
    ratios[i] = predicted > -kInfinity
                    ? std::log(compute_deficit(predicted) / compute_deficit(request.values[i]))
                    : -compute_deficit(request.values[i]);
  }
  return ratios;
}

}  // namespace

CandidateSelection select_candidates(const SearchSpace& space, const OptimumCatalog& catalog,
                                     const CandidateSet& candidates) {
  const PointRequest& request = candidates.request;
  const bool ranks_by_excess = candidates.predicted_values.size() > 0;
  std::vector<double> scores = ranks_by_excess ? compute_deficit_ratios(catalog, candidates)
                                               : std::vector(request.values.begin(), request.values.end());
  // The barrier would hide a peak that is many decades from the prior's bulk until a candidate was at its
  // top.
  if (candidates.family == StartFamily::log_scale) {
    const ReplicatedPoints points = space.make_points(request.points, request.values);
    for (std::size_t i = 0; i < scores.size(); ++i)
      scores[i] = scores[i] > -kInfinity ? points.get_view().get_log_likelihood()[i] : -kInfinity;
  }
  // A copy of a mode is about as high as that mode, so one set can reveal several.
  const bool is_copying =
      candidates.family == StartFamily::symmetry || candidates.family == StartFamily::translation;
  CandidateSelection selection;
  if (ranks_by_excess)
    selection.predicted_fraction =
        static_cast<double>(std::ranges::count_if(
            scores, [](double ratio) { return std::abs(ratio) < kGaussianTolerance; })) /
        static_cast<double>(scores.size());
  for (const std::size_t rank_index : find_top_indices(scores, kExaminedCandidateCount)) {
    const auto i = static_cast<Eigen::Index>(rank_index);
    const double value = request.values[i];
    const int parent = candidates.parents[i];
    const bool is_followed = !selection.start_indices.empty() || !selection.hits.empty();
    if (value == -kInfinity ||
        (is_followed && !(is_copying && value > catalog.get_max_peak() + kNegligibleLogMassFraction)))
      break;
    if (const auto index = catalog.find_containing_optimum(request.points.col(i), value)) {
      if (!catalog.is_confirmed(*index) && !catalog.is_derived_from(parent, *index) &&
          !std::ranges::contains(selection.hits | std::views::values, *index))
        selection.hits.emplace_back(i, *index);
      continue;
    }
    const auto is_same_copy = [&](Eigen::Index other) {
      const Optimum& optimum = catalog.optima[parent];
      const Eigen::VectorXd center =
          Eigen::VectorXd::Map(optimum.get_gaussian().get_mean().data(), space.get_dimension());
      return optimum.contains_point(space, center + request.points.col(i) - request.points.col(other),
                                    optimum.get_peak());
    };
    const double decay_ratio = candidates.family == StartFamily::valley ? 1 - kGaussianTolerance
                               : ranks_by_excess                        ? kExcessDecayRatio
                                                                        : kExplainedDecayRatio;
    const bool is_explained =
        candidates.family != StartFamily::log_scale &&
        value <= catalog.predict_value(request.points.col(i), parent, decay_ratio) + kExplainedMargin;
    if (!is_explained && std::ranges::none_of(selection.start_indices, is_same_copy))
      selection.start_indices.push_back(i);
  }
  return selection;
}

}  // namespace jaunt
