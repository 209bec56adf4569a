#include "report/html_report.hpp"

#include <cmath>

#include "core/format.hpp"
#include "report/estimate_selection.hpp"
#include "report/markup.hpp"
#include "report/posterior_plots.hpp"
#include "report/sdp_text.hpp"
#include "report/summary_text.hpp"

namespace jaunt {
namespace {

// More draws would not visibly change the plots.
constexpr std::size_t kMaxReportDrawCount = 200'000;
constexpr std::size_t kMaxCornerParameterCount = 8, kMaxHtmlModeCount = 200, kMaxHtmlModeColumnCount = 8;
constexpr Viewport kFullWidthViewport{760, 240}, kHalfWidthViewport{440, 200};
using Scale = PlotAxis::Scale;

std::string render_status_banner(bool is_converged, const std::string& headline,
                                 const std::vector<std::string>& problems, const std::string& title) {
  std::string list;
  for (const std::string& problem : problems) list += render_element("li", problem);
  return format_text("<header class=\"{}\">{}{}{}</header>\n", is_converged ? "good" : "bad",
                     render_element("h1", headline), list.empty() ? "" : "<ul>" + list + "</ul>",
                     render_element("p", title));
}

std::string render_section(std::string_view name, std::string_view caption, const std::string& markup) {
  return "<section>" + render_element("h2", name) + render_element("p", caption) + "\n" + markup +
         "</section>\n";
}

std::string render_estimates_section(const RunRecord& record) {
  return render_section(
      "Estimates", "+/- is the standard error of the mean: the sampler's error, not the posterior's width.",
      render_html_table(make_estimate_rows("parameter", record.summary.parameters)) +
          render_html_table(make_estimate_rows("derived", record.summary.derived)) +
          render_element("pre", format_evidence_and_statistics(record)));
}

std::string render_corner_section(const PosteriorPlots& plots, const std::vector<int>& plotted_parameters,
                                  const Summary& summary) {
  std::string caption = plotted_parameters.size() > 1
                            ? "The shaded regions contain 68% and 95% of the stored draws, lightly smoothed."
                            : "A histogram of the stored draws.";
  if (plotted_parameters.size() < summary.parameters.size()) {
    caption += format_text(
        " Of {} parameters, these are the {} that best separate the modes or are most correlated.",
        summary.parameters.size(), plotted_parameters.size());
  }
  return render_section("Corner plot", caption, plots.render_corner_plot(plotted_parameters));
}

std::string render_mode_weights_section(const GatheredResult& run) {
  const Summary& summary = run.record.summary;
  if (summary.modes.empty()) return "";
  if (summary.modes.size() == 1) return render_section("Mode weights", "One mode was found.", "");
  const std::string table =
      render_html_table(make_mode_rows(summary, kMaxHtmlModeCount, kMaxHtmlModeColumnCount));
  if (run.history.sweep_indices.empty()) return render_section("Mode weights", "", table);

  const std::vector<double> sweeps(run.history.sweep_indices.begin(), run.history.sweep_indices.end());
  std::vector<Curve> curves(std::min(kPaletteSize, summary.modes.size()));
  double max_fraction = summary.modes.front().weight;
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    for (std::size_t m = 0; m < std::min(curves.size(), run.history.mode_fractions[i].size()); ++m) {
      curves[m].push_back({sweeps[i], run.history.mode_fractions[i][m]});
      max_fraction = std::max(max_fraction, curves[m].back().y);
    }
  }
  const PlotRange sweep_range = PlotRange::make_enclosing(sweeps, 0.02);
  PlotPanel panel(kFullWidthViewport, {sweep_range, "sweep", true, Scale::integer},
                  {{0, 1.1 * max_fraction}, "fraction of walkers"});
  std::vector<std::string> names;
  for (std::size_t m = 0; m < curves.size(); ++m) {
    panel.draw_line({{sweep_range.low, summary.modes[m].weight}, {sweep_range.high, summary.modes[m].weight}},
                    get_palette_color(m), 0.5);
    panel.draw_line(curves[m], get_palette_color(m), 2);
    names.push_back(format_text("mode {}", m));
  }
  return render_section(
      "Mode weights",
      format_text(
          "{} modes were found. The fraction of walkers in each should fluctuate around its weight, the "
          "thin line, without a trend.",
          summary.modes.size()),
      panel.render_svg() + render_legend(names) + table);
}

std::string render_traces_section(const PosteriorPlots& plots, const std::vector<int>& plotted_parameters) {
  std::string svg = plots.render_trace(plots.get_log_likelihood_index());
  for (const int parameter : plotted_parameters) svg += plots.render_trace(parameter);
  return render_section("Traces",
                        "The ensemble mean and central 90% interval, which should be stationary, and the "
                        "paths of three walkers.",
                        svg);
}

std::string render_ladder_section(const LadderSummary& ladder) {
  const auto render_level_plot = [&](const std::vector<double>& values, double first_x,
                                     const PlotAxis& axis) {
    Curve curve;
    for (const double value : values) curve.push_back({first_x + curve.size(), value});
    PlotPanel panel(kHalfWidthViewport,
                    {{-0.5, ladder.betas.size() - 0.5}, "temperature level", true, Scale::integer}, axis);
    panel.draw_line(curve, get_palette_color(0));
    panel.draw_points(curve, get_palette_color(0), 6);
    return panel.render_svg();
  };
  std::vector<double> exponents = ladder.betas;
  for (double& value : exponents) value = std::log10(value);
  const PlotRange exponent_range = PlotRange::make_enclosing(exponents);
  return render_section(
      "Ladder",
      format_text(
          "{} tempering on a {} ladder, with {} round trips. A swap rate near zero disconnects the ladder.",
          ladder.scheme == "simulated" ? "Simulated" : "Parallel", ladder.name, ladder.round_trips),
      render_level_plot(exponents, 0,
                        {{std::min(exponent_range.low, -1.05), exponent_range.high},
                         "inverse temperature",
                         true,
                         Scale::log10}) +
          render_level_plot(ladder.swap_rates, 0.5, {{0, 1.02}, "swap rate"}));
}

std::string render_marginals_section(const PosteriorPlots& plots, const std::vector<int>& plotted_parameters,
                                     const Summary& summary) {
  if (plots.get_log_likelihood_index() == std::ssize(plotted_parameters)) return "";
  std::string svg;
  for (const int index : select_listed_estimates(summary.parameters)) svg += plots.render_marginal(index);
  for (const int index : select_listed_estimates(summary.derived))
    svg += plots.render_marginal(static_cast<int>(summary.parameters.size()) + index);
  return render_section("Marginal distributions", "Histograms of the stored draws.", svg);
}

std::string render_gap_section(const GapHistory& history) {
  if (history.iterations.empty()) return "";
  Curve objective, bound, gap;
  std::vector<double> iterations, values, exponents;
  for (std::size_t i = 0; i < history.iterations.size(); ++i) {
    const double objective_value = history.objectives[i], upper_bound = history.upper_bounds[i];
    iterations.push_back(history.iterations[i]);
    exponents.push_back(std::log10(std::abs(upper_bound - objective_value) /
                                   std::max(std::abs(upper_bound), std::abs(objective_value))));
    values.insert(values.end(), {objective_value, upper_bound});
    objective.push_back({iterations.back(), objective_value});
    bound.push_back({iterations.back(), upper_bound});
    gap.push_back({iterations.back(), exponents.back()});
  }
  const PlotAxis iteration_axis{PlotRange::make_enclosing(iterations), "iteration", true, Scale::integer};
  const PlotRange exponent_range = PlotRange::make_enclosing(exponents, 0);
  PlotPanel bounds_panel(kHalfWidthViewport, iteration_axis, {PlotRange::make_enclosing(values), "value"});
  PlotPanel gap_panel(kHalfWidthViewport, iteration_axis,
                      {{std::floor(exponent_range.low) - 0.05, std::ceil(exponent_range.high) + 0.05},
                       "relative gap",
                       true,
                       Scale::log10});
  const auto draw_series = [](PlotPanel& panel, const Curve& curve, std::size_t index) {
    panel.draw_line(curve, get_palette_color(index));
    panel.draw_points(curve, get_palette_color(index), 4);
  };
  draw_series(bounds_panel, objective, 0);
  draw_series(bounds_panel, bound, 1);
  draw_series(gap_panel, gap, 2);
  return render_section("Duality gap", "The objective and the lowest certified upper bound, by iteration.",
                        bounds_panel.render_svg() + gap_panel.render_svg() +
                            render_legend({"objective", "upper bound", "gap"}));
}

}  // namespace

std::string to_html(const GatheredResult& run, const std::string& title) {
  const Summary& summary = run.record.summary;
  std::string body =
      render_status_banner(summary.converged, format_status_line(run.record), summary.problems, title) +
      render_estimates_section(run.record);
  if (run.draws.get_column_count() == 0)
    return render_html_page(title, body + render_element("p", "No draws have been stored yet."));
  const PosteriorPlots plots(run);
  const std::vector<int> plotted_parameters = plots.select_plot_parameters(kMaxCornerParameterCount);
  body += render_corner_section(plots, plotted_parameters, summary) + render_mode_weights_section(run) +
          render_traces_section(plots, plotted_parameters);
  if (summary.ladder) body += render_ladder_section(*summary.ladder);
  return render_html_page(title, body + render_marginals_section(plots, plotted_parameters, summary));
}

std::string to_html(const SdpRecord& record, const std::string& title) {
  const std::string text = to_text(record);
  const std::size_t first_line_end = text.find('\n');
  return render_html_page(
      title, render_status_banner(text.starts_with("Converged"), text.substr(0, first_line_end), {}, title) +
                 render_element("pre", text.substr(first_line_end)) + render_gap_section(record.history));
}

std::string render_report(const std::filesystem::path& path) {
  const std::string title = path.filename().string();
  if (const auto record = read_sdp_record(path)) return to_html(*record, title);
  return to_html(read_gathered_result(path, kMaxReportDrawCount), title);
}

}  // namespace jaunt
