#pragma once

#include <functional>
#include <optional>

#include "optimize/laplace_approximation.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"

namespace jaunt {

/// Returns the image of `gaussian` under the linearization of `map_points`, which maps each column of a
/// matrix. Returns nullopt if the map is not finite or not invertible at the mean.
inline std::optional<Gaussian> map_gaussian(
    const Gaussian& gaussian, const std::function<Eigen::MatrixXd(const Eigen::MatrixXd&)>& map_points) {
  // In standard deviations. A much smaller step would lose a thin ridge to rounding.
  constexpr double kStep = 0.05;
  const Eigen::Index d = gaussian.get_dimension();
  Eigen::MatrixXd offsets(d, 2 * d + 1);
  offsets << kStep * Eigen::MatrixXd::Identity(d, d), -kStep * Eigen::MatrixXd::Identity(d, d),
      Eigen::VectorXd::Zero(d);
  const Eigen::MatrixXd images = map_points(unwhiten_points(gaussian, offsets));
  Eigen::MatrixXd factor = (images.leftCols(d).colwise() - images.col(2 * d)) / kStep;
  // One side can cross a bound or a branch cut, which makes its difference much longer or NaN.
  const Eigen::MatrixXd backward = (images.middleCols(d, d).colwise() - images.col(2 * d)) / -kStep;
  for (Eigen::Index j = 0; j < d; ++j) {
    if (!(factor.col(j).norm() < 2 * backward.col(j).norm()) && backward.col(j).allFinite())
      factor.col(j) = backward.col(j);
  }
  if (!factor.allFinite()) return std::nullopt;
  Gaussian image = make_factored_gaussian(images.col(2 * d), factor);
  return std::isfinite(image.get_log_det_cholesky()) ? std::optional(std::move(image)) : std::nullopt;
}

}  // namespace jaunt
