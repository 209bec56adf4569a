#include "sampler/adaptation/mode_search/optimum_fit.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "proposal/gaussian/gaussian_algebra.hpp"

namespace jaunt {

Task fit_optimum(OptimumFitStart start, OptimumFit& result) {
  // The points of the path are closest together near the optimum, where a narrow mode's valley is.
  constexpr Eigen::Index kPathPointCount = 8;
  constexpr double kMinValleyDepth = 1;
  bool is_connected = false;
  if (start.neighbor_offset.size() > 0) {
    PointRequest path{map_mean(start.laplace.gaussian).replicate(1, kPathPointCount)};
    for (Eigen::Index i = 0; i < kPathPointCount; ++i)
      path.points.col(i) += square(static_cast<double>(i) / kPathPointCount) * start.neighbor_offset;
    co_yield path;
    is_connected = path.values.minCoeff() > path.values[0] - kMinValleyDepth;
  }
  if (!is_connected || !start.has_low_mass)
    co_yield std::ranges::elements_of(
        fit_laplace_approximation(std::move(start.laplace), result.approximation.emplace()));
  result.is_shoulder = is_connected && !(result.approximation && result.approximation->is_regular);
}

Task check_gaussian_fit(LaplaceApproximation approximation, RandomKey key, GaussianFitCheck& result) {
  // The wider draws have the scales 2^(1 + i / 4), which span 7 decades.
  constexpr Eigen::Index kBulkDrawCount = 64, kWideDrawCount = 96;
  // The median absolute error of the log density, over the square root of the dimension, that refinement
  // corrects in a few iterations.
  constexpr double kMaxBulkError = 0.3;
  // A wider mode of another shape is underestimated, so a small implied mass is enough.
  constexpr double kMinWideLogMassRatio = -8;
  const int d = approximation.gaussian.get_dimension();
  const auto get_scale = [](Eigen::Index i) {
    return i < kBulkDrawCount ? 1 : std::exp2(1 + static_cast<double>(i - kBulkDrawCount) / 4);
  };
  Eigen::MatrixXd offsets(d, kBulkDrawCount + kWideDrawCount);
  RandomStream random(key);
  for (Eigen::Index i = 0; i < offsets.cols(); ++i) {
    for (double& offset : offsets.col(i)) offset = random.draw_normal();
    if (i >= kBulkDrawCount) offsets.col(i) *= get_scale(i) * std::sqrt(d) / offsets.col(i).norm();
  }
  PointRequest request{unwhiten_points(approximation.gaussian, offsets)};
  co_yield request;

  std::vector<double> errors;
  for (Eigen::Index i = 0; i < offsets.cols(); ++i) {
    const double drop = approximation.log_density - request.values[i];
    if (i < kBulkDrawCount) errors.push_back(std::abs(drop - offsets.col(i).squaredNorm() / 2));
    constexpr double kMinWideScale = 4;  // Below it, heavy tails imply as much, and refinement follows those.
    // In units of the prior's width. No mode is wider, but a wider draw can wrap around a period.
    constexpr double kMaxModeWidth = 4;
    const double log_volume_ratio =
        std::min(d * std::log(get_scale(i)),
                 d * std::log(kMaxModeWidth) - approximation.gaussian.get_log_det_cholesky());
    result.has_wider_mass =
        result.has_wider_mass ||
        (get_scale(i) >= kMinWideScale && log_volume_ratio + d / 2.0 - drop > kMinWideLogMassRatio);
  }
  std::ranges::sort(errors);
  result.fits_bulk = errors[errors.size() / 2] < kMaxBulkError * std::sqrt(d);
}

}  // namespace jaunt
