#pragma once

#include <Eigen/Core>

#include "sampler/adaptation/adaptation_state.hpp"

namespace jaunt {

/// One side of one coordinate of a mode, on which the posterior may have a long tail.
struct TailStart {
  Eigen::VectorXd point;  ///< The draw that contributes most to that tail.
  /// Along that coordinate, with the inverse of the mode's standard deviation as its length.
  Eigen::VectorXd direction;
};

/// Returns the few sides whose tails are heaviest in the sample buffer, if heavier than a Gaussian's.
std::vector<TailStart> select_tail_starts(const AdaptationState& state);

}  // namespace jaunt
