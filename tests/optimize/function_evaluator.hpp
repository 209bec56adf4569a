// Drives tasks with plain functions, without a model.
#pragma once

#include <bit>
#include <cmath>

#include "core/random.hpp"
#include "optimize/task.hpp"

namespace jaunt {

using VectorFunction = std::function<double(const Eigen::VectorXd&)>;

struct FunctionEvaluator {
  VectorFunction function;
  std::function<Eigen::VectorXd(const Eigen::VectorXd&)> gradient{};
  Eigen::Index point_count = 0, request_count = 0;

  void operator()(PointRequest& request) {
    point_count += request.points.cols();
    ++request_count;
    request.values.resize(request.points.cols());
    request.gradients.resize(request.points.rows(), request.gradient_count);
    for (Eigen::Index i = 0; i < request.points.cols(); ++i) {
      request.values[i] = function(request.points.col(i));
      if (i < request.gradient_count) request.gradients.col(i) = gradient(request.points.col(i));
    }
  }
};

/// A Gaussian log density whose maximum is 0 at `center`. Its widths fall from 0.1 to `min_width`, along
/// oblique axes.
struct ObliqueGaussian {
  Eigen::VectorXd center;
  Eigen::MatrixXd whitening;
  double log_det_cholesky = 0;

  ObliqueGaussian(int dimension, double min_width)
      : center(Eigen::VectorXd::LinSpaced(dimension, -0.4, 0.7)) {
    const Eigen::VectorXd normal = Eigen::VectorXd::LinSpaced(dimension, 1, 2).normalized();
    whitening = Eigen::MatrixXd::Identity(dimension, dimension) - 2 * normal.lazyProduct(normal.transpose());
    for (int r = 0; r < dimension; ++r) {
      const double width = 0.1 * std::pow(10 * min_width, r / (dimension - 1.0));
      whitening.row(r) /= width;
      log_det_cholesky += std::log(width);
    }
  }
  double operator()(const Eigen::VectorXd& x) const {
    return -whitening.lazyProduct(x - center).squaredNorm() / 2;
  }
  Eigen::VectorXd compute_gradient(const Eigen::VectorXd& x) const {
    const Eigen::VectorXd whitened = whitening.lazyProduct(x - center);
    return -whitening.transpose().lazyProduct(whitened);
  }
};

/// Adds normal noise that is a function of the point, as a solver's error is.
inline VectorFunction add_noise(VectorFunction function, double noise) {
  return [function = std::move(function), noise](const Eigen::VectorXd& x) {
    return function(x) + noise * RandomStream(RandomKey(std::bit_cast<std::uint64_t>(x.sum()))).draw_normal();
  };
}

}  // namespace jaunt
