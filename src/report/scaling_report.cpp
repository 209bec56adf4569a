#include "report/scaling_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "core/format.hpp"
#include "core/simd.hpp"
#include "report/number_format.hpp"
#include "report/text_table.hpp"

namespace jaunt {
namespace {

constexpr double kPanelWidth = 380, kPanelHeight = 230, kPlotLeft = 50, kPlotTop = 30, kPlotWidth = 310,
                 kPlotHeight = 150;
constexpr double kLegendHeight = 30;
constexpr const char* kScalingPlotTitle = "Core-time per unit of work, and efficiency:";

struct TimeCategory {
  const char* name;
  double ScalingMeasurement::* seconds;
  const char* color;
};
constexpr std::array<TimeCategory, 4> kTimeCategories{
    {{"densities", &ScalingMeasurement::density_seconds, "#0072b2"},
     {"kernel sums", &ScalingMeasurement::kernel_sum_seconds, "#009e73"},
     {"messages", &ScalingMeasurement::communication_seconds, "#d55e00"},
     {"other", &ScalingMeasurement::other_seconds, "#bbbbbb"}}};

double compute_time_fraction(const ScalingMeasurement& measurement, const TimeCategory& category) {
  return measurement.*category.seconds / (measurement.density_seconds + measurement.kernel_sum_seconds +
                                          measurement.communication_seconds + measurement.other_seconds);
}

std::string render_svg_text(double x, double y, const char* anchor, const std::string& text) {
  return format_text("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor, text);
}

std::string render_svg_rectangle(double x, double y, double width, double height, const char* color) {
  return format_text("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' fill='{}'/>\n", x, y, width,
                     height, color);
}

/// Renders one bar per measurement: core-seconds per unit of work, relative to one core. Ideal scaling gives
/// equal heights.
std::string render_scaling_panel(std::span<const ScalingMeasurement> series) {
  const double y_max = 1.15 / std::ranges::min(series, {}, &ScalingMeasurement::efficiency).efficiency;
  const double bar_spacing = kPlotWidth / static_cast<double>(series.size()),
               baseline_y = kPlotTop + kPlotHeight;
  std::string svg = render_svg_text(
      kPlotLeft, kPlotTop - 10, "start",
      format_text("<tspan font-weight='bold'>{}</tspan>, {} scaling", series[0].workload, series[0].scaling));
  double x = kPlotLeft;
  for (const ScalingMeasurement& measurement : series) {
    double y = baseline_y;
    for (const TimeCategory& category : kTimeCategories) {
      const double height =
          kPlotHeight * compute_time_fraction(measurement, category) / measurement.efficiency / y_max;
      y -= height;
      svg += render_svg_rectangle(x + 0.15 * bar_spacing, y, 0.7 * bar_spacing, height, category.color);
    }
    svg += render_svg_text(x + bar_spacing / 2, y - 4, "middle",
                           format_text("{:.0f}%", 100 * measurement.efficiency));
    svg += render_svg_text(x + bar_spacing / 2, baseline_y + 15, "middle",
                           std::to_string(measurement.get_core_count()));
    x += bar_spacing;
  }
  const double ideal_y = baseline_y - kPlotHeight / y_max;
  svg += render_svg_rectangle(kPlotLeft, ideal_y, kPlotWidth, 0.6, "black") +
         render_svg_text(kPlotLeft - 4, ideal_y + 4, "end", "ideal");
  return svg + render_svg_rectangle(kPlotLeft, baseline_y, kPlotWidth, 1, "black") +
         render_svg_text(kPlotLeft + kPlotWidth / 2, baseline_y + 31, "middle", "cores");
}

/// Returns an empty string if no workload is a sampler.
std::string format_whole_run_table(const std::vector<ScalingMeasurement>& measurements) {
  TableRows rows{{"workload", "scaling", "cores", "time", "evaluations", "batches", "critical path",
                  "busy at best", "busy"}};
  for (const ScalingMeasurement& run : measurements) {
    if (run.call_count == 0) continue;
    rows.push_back({run.workload, run.scaling, std::to_string(run.get_core_count()),
                    format_seconds(run.run_seconds), format_count(run.call_count),
                    format_count(run.batch_count), format_count(run.critical_path),
                    format_text("{:.0f}%", 100 * run.call_count / run.critical_path / run.get_core_count()),
                    format_text("{:.0f}%", 100 * run.busy_fraction)});
  }
  if (rows.size() == 1) return "";
  return "\nWhole runs, warm-up included:\n\n" + format_table(rows) +
         "\ncritical path: the duration of all batches, in evaluations. busy: core time in the likelihood.\n"
         "busy at best: the same, if evaluations were equally long and nothing else took time.\n";
}

}  // namespace

std::string format_scaling_table(const std::vector<ScalingMeasurement>& measurements) {
  TableRows rows{{"workload", "scaling", "ranks", "threads", "size", "step", "efficiency"}};
  for (const TimeCategory& category : kTimeCategories) rows[0].emplace_back(category.name);
  rows[0].insert(rows[0].end(), {"storage", "sent", "bytes"});
  for (const ScalingMeasurement& measurement : measurements) {
    auto& row = rows.emplace_back(std::vector{
        measurement.workload, measurement.scaling, std::to_string(measurement.rank_count),
        std::to_string(measurement.thread_count), format_count(measurement.problem_size),
        format_seconds(measurement.step_seconds), format_text("{:.0f}%", 100 * measurement.efficiency)});
    for (const TimeCategory& category : kTimeCategories)
      row.push_back(format_text("{:.0f}%", 100 * compute_time_fraction(measurement, category)));
    row.insert(row.end(), {format_seconds(measurement.checkpoint_seconds),
                           format_count(measurement.message_count), format_bytes(measurement.byte_count)});
  }
  return format_table(rows) +
         "\nstorage: time to write one checkpoint. messages: includes waiting for other ranks.\n"
         "sent, bytes: message count and size per step, maximum over ranks.\n" +
         format_whole_run_table(measurements);
}

std::string format_scaling_json(const std::vector<ScalingMeasurement>& measurements) {
  using Json = nlohmann::ordered_json;
  Json json{{"instruction_set", get_instruction_set_name()}, {"measurements", Json::array()}};
  for (ScalingMeasurement measurement : measurements) {
    Json row{{"workload", measurement.workload}, {"scaling", measurement.scaling}};
    const auto write_field = [&](const char* name, auto value) { row[name] = value; };
    measurement.visit_numeric_fields(write_field);
    if (measurement.call_count > 0) measurement.visit_run_fields(write_field);
    json["measurements"].push_back(row);
  }
  return json.dump(1) + '\n';
}

std::vector<ScalingMeasurement> parse_scaling_json(std::string_view json_text) {
  const auto json = nlohmann::ordered_json::parse(json_text);
  std::vector<ScalingMeasurement> measurements;
  for (const auto& row : json.at("measurements")) {
    ScalingMeasurement& measurement = measurements.emplace_back();
    row.at("workload").get_to(measurement.workload);
    row.at("scaling").get_to(measurement.scaling);
    measurement.visit_numeric_fields([&](const char* name, auto& value) { row.at(name).get_to(value); });
    measurement.visit_run_fields([&](const char* name, double& value) { value = row.value(name, 0.0); });
  }
  return measurements;
}

bool has_scaling_plot_header(std::string_view text) {
  return text.starts_with("<svg xmlns='") && text.contains(kScalingPlotTitle);
}

std::string render_scaling_svg(const std::vector<ScalingMeasurement>& measurements) {
  std::string body = render_svg_text(10, 18, "start", kScalingPlotTitle);
  double x = 290;
  for (const TimeCategory& category : kTimeCategories) {
    body += render_svg_rectangle(x, 8, 12, 12, category.color) +
            render_svg_text(x + 16, 18, "start", category.name);
    x += 110;
  }
  int panel_count = 0;
  for (auto series_begin = measurements.begin(); series_begin != measurements.end(); ++panel_count) {
    const auto series_end = std::find_if(series_begin + 1, measurements.end(), [](const auto& measurement) {
      return measurement.get_core_count() == 1;
    });
    const int row = panel_count / 2;
    body += format_text("<g transform='translate({} {})'>\n{}</g>\n", panel_count % 2 * kPanelWidth,
                        kLegendHeight + row * kPanelHeight, render_scaling_panel({series_begin, series_end}));
    series_begin = series_end;
  }
  const double height = kLegendHeight + std::ceil(panel_count / 2.0) * kPanelHeight;
  return format_text(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' "
      "font-size='12'>\n"
      "{}{}</svg>\n",
      2 * kPanelWidth, height, render_svg_rectangle(0, 0, 2 * kPanelWidth, height, "white"), body);
}

}  // namespace jaunt
