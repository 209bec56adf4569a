#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "sampler/moves/low_rank_metric.hpp"

namespace jaunt {

/// Centered positions and the centered gradients of the log density at them, one pair per column.
struct CenteredDraws {
  Eigen::MatrixXd positions, gradients;
};

/// Returns the scales (Var z / Var gradient)^(1/4). They are exact for a Gaussian with independent
/// coordinates, wherever the draws are. No variance exceeds that of the positions by more than
/// `max_inflation`, and a coordinate that does not vary keeps its entry of `previous_scales`.
///
/// First shortens the outlying columns of `draws`, as measured in `previous_scales`.
std::vector<double> fit_metric_scales(CenteredDraws& draws, std::span<const double> previous_scales,
                                      double max_inflation);

/// Corrects fit_metric_scales() in the span of the leading singular vectors of the scaled positions and
/// gradients. There the covariance is the geometric mean of Cov z and (Cov gradient)^-1, which minimizes the
/// Fisher divergence to a Gaussian. Time and memory are linear in the dimension.
LowRankMetric fit_metric(CenteredDraws draws, std::span<const double> previous_scales, double max_inflation);

}  // namespace jaunt
