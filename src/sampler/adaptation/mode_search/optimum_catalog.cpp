#include "sampler/adaptation/mode_search/optimum_catalog.hpp"

#include <cmath>
#include <ranges>

#include "proposal/gaussian/gaussian_algebra.hpp"
#include "sampler/adaptation/mode_set.hpp"

namespace jaunt {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

// Predictions cost a matrix product for each optimum, so they use only this many of the highest mass.
constexpr std::size_t kMaxComparedOptimumCount = 48;

double compute_bulk_squared_radius(int dimension) {
  return compute_typical_set_squared_radius(dimension) + 2 * dimension;
}

}  // namespace

bool is_in_bulk(int dimension, double squared_distance, double log_density_excess) {
  // The error of an adequate fit grows with the dimension, and its tails may be too heavy.
  constexpr double kExcessTolerance = 1.5, kExcessTolerancePerDimension = 0.1, kTailDeficitRatio = 0.3;
  const double tolerance = kExcessTolerance + kExcessTolerancePerDimension * dimension;
  return squared_distance < compute_bulk_squared_radius(dimension) && log_density_excess < tolerance &&
         -log_density_excess < tolerance + kTailDeficitRatio * std::max(squared_distance - dimension, 0.0);
}

Optimum::Optimum(const SearchSpace& space, LaplaceApproximation approximation) {
  set_approximation(space, std::move(approximation));
}

void Optimum::set_approximation(const SearchSpace& space, LaplaceApproximation approximation) {
  VectorXd center = map_mean(approximation.gaussian);
  space.wrap_periodic(center);
  approximation_ = std::move(approximation);
  if (center != map_mean(get_gaussian())) approximation_.gaussian = move_gaussian(get_gaussian(), center);
  log_mass = approximation_.compute_log_mass() + space.compute_log_density_offset(center);
  if (!std::isfinite(log_mass)) log_mass = -kInfinity;
  log_likelihood_ =
      space.make_points(center, VectorXd::Constant(1, get_peak())).get_view().get_log_likelihood()[0];
  update_cache();
}

void Optimum::update_cache() {
  const int d = get_gaussian().get_dimension();
  const auto factor = map_cholesky_factor(get_gaussian());
  inverse_factor_ = factor.triangularView<Eigen::Lower>().solve(Eigen::MatrixXd::Identity(d, d));
  bulk_half_widths_ = std::sqrt(compute_bulk_squared_radius(d)) * factor.rowwise().norm();
}

VectorXd Optimum::whiten_point(const SearchSpace& space, const Eigen::Ref<const VectorXd>& point) const {
  VectorXd offset = point - map_mean(get_gaussian());
  space.wrap_periodic(offset);
  return inverse_factor_ * offset;
}

bool Optimum::contains_point(const SearchSpace& space, const Eigen::Ref<const VectorXd>& point,
                             double value) const {
  const std::vector<double>& center = get_gaussian().get_mean();
  for (Index r = 0; r < point.size(); ++r) {
    if (std::abs(point[r] - center[r]) > bulk_half_widths_[r] && !space.is_periodic(r)) return false;
  }
  const double squared_distance = whiten_point(space, point).squaredNorm();
  return is_in_bulk(get_gaussian().get_dimension(), squared_distance,
                    value - get_peak() + squared_distance / 2);
}

void Optimum::serialize(Archive& archive) {
  archive("gaussian", approximation_.gaussian);
  archive("peak", approximation_.log_density);
  archive("is_regular", approximation_.is_regular);
  archive("log_likelihood", log_likelihood_);
  archive("log_mass", log_mass);
  archive("representative", representative);
  archive("parent", parent);
  archive("hit_count", hit_count);
  archive("discovery_evaluation_count", discovery_evaluation_count);
  archive("is_maximum", is_maximum);
  archive("is_poor_fit", is_poor_fit);
  archive("is_given", is_given);
  archive("is_transferred", is_transferred);
  if (archive.is_loading()) update_cache();
}

void OptimumCatalog::update_summaries() {
  representatives_.clear();
  log_evidence_ = max_peak_ = -kInfinity;
  for (const auto [index, optimum] : std::views::enumerate(optima)) {
    if (optimum.representative != kNoOptimum) continue;
    representatives_.push_back(static_cast<int>(index));
    log_evidence_ = compute_log_add_exp(log_evidence_, optimum.log_mass);
  }
  std::ranges::stable_sort(representatives_, std::greater(),
                           [&](int index) { return optima[index].log_mass; });
  modes_.assign_range(representatives_ | std::views::take_while([&](int index) {
                        return optima[index].log_mass > log_evidence_ + kNegligibleLogMassFraction;
                      }));
  for (const int index : modes_) max_peak_ = std::max(max_peak_, optima[index].get_peak());
}

double OptimumCatalog::get_mass_fraction(int index) const {
  return std::exp(optima[get_representative(index)].log_mass - log_evidence_);
}

int OptimumCatalog::get_representative(int index) const {
  while (optima[index].representative != kNoOptimum) index = optima[index].representative;
  return index;
}

// A mode that refinement dropped has zero mass. A restart that reaches it makes it a new mode again.
bool OptimumCatalog::can_absorb_restarts(int index) const {
  return !optima[index].is_poor_fit && optima[get_representative(index)].log_mass > -kInfinity;
}

bool OptimumCatalog::is_confirmed(int index) const {
  const Optimum& mode = optima[get_representative(index)];
  return mode.is_given || mode.hit_count >= kConfirmingHitCount;
}

bool OptimumCatalog::is_derived_from(int index, int ancestor) const {
  for (; index != kNoOptimum; index = optima[index].parent) {
    if (get_representative(index) == get_representative(ancestor)) return true;
  }
  return false;
}

bool OptimumCatalog::record_hit(int index, int parent) {
  if (is_derived_from(parent, index)) return false;
  const bool was_confirmed = is_confirmed(index);
  ++optima[get_representative(index)].hit_count;
  return !was_confirmed;
}

void OptimumCatalog::merge_modes(int index, int representative) {
  index = get_representative(index);
  representative = get_representative(representative);
  if (index == representative) return;
  Optimum &merged = optima[index], &mode = optima[representative];
  merged.representative = representative;
  mode.hit_count += merged.hit_count;
  mode.discovery_evaluation_count =
      std::min(mode.discovery_evaluation_count, merged.discovery_evaluation_count);
  mode.is_given = mode.is_given || merged.is_given;
}

bool OptimumCatalog::covers_maximum(int index, bool must_be_regular) const {
  // An unreliable fit can overstate the evidence, so a maximum's mass is compared with the other maxima's.
  const auto max_mass_maximum =
      std::ranges::find_if(representatives_, [&](int other) { return optima[other].is_maximum; });
  return !optima[index].is_maximum && std::ranges::any_of(modes_, [&](int other) {
    const Optimum& maximum = optima[other];
    return maximum.is_maximum && (maximum.get_approximation().is_regular || !must_be_regular) &&
           maximum.log_mass > optima[*max_mass_maximum].log_mass + std::log(kNoticeableMassFraction) &&
           is_in_bulk(maximum.get_gaussian().get_dimension(),
                      optima[index].whiten_point(*space_, map_mean(maximum.get_gaussian())).squaredNorm(), 0);
  });
}

void OptimumCatalog::discard_superseded_fits() {
  const auto is_regular = [&](int index) { return optima[index].get_approximation().is_regular; };
  auto regular_modes = modes_ | std::views::filter(is_regular);
  if (std::ranges::distance(regular_modes) < 2 ||
      optima[*std::next(regular_modes.begin())].log_mass <
          optima[regular_modes.front()].log_mass + std::log(kNoticeableMassFraction))
    return;
  bool has_discarded = false;
  for (const int index : modes_) {
    if (!optima[index].is_poor_fit || !covers_maximum(index, true)) continue;
    optima[index].set_approximation(*space_, {optima[index].get_gaussian(), -kInfinity});
    has_discarded = true;
  }
  if (has_discarded) update_summaries();
}

std::optional<int> OptimumCatalog::find_containing_optimum(const Eigen::Ref<const VectorXd>& point,
                                                           double value, int excluded_index) const {
  std::optional<int> fit_index;
  for (int index = 0; index < std::ssize(optima); ++index) {
    const Optimum& optimum = optima[index];
    if (index == excluded_index || !optimum.contains_point(*space_, point, value) ||
        !can_absorb_restarts(index))
      continue;
    if (optimum.is_maximum) return index;
    fit_index = index;
  }
  return fit_index;
}

std::span<const int> OptimumCatalog::get_compared_optima() const {
  return std::span(representatives_).first(std::min(representatives_.size(), kMaxComparedOptimumCount));
}

std::optional<int> OptimumCatalog::find_nearest_higher_optimum(const VectorXd& point, double value) const {
  std::optional<int> nearest_index;
  double min_squared_distance = kInfinity;
  for (const int index : get_compared_optima()) {
    const double squared_distance = optima[index].whiten_point(*space_, point).squaredNorm();
    if (optima[index].get_peak() <= value || !can_absorb_restarts(index) ||
        !(squared_distance < min_squared_distance))
      continue;
    min_squared_distance = squared_distance;
    nearest_index = index;
  }
  return nearest_index;
}

double OptimumCatalog::predict_value(const Eigen::Ref<const VectorXd>& point, int parent,
                                     double decay_ratio) const {
  const auto predict_by_optimum = [&](int index) {
    return optima[index].get_peak() -
           decay_ratio * optima[index].whiten_point(*space_, point).squaredNorm() / 2;
  };
  double value = parent == kNoOptimum ? -kInfinity : predict_by_optimum(parent);
  for (const int index : get_compared_optima()) {
    if (index != parent && optima[index].get_peak() > value && is_confirmed(index))
      value = std::max(value, predict_by_optimum(index));
  }
  return value;
}

PointRequest OptimumCatalog::predict_points(Eigen::MatrixXd points) const {
  const Index d = points.rows(), point_count = points.cols();
  PointRequest prediction{std::move(points), point_count, VectorXd::Constant(point_count, -kInfinity),
                          Eigen::MatrixXd::Zero(d, point_count)};
  std::vector<int> densest_indices(point_count, kNoOptimum);
  Eigen::MatrixXd offsets(d, point_count), whitened(d, point_count);
  for (const int index : get_compared_optima()) {
    if (!is_confirmed(index)) continue;
    offsets = prediction.points.colwise() - map_mean(optima[index].get_gaussian());
    for (auto offset : offsets.colwise()) space_->wrap_periodic(offset);
    whitened.noalias() = optima[index].get_inverse_factor() * offsets;
    for (Index i = 0; i < point_count; ++i) {
      const double value = optima[index].get_peak() - whitened.col(i).squaredNorm() / 2;
      if (!(value > prediction.values[i])) continue;
      prediction.values[i] = value;
      prediction.gradients.col(i) = -whitened.col(i);
      densest_indices[i] = index;
    }
  }
  for (const auto [i, index] : std::views::enumerate(densest_indices)) {
    if (index != kNoOptimum)
      prediction.gradients.col(i) =
          optima[index].get_inverse_factor().transpose() * prediction.gradients.col(i);
  }
  return prediction;
}

OptimumCatalog::GradientMatch OptimumCatalog::match_gradient(const VectorXd& point, double value,
                                                             const VectorXd& gradient,
                                                             bool is_limited_to_confirmed) const {
  // In low dimensions many gradients are parallel by chance, so their norms are compared too.
  constexpr double kNormMismatchWeight = 0.6;
  // The relative error of a Gaussian mode's predictions, from the barriers and the finite differences.
  constexpr double kExactMismatch = 1e-3, kExactValueTolerance = 0.02;
  const auto d = static_cast<double>(point.size());
  GradientMatch best_match;
  for (const int index : get_compared_optima()) {
    if (is_limited_to_confirmed ? !is_confirmed(index) : !can_absorb_restarts(index)) continue;
    const Optimum& optimum = optima[index];
    const VectorXd expected = -optimum.whiten_point(*space_, point),
                   observed = map_cholesky_factor(optimum.get_gaussian()).transpose() * gradient;
    // In the bulk, where the squared norms are about d, the direction of the gradient is uninformative.
    const double expected_squared_norm = expected.squaredNorm() + d,
                 observed_squared_norm = observed.squaredNorm() + d, product = expected.dot(observed) + d;
    const double mismatch =
        1 - product * std::abs(product) / (expected_squared_norm * observed_squared_norm) +
        kNormMismatchWeight * square(std::log(expected_squared_norm / observed_squared_norm) / d);
    if (!(mismatch < best_match.mismatch)) continue;
    const double deficit = expected.squaredNorm() / 2;
    best_match = {index, mismatch,
                  mismatch < kExactMismatch && deficit > d &&
                      std::abs(optimum.get_peak() - deficit - value) < kExactValueTolerance * deficit};
  }
  return best_match;
}

// Random directions are nearly orthogonal from about 12 dimensions. Below that, a match must be closer.
double OptimumCatalog::get_mismatch_tolerance() const {
  constexpr double kMaxTolerance = 0.15, kOrthogonalityDimension = 12;
  return kMaxTolerance *
         std::min(1.0, square(static_cast<double>(space_->get_dimension()) / kOrthogonalityDimension));
}

void OptimumCatalog::serialize(Archive& archive) {
  archive("optima", optima);
  if (archive.is_loading()) update_summaries();
}

}  // namespace jaunt
