#include "report/plot_panel.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "report/markup.hpp"

namespace jaunt {
namespace {

constexpr double kCharacterWidth = 7;

struct AxisTick {
  double fraction;
  std::string text;
};

/// Returns ticks at the multiples of `step`, with enough digits to distinguish their labels.
std::vector<AxisTick> make_ticks(const PlotAxis& axis, double step) {
  const auto [low, high] = axis.range;
  const int step_exponent = static_cast<int>(std::floor(std::log10(step) + 1e-9));
  const int max_exponent = static_cast<int>(std::floor(std::log10(std::max(std::abs(low), std::abs(high)))));
  const bool is_fixed_notation = max_exponent < 7 && max_exponent > -5;
  std::vector<AxisTick> ticks;
  for (int i = 0; i < 30; ++i) {
    const double value = (std::ceil(low / step) + i) * step + 0.0;
    if (value > high) break;
    ticks.push_back({axis.range.normalize(value),
                     axis.scale == PlotAxis::Scale::log10 ? format_text("{:g}", std::pow(10, value))
                     : is_fixed_notation
                         ? format_text("{:.{}f}", value, std::max(-step_exponent, 0))
                         : format_text("{:.{}g}", value, std::max(max_exponent - step_exponent + 1, 1))});
  }
  return ticks;
}

/// Returns the densest ticks at 1, 2 or 5 times a power of ten whose labels do not overlap.
std::vector<AxisTick> choose_ticks(const PlotAxis& axis, double pixel_length, bool is_horizontal) {
  const double width = axis.range.high - axis.range.low;
  if (!axis.has_ticks || !std::isnormal(width)) return {};
  const double min_step = std::max(width * (is_horizontal ? 70 : 40) / std::max(pixel_length, 200.0) / 2,
                                   axis.scale == PlotAxis::Scale::real ? 0 : 1.0);
  const double decade = std::pow(10, std::floor(std::log10(min_step)));
  std::vector<AxisTick> overlapping_ticks;
  for (const double multiple : {1, 2, 5, 10, 20, 50, 100}) {
    const double step = multiple * decade;
    if (step < min_step) continue;
    std::vector<AxisTick> ticks = make_ticks(axis, step);
    const auto has_label_space = [&](const AxisTick& tick) {
      return pixel_length * step / width >= (is_horizontal ? kCharacterWidth * (tick.text.size() + 1) : 20);
    };
    if (ticks.size() < 2 && !overlapping_ticks.empty())
      return {overlapping_ticks.front(),
              overlapping_ticks.back()};  // A single tick would not show the scale.
    if (std::ranges::all_of(ticks, has_label_space)) return ticks;
    if (ticks.size() >= 2 && 2 * kCharacterWidth * ticks.front().text.size() < pixel_length)
      overlapping_ticks = std::move(ticks);
  }
  return {};
}

/// Centers `name` and truncates it to `pixel_length`. A truncated name has the full text as a tooltip.
std::string render_axis_name(const std::string& name, double pixel_length, const std::string& transform) {
  if (name.empty()) return "";
  auto end = static_cast<std::size_t>(pixel_length / kCharacterWidth);
  while (end < name.size() && (name[end] & 0xc0) == 0x80) ++end;  // Do not split a UTF-8 sequence.
  return format_text(R"(<text class="name" text-anchor="middle" transform="{}">{}{}</text>)", transform,
                     escape_markup(name.substr(0, end)),
                     end < name.size() ? "&#8230;" + render_element("title", name) : "");
}

}  // namespace

PlotRange PlotRange::make_enclosing(std::span<const double> values, double margin) {
  double low = kInfinity, high = -kInfinity;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low > high) return {};
  const double magnitude = std::max(std::abs(low), std::abs(high));
  const double padding = high - low > 1e-14 * magnitude ? margin * (high - low)
                         : magnitude > 0                ? magnitude / 10
                                                        : 1;
  return {low - padding, high + padding};
}

std::string PlotPanel::format_path_data(const Curve& curve, bool is_connected) const {
  std::string text;
  for (const PlotPoint& point : curve) {
    if (!std::isfinite(point.x) || !std::isfinite(point.y)) continue;
    const auto to_pixels = [](double fraction, double size) {
      return std::clamp(fraction, -9.0, 10.0) * size;
    };
    text +=
        format_text("{}{:.1f} {:.1f}{}", is_connected && !text.empty() ? ' ' : 'M',
                    to_pixels(x_.range.normalize(point.x), viewport_.width),
                    to_pixels(1 - y_.range.normalize(point.y), viewport_.height), is_connected ? "" : "h0");
  }
  return text;
}

void PlotPanel::draw_line(const Curve& curve, std::string_view color, double width) {
  if (curve.size() == 1) return draw_points(curve, color, 4 * width);
  elements_ += format_text(R"(<path stroke="{}" stroke-width="{}" d="{}"/>)", color, width,
                           format_path_data(curve, true));
}

void PlotPanel::draw_points(const Curve& points, std::string_view color, double size) {
  elements_ += format_text(R"(<path stroke="{}" stroke-width="{}" d="{}"/>)", color, size,
                           format_path_data(points, false));
}

void PlotPanel::fill_polygons(const std::vector<Curve>& polygons, std::string_view color) {
  std::string outline;
  for (const Curve& polygon : polygons) outline += format_path_data(polygon, true);
  elements_ += format_text(R"(<path style="fill:{}" fill-rule="evenodd" d="{}"/>)", color, outline);
}

std::string PlotPanel::render_group() const {
  const auto [width, height, left, top] = viewport_;
  std::string frame = format_text("M0 0H{}V{}H0Z", width, height), labels;
  for (const AxisTick& tick : choose_ticks(x_, width, true)) {
    frame += format_text("M{:.1f} {}v4", tick.fraction * width, height);
    // Labels near either end shift inward, so that they do not overlap those of the adjacent panel.
    const double half_label_width = kCharacterWidth * tick.text.size() / 2;
    labels += format_text(
        R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
        std::max(half_label_width - 2, std::min(tick.fraction * width, width - half_label_width + 2)),
        height + 16, tick.text);
  }
  for (const AxisTick& tick : choose_ticks(y_, height, false)) {
    const double y = (1 - tick.fraction) * height;
    frame += format_text("M0 {:.1f}h-4", y);
    labels += format_text(R"(<text x="-6" y="{:.1f}" text-anchor="end">{}</text>)", y + 4, tick.text);
  }
  labels += render_axis_name(x_.name, width, format_text("translate({} {})", width / 2, height + 35));
  labels += render_axis_name(y_.name, height,
                             format_text("translate({} {}) rotate(-90)", 13 - kLeftMargin, height / 2));
  return format_text(
      R"svg(<g transform="translate({} {})"><svg width="{}" height="{}">{}</svg><path class="frame" d="{}"/>{}</g>)svg"
      "\n",
      left, top, width, height, elements_, frame, labels);
}

std::string wrap_in_svg(double width, double height, std::string_view panels) {
  return format_text("<svg role=\"img\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\">{2}</svg>\n",
                     width, height, panels);
}

std::string PlotPanel::render_svg() const {
  return wrap_in_svg(viewport_.left + viewport_.width + 8, viewport_.top + viewport_.height + kBottomMargin,
                     render_group());
}

std::string_view get_palette_color(std::size_t index) {
  constexpr std::array<std::string_view, kPaletteSize> kOkabeIto{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                                 "#e69f00", "#56b4e9", "#000000", "#999999"};
  return kOkabeIto[index % kPaletteSize];
}

std::string render_legend(const std::vector<std::string>& names) {
  std::string html;
  for (std::size_t i = 0; i < names.size(); ++i) {
    html += format_text(R"(<span class="key" style="border-color:{}">{}</span>)", get_palette_color(i),
                        escape_markup(names[i]));
  }
  return "<p>" + html + "</p>\n";
}

}  // namespace jaunt
