#include "sampler/adaptation/mode_search/search_space.hpp"

#include <cmath>
#include <numeric>
#include <ranges>

#include "core/numbers.hpp"
#include "model/priors/parameter_layout.hpp"

namespace jaunt {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using SearchInterval = SearchSpace::Interval;

// The distance from a bound, in y, at which the map becomes exponential: 2% of the range. It is linear for
// nearly every mode that the bound does not cut off, and a unit step still spans six decades.
constexpr double kTransitionWidth = 0.04 * SearchSpace::kHalfWidth,
                 kTransitionPosition = SearchSpace::kHalfWidth - kTransitionWidth;

double get_interval_scale(const SearchInterval& interval) {
  return (interval.upper - interval.lower) / (2 * SearchSpace::kHalfWidth);
}

double wrap_coordinate(double y) {
  constexpr double kPeriod = 2 * SearchSpace::kHalfWidth;
  return std::abs(y) < SearchSpace::kHalfWidth ? y : y - kPeriod * std::round(y / kPeriod);
}

// Returns log(dz/dy), relative to the linear range.
double compute_log_tail_slope(const SearchInterval& interval, double y) {
  return interval.is_periodic ? 0 : std::min(kTransitionPosition - std::abs(y), 0.0) / kTransitionWidth;
}

double map_to_interval(const SearchInterval& interval, double y) {
  const double scale = get_interval_scale(interval), center = interval.lower / 2 + interval.upper / 2;
  if (std::abs(y) <= kTransitionPosition) return center + scale * y;
  if (interval.is_periodic)
    return std::clamp(center + scale * wrap_coordinate(y), std::nextafter(interval.lower, center),
                      std::nextafter(interval.upper, center));
  const double distance = scale * kTransitionWidth * std::exp(compute_log_tail_slope(interval, y));
  return y < 0 ? std::max(interval.lower + distance, std::nextafter(interval.lower, center))
               : std::min(interval.upper - distance, std::nextafter(interval.upper, center));
}

double map_from_interval(const SearchInterval& interval, double z) {
  const double scale = get_interval_scale(interval),
               y = (z - (interval.lower / 2 + interval.upper / 2)) / scale;
  if (interval.is_periodic || std::abs(y) <= kTransitionPosition) return y;
  const double distance = y < 0 ? z - interval.lower : interval.upper - z;
  return std::copysign(
      kTransitionPosition - kTransitionWidth * std::log(distance / (scale * kTransitionWidth)), y);
}

auto list_coordinates(const SearchInterval& interval) {
  return std::views::iota(interval.first_coordinate, interval.first_coordinate + interval.coordinate_count);
}

// Returns the fraction of the interval that lies below `y`. Unlike z, it has no rounding error near the
// bound.
double compute_fraction_below(double y) {
  constexpr double kInverseWidth = 0.5 / SearchSpace::kHalfWidth;
  if (std::abs(y) <= kTransitionPosition) return 0.5 + kInverseWidth * y;
  const double fraction =
      kInverseWidth * kTransitionWidth * std::exp((kTransitionPosition - std::abs(y)) / kTransitionWidth);
  return y < 0 ? fraction : 1 - fraction;
}

// Returns the distance of coordinate r of `y` from the bound or ordered neighbor below it, as a fraction of
// the interval. For the coordinate after the interval's last, returns the distance to the upper bound.
double compute_gap(const SearchInterval& interval, const double* y, int r) {
  if (r == interval.first_coordinate + interval.coordinate_count) return compute_fraction_below(-y[r - 1]);
  return compute_fraction_below(y[r]) -
         (r == interval.first_coordinate ? 0 : compute_fraction_below(y[r - 1]));
}

VectorXd compute_interval_barriers(std::span<const SearchInterval> intervals, const MatrixXd& y) {
  // Gaps are multiplied until the product nears underflow, which saves nearly all logarithms.
  constexpr double kMinGapProduct = 1e-100;
  VectorXd barriers = VectorXd::Zero(y.cols());
  for (Index i = 0; i < y.cols() && !intervals.empty(); ++i) {
    double product = 1;
    for (const SearchInterval& interval : intervals) {
      for (int k = 0; k <= interval.coordinate_count && !interval.is_periodic; ++k) {
        product *= compute_gap(interval, y.col(i).data(), interval.first_coordinate + k);
        if (product < kMinGapProduct) barriers[i] += std::log(std::exchange(product, 1));
      }
    }
    barriers[i] += std::log(product);
  }
  return barriers;
}

}  // namespace

SearchSpace::SearchSpace(const ParameterSpace& space)
    : space_(&space),
      parameterization_(space.make_parameterization(TransformKind::normal_score)),
      interval_indices_(space.get_dimension(), -1) {
  const std::vector<Prior> priors = list_free_element_priors(space.get_parameters());
  for (const ParameterSpace::ParameterBlock& block : space.get_blocks()) {
    const Prior& prior = priors[std::ranges::lower_bound(space.get_free_elements(), block.first_element) -
                                space.get_free_elements().begin()];
    const bool is_logarithmic = prior.family == PriorFamily::log_uniform;
    const double lower = is_logarithmic ? std::log(prior.lower) : prior.lower,
                 upper = is_logarithmic ? std::log(prior.upper) : prior.upper;
    // A bound that depends on other parameters is infinite here.
    if ((prior.family != PriorFamily::uniform && !is_logarithmic) || !std::isfinite(upper - lower)) continue;
    intervals_.push_back({block.first_coordinate, block.coordinate_count, lower, upper, block.period > 0});
    if (block.period > 0) periodic_coordinates_.append_range(list_coordinates(intervals_.back()));
    std::fill_n(parameterization_.transforms.begin() + block.first_coordinate, block.coordinate_count,
                is_logarithmic ? TransformKind::log : TransformKind::identity);
    std::fill_n(interval_indices_.begin() + block.first_coordinate, block.coordinate_count,
                intervals_.size() - 1);
  }
}

void SearchSpace::write_sampler_points(const MatrixXd& y, MatrixView<double> z) const {
  if (y.cols() == 0) return;
  map_matrix_view(z) = y;
  for (const Interval& interval : intervals_) {
    for (const int r : list_coordinates(interval)) {
      for (double& value : std::span(z[r], z.column_count)) value = map_to_interval(interval, value);
    }
  }
}

PointBatch SearchSpace::make_batch(const PointRequest& request) const {
  PointBatch batch{parameterization_, ReplicatedPoints(*space_, request.points.cols()),
                   PaddedMatrix<double>(space_->get_dimension(), request.gradient_count)};
  write_sampler_points(request.points, batch.points.get_view().get_z());
  return batch;
}

void SearchSpace::read_batch(const PointBatch& batch, PointRequest& request) const {
  batch.copy_results(request);
  request.values += compute_interval_barriers(intervals_, request.points);
  request.values = request.values.array().isFinite().select(request.values, -kInfinity);
  for (const Interval& interval : intervals_) {
    for (const int r : list_coordinates(interval)) {
      for (Index i = 0; i < request.gradient_count; ++i) {
        const double* y = request.points.col(i).data();
        double& derivative = request.gradients(r, i);
        if (!interval.is_periodic)
          derivative += (1 / compute_gap(interval, y, r) - 1 / compute_gap(interval, y, r + 1)) /
                        (interval.upper - interval.lower);
        derivative *= get_interval_scale(interval) * std::exp(compute_log_tail_slope(interval, y[r]));
      }
    }
  }
}

ReplicatedPoints SearchSpace::make_points(const MatrixXd& y) const {
  ReplicatedPoints points(*space_, y.cols());
  const WalkerView view = points.get_view();
  write_sampler_points(y, view.get_z());
  space_->to_model_space(parameterization_, view.get_z(), view.get_x(), view.get_log_prior());
  return points;
}

ReplicatedPoints SearchSpace::make_points(const MatrixXd& y, const VectorXd& values) const {
  ReplicatedPoints points = make_points(y);
  const WalkerView view = points.get_view();
  const VectorXd log_densities = values - compute_interval_barriers(intervals_, y);
  for (Index i = 0; i < y.cols(); ++i) {
    view.get_log_density()[i] = log_densities[i];
    view.get_log_likelihood()[i] = log_densities[i] - view.get_log_prior()[i];
  }
  return points;
}

MatrixXd SearchSpace::to_search_space(const ReplicatedPoints& points) const {
  if (points.get_point_count() == 0) return {get_dimension(), 0};
  const ReplicatedPoints copy = points.clone();
  const WalkerView view = copy.get_view();
  space_->to_sampler_space(parameterization_, view.get_x(), view.get_z(), view.get_log_prior());
  MatrixXd y = map_matrix_view(view.get_z());
  for (Index i = 0; i < y.cols(); ++i) {
    for (const Interval& interval : intervals_) {
      for (const int r : list_coordinates(interval)) y(r, i) = map_from_interval(interval, y(r, i));
    }
    if (!(view.get_log_prior()[i] > -kInfinity)) y.col(i).setConstant(std::nan(""));
  }
  return y;
}

MatrixXd SearchSpace::compute_model_points(const MatrixXd& y) const {
  return map_matrix_view(make_points(y).get_view().get_x());
}

MatrixXd SearchSpace::to_search_space(const MatrixXd& x) const {
  ReplicatedPoints points(*space_, x.cols());
  const MatrixView<double> elements = points.get_view().get_x();
  map_matrix_view(elements) = x;
  for (const ParameterSpace::ParameterBlock& block : space_->get_blocks()) {
    const double lower = parameterization_.branch_cuts[block.first_coordinate];
    for (double& value :
         std::span(elements[block.first_element], block.period > 0 ? elements.column_count : 0))
      value -= block.period * std::floor((value - lower) / block.period);
  }
  return to_search_space(points);
}

double SearchSpace::compute_log_density_offset(const VectorXd& y) const {
  double offset = -compute_interval_barriers(intervals_, y)[0];
  for (const Interval& interval : intervals_) {
    for (const int r : list_coordinates(interval))
      offset += std::log(get_interval_scale(interval)) + compute_log_tail_slope(interval, y[r]);
  }
  return offset;
}

void SearchSpace::wrap_periodic(Eigen::Ref<VectorXd> y) const {
  for (const int r : periodic_coordinates_) y[r] = wrap_coordinate(y[r]);
}

void SearchSpace::move_into_bounds(Eigen::Ref<VectorXd> y) const {
  for (const Interval& interval : intervals_) {
    const std::span values(y.data() + interval.first_coordinate, interval.coordinate_count);
    for (double& value : values)
      value = interval.is_periodic ? value : std::clamp(value, -kTransitionPosition, kTransitionPosition);
    std::ranges::sort(values);
  }
}

VectorXd SearchSpace::get_linear_limits() const {
  VectorXd limits(get_dimension());
  for (Index r = 0; r < limits.size(); ++r)
    limits[r] = interval_indices_[r] < 0 || is_periodic(r) ? kInfinity : kTransitionPosition;
  return limits;
}

double SearchSpace::draw_coordinate(Index coordinate, RandomStream& random) const {
  if (interval_indices_[coordinate] < 0) return random.draw_normal();
  const Interval& interval = intervals_[interval_indices_[coordinate]];
  return map_from_interval(interval, std::lerp(interval.lower, interval.upper, random.draw_uniform()));
}

VectorXd SearchSpace::draw_prior_point(RandomStream& random) const {
  VectorXd y(get_dimension());
  for (Index r = 0; r < y.size(); ++r) y[r] = draw_coordinate(r, random);
  for (const Interval& interval : intervals_)
    std::sort(y.data() + interval.first_coordinate,
              y.data() + interval.first_coordinate + interval.coordinate_count);
  return y;
}

}  // namespace jaunt
