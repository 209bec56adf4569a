// BFGS in factored form (Powell 1987). Differences are taken along the columns of the factor, in which the
// curvature is near 1, so a thin oblique ridge and numerical noise cost no accuracy.
#include "optimize/bfgs.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/noise_estimate.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"

namespace jaunt {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// Ill-conditioned problems need a few times d iterations. A run that needs more is diverging.
constexpr int kBaseIterationLimit = 60, kIterationLimitPerDimension = 8;
// A gain below this, in log density, changes no mode's mass noticeably.
constexpr double kStallGain = 3e-3;
constexpr double kStallNoiseRatio = 3;  // A smaller gain may be noise.
// Once the gain is this small a fraction of the gain since the factor was measured, the factor may be stale.
constexpr double kStaleFactorGainRatio = 1e-3;
// A run has converged if measuring the curvatures again leads to less than this gain.
constexpr double kConvergedGain = 0.05;
// The most that a ridge may gain unnoticed over a unit distance. BFGS finds the ridge's direction only after
// an iteration without gain for each direction across it.
constexpr double kMaxHiddenGain = 0.1;
constexpr Index kStallsPerDimension = 2;
// In units of the factor's columns. Its truncation error is far below kStallGain.
constexpr double kMinDifferenceStep = 1e-4;
// The step for second differences, in coordinate units, resolves peaks of a thousandth of the prior's width.
// In units of a measured width it need not be below kMaxCurvatureStep.
constexpr double kCurvatureStep = 1e-4, kMaxCurvatureStep = 1e-2;
// A second difference is usable if it is this many times the noise. Otherwise its step grows by this factor.
constexpr double kCurvatureSignalToNoise = 20;
constexpr int kMaxCurvatureRoundCount = 4, kMaxLineSearchRoundCount = 6;
// A line search tries these multiples of its step at once.
constexpr double kShortStepRatio = 0.25, kLongStepRatio = 3;
// With expected_max_value, the fraction of the remaining gain that a step may predict linearly, and the
// uncertainty of that value.
constexpr double kMaxPredictedGainFraction = 0.6, kExpectedValueMargin = 5;
// The rounding error of a sum of many terms, relative to its magnitude.
constexpr double kRelativeRoundingNoise = 4e-16;

class BfgsOptimizer {
 public:
  BfgsOptimizer(OptimizerStart start, OptimizerState& state) : start_(std::move(start)), state_(state) {
    state_.point = start_.point;
    state_.factor = start_.factor.size() > 0 ? start_.factor : MatrixXd::Identity(dimension_, dimension_);
    inverse_factor_ =
        state_.factor.triangularView<Eigen::Lower>().solve(MatrixXd::Identity(dimension_, dimension_));
  }

  // The factor is measured again after each stall, since the widths may have changed by orders of magnitude.
  Task run() {
    for (bool is_first_stage = true;; is_first_stage = false) {
      if (!is_first_stage) rotate_to_principal_axes();
      co_yield std::ranges::elements_of(rescale_factor());
      const double initial_value = state_.value;
      if (initial_value == -kInfinity) co_return;
      state_.has_converged = slopes_.squaredNorm() < get_stall_gain() && !can_hide_ridge();
      if (state_.has_converged) co_return;
      co_yield std::ranges::elements_of(iterate_until_stalled());
      state_.has_converged =
          !is_first_stage && state_.value - initial_value < kConvergedGain + get_stall_gain();
      if (state_.has_converged || state_.iteration_count >= get_iteration_limit()) co_return;
    }
  }

 private:
  int get_iteration_limit() const {
    return kBaseIterationLimit + kIterationLimitPerDimension * static_cast<int>(dimension_);
  }
  double get_noise() const { return state_.noise + kRelativeRoundingNoise * std::abs(state_.value); }
  double get_stall_gain() const { return kStallGain + kStallNoiseRatio * get_noise(); }

  // Columns that all cross a thin ridge are as short as its width, and the slope along the ridge is tiny in
  // their units. Returns whether the slopes could still yield a noticeable gain over a unit distance.
  bool can_hide_ridge() const {
    if (dimension_ < 2) return false;
    VectorXd lengths = state_.factor.colwise().norm();
    std::ranges::nth_element(lengths, lengths.begin() + 1);
    return slopes_.norm() >
           std::max(kMaxHiddenGain * lengths[1], std::sqrt(static_cast<double>(dimension_) * get_noise()));
  }

  // A direction in which the factor is much too short then has a column of its own.
  void rotate_to_principal_axes() {
    const MatrixXd rotation =
        SymmetricEigendecomposition(state_.factor.transpose().lazyProduct(state_.factor)).eigenvectors;
    state_.factor = state_.factor.lazyProduct(rotation).eval();
    inverse_factor_ = rotation.transpose().lazyProduct(inverse_factor_).eval();
  }

  void record_iteration() {
    state_.gradient.noalias() = inverse_factor_.transpose().lazyProduct(slopes_);
    ++state_.iteration_count;
  }

  // Measures the noise and, along each column of the factor, the slope and the curvature. Scales the columns
  // to unit curvature, but to no more than unit length or a unit Newton step.
  Task rescale_factor() {
    const Eigen::ArrayXd lengths = state_.factor.colwise().norm();
    Eigen::ArrayXd steps = (kCurvatureStep / lengths).min(kMaxCurvatureStep), scales(dimension_);
    slopes_.resize(dimension_);
    auto axes = std::ranges::to<std::vector>(std::views::iota(Index{0}, dimension_));
    for (int round = 0; round < kMaxCurvatureRoundCount && !axes.empty(); ++round) {
      const Index axis_count = std::ssize(axes);
      PointRequest request{state_.point.replicate(1, 2 * axis_count + (round == 0 ? kNoisePointCount : 0))};
      for (Index k = 0; k < axis_count; ++k) {
        request.points.col(2 * k) += steps[axes[k]] * state_.factor.col(axes[k]);
        request.points.col(2 * k + 1) -= steps[axes[k]] * state_.factor.col(axes[k]);
      }
      const VectorXd noise_spacing = state_.factor.lazyProduct(steps.matrix()) / std::sqrt(dimension_);
      for (int i = 0; i < kNoisePointCount && round == 0; ++i)
        request.points.col(2 * axis_count + i) += kNoisePositions[i] * noise_spacing;
      co_yield request;
      if (round == 0) {
        state_.value = request.values[2 * axis_count];
        state_.noise = estimate_noise(&request.values[2 * axis_count]);
      }
      if (state_.value == -kInfinity) co_return;

      std::vector<Index> unresolved_axes;
      for (Index k = 0; k < axis_count; ++k) {
        const Index axis = axes[k];
        const double forward_gain = request.values[2 * k] - state_.value,
                     backward_gain = request.values[2 * k + 1] - state_.value, step = steps[axis];
        // At a boundary of the support, only a slope that leads away from it is of use.
        const bool is_interior = std::isfinite(forward_gain + backward_gain);
        const double second_difference = is_interior ? std::abs(forward_gain + backward_gain) : 0;
        slopes_[axis] = is_interior ? (forward_gain - backward_gain) / (2 * step)
                                    : (std::max(forward_gain, 0.0) - std::max(backward_gain, 0.0)) / step;
        const double min_curvature = lengths[axis] * std::max(lengths[axis], std::abs(slopes_[axis])),
                     curvature = std::max(second_difference / square(step), min_curvature);
        scales[axis] = 1 / std::sqrt(curvature);
        if (is_interior && curvature * square(step) < kCurvatureSignalToNoise * get_noise() &&
            kCurvatureSignalToNoise * step * lengths[axis] < 1) {
          steps[axis] *= kCurvatureSignalToNoise;
          unresolved_axes.push_back(axis);
        }
      }
      axes = std::move(unresolved_axes);
    }
    state_.factor *= scales.matrix().asDiagonal();
    inverse_factor_ = scales.inverse().matrix().asDiagonal() * inverse_factor_;
    slopes_.array() *= scales;
    step_ = 1;
    record_iteration();
  }

  Task iterate_until_stalled() {
    // Ill-conditioning can hide the remaining gain for a number of iterations that grows with the dimension.
    constexpr std::size_t kBaseWindowSize = 2, kDimensionsPerIteration = 8;
    const std::size_t window_size = kBaseWindowSize + dimension_ / kDimensionsPerIteration;
    const double initial_value = state_.value;
    std::deque<double> recent_values{initial_value};
    Index stall_count = 0;
    while (state_.iteration_count < get_iteration_limit()) {
      const VectorXd direction = state_.factor.lazyProduct(slopes_);
      LineSearchResult line_search;
      co_yield std::ranges::elements_of(search_line(direction, line_search));
      if (line_search.best_step == 0 && line_search.retracted_coordinates.empty()) co_return;

      // The gradient is requested at the interpolated maximum, before its value is known.
      VectorXd point = state_.point + line_search.interpolated_step * direction, slopes;
      for (const Index r : line_search.retracted_coordinates)
        point[r] = retract_coordinate(r, state_.point[r]);
      double value = 0;
      co_yield std::ranges::elements_of(differentiate(point, value, slopes));
      if (!(value > std::midpoint(state_.value, line_search.best_value))) {
        if (line_search.best_step == 0) co_return;
        point = state_.point + line_search.best_step * direction;
        co_yield std::ranges::elements_of(differentiate(point, value, slopes));
        if (value == -kInfinity) co_return;
      }
      if (line_search.best_step > 0) step_ = line_search.best_step;
      update_factor(inverse_factor_.lazyProduct(point - state_.point), std::move(slopes));
      state_.point = std::move(point);
      state_.value = value;
      record_iteration();

      recent_values.push_back(value);
      if (recent_values.size() <= window_size) continue;
      const double gain = (value - recent_values.front()) / static_cast<double>(window_size);
      recent_values.pop_front();
      if (gain >= get_stall_gain() + kStaleFactorGainRatio * (value - initial_value)) continue;
      if (value - initial_value > kConvergedGain || !can_hide_ridge() ||
          ++stall_count > kStallsPerDimension * dimension_)
        co_return;
    }
  }

  struct LineSearchResult {
    double best_step = 0, best_value = -kInfinity, interpolated_step = 0;
    std::vector<Index> retracted_coordinates;  ///< Saturated coordinates that are better nearer their range.
  };

  // Halves the distance of a coordinate from the range in which it is not saturated.
  double retract_coordinate(Index r, double value) const {
    return std::midpoint(value, std::copysign(start_.saturation_limits[r], value));
  }

  Task search_line(const VectorXd& direction, LineSearchResult& result) const {
    const double slope = slopes_.squaredNorm();
    const double max_step =
        std::min(start_.max_step / direction.cwiseAbs().maxCoeff(),
                 kMaxPredictedGainFraction *
                     (std::abs(start_.expected_max_value - state_.value) + kExpectedValueMargin) / slope);
    // The maximum of the parabola with the known slope that passes through a trial point.
    const auto interpolate_step = [&](double step, double value) {
      const double shortfall = slope * step - (value - state_.value);
      return shortfall > 0 ? slope * square(step) / (2 * shortfall) : kInfinity;
    };
    std::vector<Index> saturated;
    for (Index r = 0; r < start_.saturation_limits.size(); ++r) {
      if (std::abs(state_.point[r]) > start_.saturation_limits[r]) saturated.push_back(r);
    }
    result.best_value = state_.value;
    double step = std::sqrt(step_);  // Between the previous step and the Newton step.
    for (int round = 0; round < kMaxLineSearchRoundCount && slope > 0 && max_step > 0; ++round) {
      step = std::min(step, max_step);
      std::vector steps{kShortStepRatio * step, step};
      if (step < max_step) steps.push_back(std::min(kLongStepRatio * step, max_step));
      const Index step_count = std::ssize(steps);
      PointRequest request{state_.point.replicate(1, step_count + std::ssize(saturated))};
      for (Index i = 0; i < step_count; ++i) request.points.col(i) += steps[i] * direction;
      for (const auto [i, r] : std::views::enumerate(saturated))
        request.points(r, step_count + i) = retract_coordinate(r, state_.point[r]);
      co_yield request;
      for (const auto [i, r] : std::views::enumerate(std::exchange(saturated, {}))) {
        if (request.values[step_count + i] > state_.value + get_stall_gain())
          result.retracted_coordinates.push_back(r);
      }

      Index best_index = 0;
      if (request.values.head(step_count).maxCoeff(&best_index) > result.best_value) {
        result.best_step = steps[best_index];
        result.best_value = request.values[best_index];
      }
      if (result.best_step == 0) {
        constexpr double kMinShrinkRatio = 1e-3;  // A discontinuity makes the parabola arbitrarily narrow.
        const double ratio = interpolate_step(steps[0], request.values[0]) / steps[0];
        step = steps[0] *
               (ratio > 0 ? std::clamp(ratio, kMinShrinkRatio, kShortStepRatio) : square(kShortStepRatio));
        continue;
      }
      const double interpolated_step =
          std::min(interpolate_step(result.best_step, result.best_value), max_step);
      // Far from the parabola's maximum, the function is not that parabola.
      result.interpolated_step = std::abs(std::log2(interpolated_step / result.best_step)) < 1
                                     ? interpolated_step
                                     : result.best_step;
      if (result.best_step != steps.back() || result.best_step == max_step) co_return;
      step = square(kLongStepRatio) * result.best_step;
    }
  }

  // Writes the value at `point`, and the slopes there along the columns of the factor.
  Task differentiate(VectorXd point, double& value, VectorXd& slopes) const {
    // This step balances the noise against the truncation error at unit curvature.
    const double step = std::max(kMinDifferenceStep, 2 * std::sqrt(get_noise()));
    PointRequest request{point.replicate(1, start_.has_gradient ? 1 : dimension_ + 1),
                         start_.has_gradient ? 1 : 0};
    if (!start_.has_gradient) request.points.rightCols(dimension_) += step * state_.factor;
    co_yield request;
    value = request.values[0];
    // At unit curvature, a forward difference is too low by half of its step.
    slopes = start_.has_gradient
                 ? VectorXd(state_.factor.transpose().lazyProduct(request.gradients.col(0)))
                 : VectorXd((request.values.tail(dimension_).array() - value) / step + step / 2);
    slopes = slopes.array().isFinite().select(slopes, 0);
  }

  // Multiplies the factor by I + s v', which is the BFGS update for the whitened `step` s.
  void update_factor(const VectorXd& step, VectorXd slopes) {
    const VectorXd slope_change = slopes_ - slopes;
    const double curvature = step.dot(slope_change);
    // Without measurable concavity along the step, the update would not be positive definite.
    constexpr double kMinRelativeSlopeChange = 1e-3;
    if (curvature > kMinRelativeSlopeChange * std::abs(step.dot(slopes_)) && std::isfinite(curvature)) {
      const VectorXd v = step / (std::sqrt(curvature) * step.norm()) - slope_change / curvature;
      const VectorXd displacement = state_.factor.lazyProduct(step),
                     inverse_row = inverse_factor_.transpose().lazyProduct(v) / (1 + v.dot(step));
      state_.factor.noalias() += displacement.lazyProduct(v.transpose());
      inverse_factor_.noalias() -= step.lazyProduct(inverse_row.transpose());
      slopes += step.dot(slopes) * v;
    }
    slopes_ = std::move(slopes);
  }

  OptimizerStart start_;
  OptimizerState& state_;
  Index dimension_ = start_.point.size();
  MatrixXd inverse_factor_;
  VectorXd slopes_;  ///< The gradient along the columns of the factor.
  double step_ = 1;  ///< The last step, as a multiple of the Newton step.
};

}  // namespace

Task maximize_function(OptimizerStart start, OptimizerState& state) {
  BfgsOptimizer optimizer(std::move(start), state);
  co_yield std::ranges::elements_of(optimizer.run());
}

}  // namespace jaunt
