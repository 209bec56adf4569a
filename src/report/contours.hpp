#pragma once

#include <span>
#include <vector>

#include "report/plot_panel.hpp"

namespace jaunt {

/// A smoothed two-dimensional histogram of the points (x[i], y[i]), with `bin_count` bins on each axis.
class SmoothedHistogram {
 public:
  SmoothedHistogram(std::span<const double> x, std::span<const double> y, PlotRange x_range,
                    PlotRange y_range, int bin_count);

  /// Returns the boundary of the highest-density region that contains `mass_fraction` of the points, as
  /// closed curves.
  std::vector<Curve> compute_contours(double mass_fraction) const;

 private:
  double compute_density_threshold(double mass_fraction) const;

  PlotRange x_range_, y_range_;
  int bin_count_, grid_width_;  ///< grid_width_ = bin_count_ + 2: the grid has a border of zeros, so that
                                ///< every contour closes.
  double sample_count_;
  std::vector<double> grid_;
};

}  // namespace jaunt
