#include "report/contours.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

namespace jaunt {

SmoothedHistogram::SmoothedHistogram(std::span<const double> x, std::span<const double> y, PlotRange x_range,
                                     PlotRange y_range, int bin_count)
    : x_range_(x_range),
      y_range_(y_range),
      bin_count_(bin_count),
      grid_width_(bin_count + 2),
      sample_count_(x.size()),
      grid_(grid_width_ * grid_width_) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double u = x_range.normalize(x[i]), v = y_range.normalize(y[i]);
    if (!(u >= 0 && u < 1 && v >= 0 && v < 1)) continue;
    grid_[(1 + static_cast<int>(v * bin_count)) * grid_width_ + 1 + static_cast<int>(u * bin_count)] += 1;
  }
  // Separable (1, 2, 1) / 4 filter. Edge bins are replicated, so the total count is conserved.
  for (const int stride : {1, grid_width_}) {
    const std::vector<double> unsmoothed = grid_;
    for (int row = 1; row <= bin_count; ++row) {
      for (int column = 1; column <= bin_count; ++column) {
        const int cell = row * grid_width_ + column, axis_index = stride == 1 ? column : row;
        grid_[cell] = (unsmoothed[axis_index > 1 ? cell - stride : cell] + 2 * unsmoothed[cell] +
                       unsmoothed[axis_index < bin_count ? cell + stride : cell]) /
                      4;
      }
    }
  }
}

double SmoothedHistogram::compute_density_threshold(double mass_fraction) const {
  std::vector<double> sorted = grid_;
  std::ranges::sort(sorted, std::greater());
  double remaining_mass = mass_fraction * sample_count_;
  for (const double value : sorted) {
    remaining_mass -= value;
    if (remaining_mass <= 0) return 0.999 * value;
  }
  return 0;
}

// Marching squares. A crossing is the pair of adjacent cells that the contour separates: (inside, outside).
std::vector<Curve> SmoothedHistogram::compute_contours(double mass_fraction) const {
  using Crossing = std::pair<int, int>;
  const double threshold = compute_density_threshold(mass_fraction);
  std::map<Crossing, Crossing> successors;
  for (int cell = 0; cell + grid_width_ + 1 < grid_width_ * grid_width_; ++cell) {
    const std::array corners{cell, cell + 1, cell + grid_width_ + 1, cell + grid_width_};
    const auto get_corner = [&](int k) { return corners[k % 4]; };
    const auto is_inside = [&](int k) { return grid_[get_corner(k)] > threshold; };
    for (int entry = 0; entry < 4; ++entry) {
      if (is_inside(entry) || !is_inside(entry + 1)) continue;
      int exit = entry + 1;
      while (is_inside(exit + 1)) ++exit;
      successors[{get_corner(entry + 1), get_corner(entry)}] = {get_corner(exit), get_corner(exit + 1)};
    }
  }

  const auto interpolate_crossing = [&](Crossing crossing) {
    const auto [inside_cell, outside_cell] = crossing;
    const double offset = (grid_[inside_cell] - threshold) / (grid_[inside_cell] - grid_[outside_cell]);
    const auto interpolate_coordinate = [&](int from, int to) {
      return (from + offset * (to - from) - 0.5) / bin_count_;
    };
    return PlotPoint{
        x_range_.denormalize(interpolate_coordinate(inside_cell % grid_width_, outside_cell % grid_width_)),
        y_range_.denormalize(interpolate_coordinate(inside_cell / grid_width_, outside_cell / grid_width_))};
  };
  std::vector<Curve> contours;
  while (!successors.empty()) {
    Curve& contour = contours.emplace_back();
    for (auto link = successors.extract(successors.begin()); link; link = successors.extract(link.mapped())) {
      contour.push_back(interpolate_crossing(link.key()));
    }
  }
  return contours;
}

}  // namespace jaunt
