#include "sampler/adaptation/mode_search/candidate_generator.hpp"

#include <cmath>
#include <ranges>

#include "model/priors/parameter_layout.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"
#include "sampler/adaptation/mode_search/gaussian_mapping.hpp"

namespace jaunt {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// A set costs about as much as a restart in 5 to 10 dimensions.
constexpr Index kCandidateCount = 128;
// Symmetries and translations are discrete, so fewer draws cover them.
constexpr Index kDiscreteCandidateCount = 32;
// A redraw places this many candidates in each width of the parent, up to a limit.
constexpr double kRedrawsPerWidth = 0.5;
constexpr Index kMinRedrawCandidateCount = 16, kMaxRedrawCandidateCount = 512;

double draw_log_uniform_value(double low, double high, RandomStream& random) {
  return low * std::pow(high / low, random.draw_uniform());
}

void resize_candidates(CandidateSet& candidates, Index dimension, Index count, int parent) {
  candidates.request.points.resize(dimension, count);
  candidates.parents.assign(count, parent);
}

}  // namespace

CandidateSet CandidateGenerator::draw_candidates(StartFamily family, std::int64_t trial_index) const {
  CandidateSet candidates{family, trial_index};
  RandomStream random(key_, trial_index);
  switch (family) {
    case StartFamily::valley:
      draw_predicted_valleys(candidates, random);
      break;
    case StartFamily::among_modes:
      draw_among_modes(candidates, random);
      predict_values(candidates);
      break;
    case StartFamily::redraw:
      draw_redrawn_points(candidates, random);
      break;
    case StartFamily::symmetry:
      draw_symmetric_copies(candidates, random);
      break;
    case StartFamily::translation:
      draw_translations(candidates, random);
      break;
    case StartFamily::cold:
      draw_cold_points(candidates, random);
      break;
    case StartFamily::log_scale:
      draw_log_scale_points(candidates, random);
      break;
    default:
      resize_candidates(candidates, space_->get_dimension(), kCandidateCount, kNoOptimum);
      for (auto point : candidates.request.points.colwise()) point = space_->draw_prior_point(random);
  }
  return candidates;
}

// A third of the sets are ranked by density instead, which favors the nearby modes.
void CandidateGenerator::predict_values(CandidateSet& candidates) const {
  if (candidates.trial_index % 3 != 0)
    candidates.predicted_values = catalog_->predict_points(candidates.request.points).values;
}

MatrixXd CandidateGenerator::get_preconditioner(const CandidateSet& candidates, Index index) const {
  const int parent = candidates.parents[index];
  if (candidates.family != StartFamily::cold && candidates.family != StartFamily::translation &&
      candidates.family != StartFamily::symmetry)
    return {};
  const Gaussian& gaussian = catalog_->optima[parent].get_gaussian();
  if (candidates.family != StartFamily::symmetry) return map_cholesky_factor(gaussian);
  const auto copy = map_gaussian(gaussian, [&](const MatrixXd& y) {
    return symmetries_.apply_random_map(y, RandomStream(key_[candidates.trial_index], index));
  });
  return copy ? MatrixXd(map_cholesky_factor(*copy)) : MatrixXd();
}

// The index is skewed toward the modes of higher mass, but every mode can be drawn.
int CandidateGenerator::draw_mode(RandomStream& random) const {
  const std::vector<int>& modes = catalog_->get_modes();
  return modes[static_cast<std::size_t>(square(random.draw_uniform()) * static_cast<double>(modes.size()))];
}

CandidateGenerator::CenterDistribution CandidateGenerator::summarize_modes() const {
  // The prior's center counts as this fraction of a mode, so that one mode gives a nonzero spread.
  constexpr double kPriorPseudocount = 0.3;
  const std::vector<int>& modes = catalog_->get_modes();
  const auto d = static_cast<double>(space_->get_dimension());
  const double total_weight = static_cast<double>(modes.size()) + kPriorPseudocount;
  VectorXd centroid = VectorXd::Zero(space_->get_dimension());
  for (const int mode : modes) centroid += map_mean(catalog_->optima[mode].get_gaussian()) / total_weight;
  Eigen::ArrayXd sums_of_squares = kPriorPseudocount * centroid.array().square(),
                 log_scales = Eigen::ArrayXd::Zero(centroid.size());
  double max_width = 0;
  for (const int mode : modes) {
    const Optimum& optimum = catalog_->optima[mode];
    sums_of_squares += (map_mean(optimum.get_gaussian()) - centroid).array().square();
    log_scales -= optimum.get_inverse_factor().colwise().norm().transpose().array().log() /
                  static_cast<double>(modes.size() + 1);
    max_width = std::max(max_width, map_cholesky_factor(optimum.get_gaussian()).norm() / std::sqrt(d));
  }
  // The widths of priors are often arbitrary. Those of the modes serve instead, unless they describe the
  // spread of the centers much worse.
  constexpr double kMaxVarianceRatio = 1.5;
  Eigen::ArrayXd scales = (log_scales - log_scales.mean()).exp();
  if (!((sums_of_squares / scales.square()).sum() < kMaxVarianceRatio * sums_of_squares.sum()))
    scales.setOnes();
  const double variance =
      (sums_of_squares / scales.square()).sum() / (d * std::max(total_weight - 1, kPriorPseudocount));
  return {centroid, scales, std::max(std::sqrt(variance), std::min(max_width, 1.0))};
}

// A narrow mode dominates a ball around its own center. In low dimensions, independent points among the modes
// hit that most often. In high dimensions only a long descent far outside reaches a region that it dominates.
SpherePoints CandidateGenerator::draw_descent_starts(RandomStream& random) const {
  constexpr double kMaxInnerProbability = 0.7, kInnerProbabilityDimension = 6;
  constexpr Index kDimensionsPerInnerStep = 4;
  const Index d = space_->get_dimension();
  if (catalog_->get_modes().size() == 1 ||
      random.draw_uniform() >
          std::min(kMaxInnerProbability, kInnerProbabilityDimension / static_cast<double>(d)))
    return draw_outer_point(summarize_modes(), random);
  const Index step_count = std::max<Index>(d / kDimensionsPerInnerStep, 1);
  return draw_inner_points(summarize_modes(), std::max<Index>(count_descent_steps(d) / step_count, 1),
                           random);
}

SpherePoints CandidateGenerator::draw_inner_points(const CenterDistribution& distribution, Index point_count,
                                                   RandomStream& random) const {
  constexpr double kMinScale = 0.5, kMaxScale = 1.6;  // In units of the centers' sd.
  SpherePoints points{distribution.centroid, distribution.scales,
                      MatrixXd(space_->get_dimension(), point_count),
                      catalog_->get_modes().size() == 1 ? catalog_->get_modes().front() : kNoOptimum};
  for (auto offset : points.offsets.colwise()) {
    const double scale = distribution.sd * draw_log_uniform_value(kMinScale, kMaxScale, random);
    offset = scale * draw_normal_vector(offset.size(), random);
  }
  return points;
}

SpherePoints CandidateGenerator::draw_outer_point(const CenterDistribution& distribution,
                                                  RandomStream& random) const {
  // The centroid of one mode is no guide to the others.
  constexpr double kCentroidProbability = 0.75, kSingleModeCentroidProbability = 0.3;
  const bool has_one_mode = catalog_->get_modes().size() == 1;
  const double centroid_probability = has_one_mode ? kSingleModeCentroidProbability : kCentroidProbability;
  constexpr double kPriorCenterProbability = 0.12;
  // The scales, in units of the centers' sd, run from among the modes to where their spread no longer
  // matters.
  constexpr double kMinSphereScale = 1, kMaxSphereScale = 2.5, kMaxSphereScalePerDimension = 0.4,
                   kFarSphereProbability = 0.4;
  constexpr double kMinModeScale = 3;  // In units of the mode's width: outside its bulk.
  const Index d = space_->get_dimension();
  SpherePoints point{VectorXd::Zero(d), VectorXd::Ones(d), draw_normal_vector(d, random)};
  const double selector = random.draw_uniform();
  if (selector < centroid_probability) {
    const bool is_far = random.draw_uniform() < kFarSphereProbability;
    const double max_scale =
        (kMaxSphereScale + (is_far ? kMaxSphereScalePerDimension * static_cast<double>(d) : 0)) *
        distribution.sd;
    point.center = distribution.centroid;
    point.scales = distribution.scales;
    if (has_one_mode) point.parent = catalog_->get_modes().front();
    point.offsets *= draw_log_uniform_value(kMinSphereScale * distribution.sd,
                                            std::min(max_scale, std::max(distribution.sd, 1.0)), random);
  } else if (selector < 1 - kPriorCenterProbability) {
    point.parent = draw_mode(random);
    const Gaussian& gaussian = catalog_->optima[point.parent].get_gaussian();
    const double width = map_cholesky_factor(gaussian).norm() / std::sqrt(d);
    point.center = map_mean(gaussian);
    point.offsets *= draw_log_uniform_value(std::min(kMinModeScale * width, 1.0), 1, random);
  }
  return point;
}

// Descends the modes' Gaussians, which needs no evaluation. So the set has a descent for each evaluation that
// a ValleyDescent spends on one gradient.
void CandidateGenerator::draw_predicted_valleys(CandidateSet& candidates, RandomStream& random) const {
  constexpr double kInnerProbability = 0.4;
  const Index d = space_->get_dimension(), step_count = count_descent_steps(d), descent_count = d + 1;
  const CenterDistribution distribution = summarize_modes();
  std::vector<SpherePoints> positions;
  positions.reserve(descent_count);
  for (Index i = 0; i < descent_count; ++i)
    positions.push_back(random.draw_uniform() < kInnerProbability ? draw_inner_points(distribution, 1, random)
                                                                  : draw_outer_point(distribution, random));
  resize_candidates(candidates, d, step_count * descent_count, kNoOptimum);
  candidates.predicted_values.resize(step_count * descent_count);
  for (Index first = 0; first < step_count * descent_count; first += descent_count) {
    auto points = candidates.request.points.middleCols(first, descent_count);
    for (const auto& [i, position] : std::views::enumerate(positions)) {
      points.col(i) = position.get_point(0);
      space_->move_into_bounds(points.col(i));
      candidates.parents[first + i] = position.parent;
    }
    const PointRequest prediction = catalog_->predict_points(points);
    candidates.predicted_values.segment(first, descent_count) = prediction.values;
    for (auto&& [i, position] : std::views::enumerate(positions))
      position.descend_point(0, prediction.gradients.col(i), random);
  }
}

// Half of the points are on spheres, mostly inner ones. A quarter are draws from a widened mode, and a
// quarter are near the line through a mode and the prior's center, where a nearly sign-symmetric model has
// another mode.
void CandidateGenerator::draw_among_modes(CandidateSet& candidates, RandomStream& random) const {
  constexpr double kMinWidening = 2, kMaxWidening = 12;
  constexpr double kMinLinePosition = -2, kMaxLinePosition = 1, kMaxLineScatter = 0.7;
  const Index d = space_->get_dimension();
  const CenterDistribution distribution = summarize_modes();
  resize_candidates(candidates, d, kCandidateCount, kNoOptimum);
  for (Index i = 0; i < kCandidateCount; ++i) {
    auto point = candidates.request.points.col(i);
    candidates.parents[i] = draw_mode(random);
    const Gaussian& gaussian = catalog_->optima[candidates.parents[i]].get_gaussian();
    if (i % 2 == 0) {
      const SpherePoints position =
          i % 8 == 0 ? draw_outer_point(distribution, random) : draw_inner_points(distribution, 1, random);
      point = position.get_point(0);
      candidates.parents[i] = position.parent;
    } else if (const VectorXd normals = draw_normal_vector(d, random); i % 4 == 1) {
      point = unwhiten_points(gaussian, draw_log_uniform_value(kMinWidening, kMaxWidening, random) * normals);
    } else {
      const double position = std::lerp(kMinLinePosition, kMaxLinePosition, random.draw_uniform());
      point = position * map_mean(gaussian) + kMaxLineScatter * square(random.draw_uniform()) * normals;
    }
    space_->move_into_bounds(point);
  }
}

// Chooses among the best few optima. A mode is confirmed only by starts that were not derived from it, so
// most draws exclude the descendants of the unconfirmed mode of highest mass.
int CandidateGenerator::draw_redraw_parent(RandomStream& random) const {
  constexpr double kExclusionProbability = 0.6, kSelectionProbability = 0.35;
  const std::vector<int>& modes = catalog_->get_modes();
  const auto unconfirmed =
      std::ranges::find_if_not(modes, [&](int mode) { return catalog_->is_confirmed(mode); });
  const bool excludes_descendants =
      unconfirmed != modes.end() && random.draw_uniform() < kExclusionProbability;
  for (const int index : catalog_->get_representatives()) {
    if (excludes_descendants && catalog_->is_derived_from(index, *unconfirmed)) continue;
    if (random.draw_uniform() < kSelectionProbability) return index;
  }
  return modes.front();
}

// Scans one coordinate over its prior, as a periodogram does. A new peak in it moves the loosely constrained
// coordinates of the same component, such as a phase, so those are sometimes redrawn too.
void CandidateGenerator::draw_redrawn_points(CandidateSet& candidates, RandomStream& random) const {
  constexpr double kComponentRedrawProbability = 0.3, kPeriodicRedrawProbability = 0.5;
  constexpr Index kMaxPhaseDistance = 2;         // A phase is declared this near to its frequency.
  constexpr double kUnrelatedRedrawCount = 0.5;  // On average. Each lowers the density of a good candidate.
  const Index d = space_->get_dimension();
  const int parent = draw_redraw_parent(random);
  const Gaussian& gaussian = catalog_->optima[parent].get_gaussian();
  const Eigen::ArrayXd widths = map_cholesky_factor(gaussian).rowwise().norm().array().min(1);
  // A narrow coordinate has room for many peaks. The cube gives one at 1e-3 of the prior's width 500 times
  // the weight of an unconstrained one.
  const Eigen::ArrayXd weights = (1 - widths.log()).cube();
  Index scanned = 0;
  for (double remaining = random.draw_uniform() * weights.sum();
       scanned + 1 < d && remaining > weights[scanned];)
    remaining -= weights[scanned++];
  const double count = kRedrawsPerWidth * 2 * SearchSpace::kHalfWidth / widths[scanned];
  resize_candidates(
      candidates, d,
      static_cast<Index>(std::clamp<double>(count, kMinRedrawCandidateCount, kMaxRedrawCandidateCount)),
      parent);

  Eigen::ArrayXd probabilities = Eigen::ArrayXd::Constant(d, kUnrelatedRedrawCount / static_cast<double>(d));
  for (Index r = 0; r < d; ++r) {
    if (symmetries_.belong_to_same_component(r, scanned) ||
        (space_->is_periodic(r) && std::abs(r - scanned) <= kMaxPhaseDistance))
      probabilities[r] = space_->is_periodic(r) ? kPeriodicRedrawProbability : kComponentRedrawProbability;
  }
  probabilities[scanned] = 1;
  for (auto point : candidates.request.points.colwise()) {
    for (Index r = 0; r < d; ++r)
      point[r] = random.draw_uniform() < probabilities[r] ? space_->draw_coordinate(r, random)
                                                          : gaussian.get_mean()[r];
    symmetries_.sort_components(point, random.draw_index(2) == 0);
  }
}

void CandidateGenerator::draw_symmetric_copies(CandidateSet& candidates, RandomStream& random) const {
  resize_candidates(candidates, space_->get_dimension(), kDiscreteCandidateCount, kNoOptimum);
  for (Index i = 0; i < kDiscreteCandidateCount; ++i) {
    candidates.parents[i] = draw_mode(random);
    candidates.request.points.col(i) =
        symmetries_.apply_random_map(map_mean(catalog_->optima[candidates.parents[i]].get_gaussian()),
                                     RandomStream(key_[candidates.trial_index], i));
  }
}

// Periods are constant in x, which y distorts.
void CandidateGenerator::draw_translations(CandidateSet& candidates, RandomStream& random) const {
  const std::vector<int>& modes = catalog_->get_modes();
  constexpr Index kCount = kDiscreteCandidateCount;
  resize_candidates(candidates, space_->get_dimension(), kCount, kNoOptimum);
  MatrixXd centers(space_->get_dimension(), 3 * kCount);
  for (Index i = 0; i < kCount; ++i) {
    const std::size_t subtracted = random.draw_index(modes.size());
    const auto draw_other_mode = [&] {
      return modes[(subtracted + 1 + random.draw_index(modes.size() - 1)) % modes.size()];
    };
    candidates.parents[i] = draw_other_mode();
    for (const auto [k, mode] :
         std::views::enumerate(std::array{candidates.parents[i], draw_other_mode(), modes[subtracted]}))
      centers.col(k * kCount + i) = map_mean(catalog_->optima[mode].get_gaussian());
  }
  const MatrixXd x = space_->compute_model_points(centers);
  candidates.request.points = space_->to_search_space(
      MatrixXd(x.leftCols(kCount) + (x.middleCols(kCount, kCount) - x.rightCols(kCount))));
}

void CandidateGenerator::draw_cold_points(CandidateSet& candidates, RandomStream& random) const {
  // A spike at r standard deviations from the center is most often hit at a scale of r / sqrt(d).
  constexpr double kMinScale = 0.12, kMaxScale = 0.7;
  const int parent = draw_mode(random);
  resize_candidates(candidates, space_->get_dimension(), kCandidateCount, parent);
  for (auto point : candidates.request.points.colwise()) {
    const double scale = draw_log_uniform_value(kMinScale, kMaxScale, random);
    point = scale * draw_normal_vector(point.size(), random);
  }
  candidates.request.points =
      unwhiten_points(catalog_->optima[parent].get_gaussian(), candidates.request.points);
}

// Moves a few elements of a mode or of a prior draw toward a bound or toward zero, by up to 12 decades.
void CandidateGenerator::draw_log_scale_points(CandidateSet& candidates, RandomStream& random) const {
  constexpr double kMinDistanceRatio = 1e-12, kFurtherElementProbability = 1.0 / 3;
  const ParameterSpace& space = space_->get_parameter_space();
  const std::vector<Prior> priors = list_free_element_priors(space.get_parameters());
  resize_candidates(candidates, space_->get_dimension(), kCandidateCount, kNoOptimum);
  for (Index i = 0; i < kCandidateCount; ++i) {
    if (i % 2 == 0) candidates.parents[i] = draw_mode(random);
    candidates.request.points.col(i) = i % 2 == 0
                                           ? map_mean(catalog_->optima[candidates.parents[i]].get_gaussian())
                                           : space_->draw_prior_point(random);
  }
  MatrixXd x = space_->compute_model_points(candidates.request.points);
  for (auto point : x.colwise()) {
    do {
      const std::size_t k = random.draw_index(priors.size());
      const double bound = std::array{priors[k].lower, priors[k].upper, 0.0}[random.draw_index(3)],
                   limit = std::isfinite(bound) && bound != 0
                               ? bound
                               : std::clamp(0.0, priors[k].lower, priors[k].upper);
      double& value = point[space.get_free_elements()[k]];
      if (priors[k].family != PriorFamily::dirichlet)
        value = limit + (value - limit) * draw_log_uniform_value(kMinDistanceRatio, 1, random);
    } while (random.draw_uniform() < kFurtherElementProbability);
  }
  candidates.request.points = space_->to_search_space(x);
}

}  // namespace jaunt
