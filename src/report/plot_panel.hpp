// Plots as inline SVG.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jaunt {

struct PlotPoint {
  double x, y;
};
using Curve = std::vector<PlotPoint>;

struct PlotRange {
  double low = 0, high = 1;

  /// Returns a range that covers the finite `values`, extended by `margin` times its width at each end. Its
  /// width is positive even if `values` is constant or empty.
  static PlotRange make_enclosing(std::span<const double> values, double margin = 0.05);
  /// Maps `low` to 0 and `high` to 1.
  double normalize(double value) const { return (value - low) / (high - low); }
  double denormalize(double fraction) const { return low + fraction * (high - low); }
};

struct PlotAxis {
  PlotRange range{};
  std::string name{};
  bool has_ticks = true;
  enum class Scale {
    real,
    integer,
    log10
  } scale = Scale::real;  ///< With log10, the plotted values are base-10 exponents.
};

/// Margins for a panel's tick labels and axis names, in pixels.
inline constexpr double kLeftMargin = 78, kBottomMargin = 46;

/// A panel's rectangle within an SVG image, in pixels.
struct Viewport {
  double width, height;
  double left = kLeftMargin, top = 8;
};

/// A plot with one pair of axes. Elements outside the axis ranges are clipped.
class PlotPanel {
 public:
  PlotPanel(Viewport viewport, PlotAxis x, PlotAxis y)
      : viewport_(viewport), x_(std::move(x)), y_(std::move(y)) {}

  void draw_line(const Curve& curve, std::string_view color, double width = 1.5);
  void draw_points(const Curve& points, std::string_view color, double size);
  /// Uses the even-odd rule: a polygon inside another is a hole.
  void fill_polygons(const std::vector<Curve>& polygons, std::string_view color);

  /// Returns a <g> element, for use inside wrap_in_svg.
  std::string render_group() const;
  /// Returns a standalone <svg> element.
  std::string render_svg() const;

 private:
  std::string format_path_data(const Curve& curve, bool is_connected) const;

  Viewport viewport_;
  PlotAxis x_, y_;
  std::string elements_;
};

std::string wrap_in_svg(double width, double height, std::string_view panels);

/// The Okabe-Ito palette, which is safe for color-blind readers. Indices wrap at kPaletteSize.
inline constexpr std::size_t kPaletteSize = 8;
std::string_view get_palette_color(std::size_t index);

/// Labels palette color i with names[i].
std::string render_legend(const std::vector<std::string>& names);

}  // namespace jaunt
