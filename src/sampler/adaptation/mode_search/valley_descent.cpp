#include "sampler/adaptation/mode_search/valley_descent.hpp"

#include <cmath>

namespace jaunt {
namespace {

// Relative to the sphere's radius. The density is smooth on that scale, and the step must exceed any noise.
constexpr double kValleyDifferenceStep = 1e-4;

}  // namespace

ValleyDescent::ValleyDescent(const SearchSpace& space, SpherePoints starts, bool has_gradient)
    : positions_(std::move(starts)),
      remaining_step_count_(count_descent_steps(space.get_dimension())),
      request_{{}, has_gradient ? 1 : 0} {
  update_request(space);
}

Eigen::Index ValleyDescent::get_position_index() const {
  return (remaining_step_count_ - 1) * positions_.offsets.cols() /
         count_descent_steps(positions_.center.size());
}

double ValleyDescent::get_difference_step() const {
  return kValleyDifferenceStep * positions_.offsets.col(get_position_index()).norm();
}

void ValleyDescent::update_request(const SearchSpace& space) {
  Eigen::VectorXd point = positions_.get_point(get_position_index());
  space.move_into_bounds(point);
  request_.points = point.replicate(1, request_.gradient_count > 0 ? 1 : point.size() + 1);
  if (request_.gradient_count == 0)
    request_.points.rightCols(point.size()).diagonal().array() += get_difference_step();
}

void ValleyDescent::resume(const SearchSpace& space, const OptimumCatalog& catalog,
                           const Eigen::MatrixXd& explained_directions, RandomStream& random) {
  const Eigen::VectorXd point = request_.points.col(0);
  const double value = request_.values[0];
  const auto d = static_cast<double>(point.size());
  const Eigen::VectorXd gradient =
      request_.gradient_count > 0
          ? Eigen::VectorXd(request_.gradients.col(0))
          : (request_.values.tail(point.size()).array() - value) / get_difference_step();
  const double gradient_norm = gradient.stableNorm(),
               radius = positions_.offsets.col(get_position_index()).norm();
  if (!std::isfinite(value + gradient_norm) || gradient_norm == 0) {
    remaining_step_count_ = 0;
    return;
  }
  const Eigen::VectorXd direction = gradient / gradient_norm;

  const double mismatch = catalog.match_gradient(point, value, gradient, true).mismatch;
  if (mismatch > catalog.get_mismatch_tolerance()) {
    // A narrow mode is steep for its height. That matters most in low dimensions, where directions say least.
    constexpr double kSteepnessDimensionScale = 150, kMaxSteepnessExponent = 3;
    const double steepness = gradient_norm * radius / (std::abs(catalog.get_max_peak() - value) + d);
    // The tails of a curved mode also mismatch, but along a few directions that recur.
    constexpr double kMinNovelty = 0.01;
    const double novelty =
        explained_directions.cols() == 0
            ? 1
            : 1 + kMinNovelty -
                  square(std::max((explained_directions.transpose() * direction).maxCoeff(), 0.0));
    const double score =
        mismatch * novelty *
        std::pow(steepness, std::min(kSteepnessDimensionScale / square(d), kMaxSteepnessExponent));
    if (score > best_score_)
      std::tie(best_score_, best_point_, best_direction_) = std::tuple(score, point, direction);
  }

  positions_.descend_point(get_position_index(), direction, random);
  if (--remaining_step_count_ > 0) update_request(space);
}

void ValleyDescent::serialize(Archive& archive) {
  archive("positions", positions_);
  archive("remaining_step_count", remaining_step_count_);
  archive("request", request_);
  archive("best_point", best_point_);
  archive("best_direction", best_direction_);
  archive("best_score", best_score_);
}

}  // namespace jaunt
