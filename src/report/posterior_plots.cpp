#include "report/posterior_plots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/numbers.hpp"
#include "report/contours.hpp"
#include "report/estimate_selection.hpp"
#include "stats/circular_statistics.hpp"

namespace jaunt {
namespace {

constexpr std::string_view kLightBlue = "#c4ddf0", kMediumBlue = "#5b9fd0", kDarkBlue = "#17466b";
constexpr std::size_t kMaxScatterPointCount = 400, kMaxTracePointCount = 150, kTracedWalkerCount = 3;

/// Returns the finite values among every `stride`-th element, thinned to about `max_count` and sorted.
std::vector<double> make_sorted_subsample(std::span<const double> values, std::size_t max_count,
                                          std::size_t stride = 1) {
  std::vector<double> sample;
  for (std::size_t i = 0; i < values.size(); i += stride * (values.size() / stride / max_count + 1)) {
    if (std::isfinite(values[i])) sample.push_back(values[i]);
  }
  std::ranges::sort(sample);
  return sample;
}

double get_sorted_quantile(const std::vector<double>& sorted, double probability) {
  return sorted.empty() ? std::nan("") : sorted[std::lround(probability * (sorted.size() - 1))];
}

/// The bin count grows with `ess` and with the narrowness of the modes. Their total width is estimated as 100
/// times the median spacing of the percentiles, which is half of `range` for one Gaussian mode.
int choose_bin_count(const std::vector<double>& sorted, PlotRange range, double ess) {
  std::vector<double> percentile_spacings(100);
  for (int i = 0; i < 100; ++i)
    percentile_spacings[i] =
        get_sorted_quantile(sorted, (i + 1) / 100.0) - get_sorted_quantile(sorted, i / 100.0);
  const double occupied_fraction =
      100 * get_sorted_quantile(make_sorted_subsample(percentile_spacings, 1000), 0.5) /
      (range.high - range.low);
  return static_cast<int>(
      std::fmin(std::fmax(std::sqrt(ess) / 2.2, 16) / std::fmin(2 * occupied_fraction, 1), 120));
}

}  // namespace

PosteriorPlots::PosteriorPlots(const GatheredResult& run)
    : run_(run), names_(list_quantity_names(run.record.summary)) {
  names_.emplace_back("log likelihood");
  for (int p = 0; p < std::ssize(run.record.summary.parameters); ++p) {
    if (!run.record.summary.parameters[p].period) continue;
    std::vector<double>& row = unwrapped_rows_[p];
    for (std::size_t i = 0; i < run.draws.get_column_count(); ++i)
      row.push_back(unwrap_value(p, run.draws[p][i]));
  }
  for (int quantity = 0; quantity < std::ssize(names_); ++quantity) {
    const std::vector<double> sorted = make_sorted_subsample(get_values(quantity), 10000);
    ranges_.push_back(compute_axis_range(quantity, sorted));
    bin_counts_.push_back(choose_bin_count(
        sorted, ranges_.back(), std::fmin(run.record.summary.draws_ess, run.draws.get_column_count())));
  }
}

double PosteriorPlots::unwrap_value(int quantity, double value) const {
  const Estimate& estimate = run_.record.summary.parameters[quantity];
  return estimate.period ? unwrap_angle(value, estimate.mean, *estimate.period) : value;
}

// Excludes the extreme tails, which would compress the other draws into one bin, but includes every mode's
// mean.
PlotRange PosteriorPlots::compute_axis_range(int quantity, const std::vector<double>& sorted) const {
  const double low = get_sorted_quantile(sorted, 0.01), high = get_sorted_quantile(sorted, 0.99),
               tail_margin = 0.2 * (high - low);
  std::vector limits{std::max(low - tail_margin, get_sorted_quantile(sorted, 0)),
                     std::min(high + tail_margin, get_sorted_quantile(sorted, 1))};
  const PlotRange central_range = PlotRange::make_enclosing(limits, 0);
  for (const Mode& mode : run_.record.summary.modes) {
    if (quantity >= std::ssize(mode.mean)) continue;
    const double mode_mean = unwrap_value(quantity, mode.mean[quantity]),
                 margin = 0.1 * (mode_mean - central_range.denormalize(0.5));
    if (mode_mean < central_range.low || mode_mean > central_range.high) limits.push_back(mode_mean + margin);
  }
  return PlotRange::make_enclosing(limits, 0);
}

std::vector<int> PosteriorPlots::select_plot_parameters(std::size_t max_count) const {
  const Summary& summary = run_.record.summary;
  auto selected =
      std::ranges::to<std::vector>(std::views::iota(0, static_cast<int>(summary.parameters.size())));
  if (selected.size() <= max_count) return selected;

  // Both scores are fractions of a parameter's variance: the between-mode variance, and the squared
  // correlation with another parameter. Only listed parameters are correlated, since that cost is quadratic.
  const std::vector<int> listed = select_listed_estimates(summary.parameters);
  const std::size_t sample_count = std::min<std::size_t>(run_.draws.get_column_count(), 1000),
                    stride = run_.draws.get_column_count() / sample_count;
  std::vector<std::vector<double>> standardized_rows;
  std::vector<double> scores(selected.size());
  for (const int p : selected) {
    const Estimate& estimate = summary.parameters[p];
    const auto standardize_value = [&](double value) { return (value - estimate.mean) / estimate.sd; };
    double between_mode_fraction = 0;
    for (const Mode& mode : summary.modes) {
      if (p < std::ssize(mode.mean))
        between_mode_fraction += mode.weight * square(standardize_value(unwrap_value(p, mode.mean[p])));
    }
    scores[p] = std::fmax(between_mode_fraction, 0);
    if (!std::ranges::binary_search(listed, p)) continue;
    std::vector<double>& standardized = standardized_rows.emplace_back();
    for (std::size_t i = 0; i < sample_count; ++i)
      standardized.push_back(standardize_value(get_values(p)[i * stride]));
    for (std::size_t k = 0; k + 1 < standardized_rows.size(); ++k) {
      const int q = listed[k];
      const double squared_correlation = square(
          std::inner_product(standardized.begin(), standardized.end(), standardized_rows[k].begin(), 0.0) /
          sample_count);
      if (squared_correlation > 0.05)
        scores[p] = std::max(scores[p], squared_correlation),
        scores[q] = std::max(scores[q], squared_correlation);
    }
  }
  std::ranges::stable_sort(selected, std::greater(), [&](int p) { return std::floor(20 * scores[p]); });
  selected.resize(max_count);
  std::ranges::sort(selected);
  return selected;
}

PlotPanel PosteriorPlots::make_histogram_panel(int quantity, Viewport viewport, PlotAxis axis) const {
  const PlotRange range = axis.range;
  const int bin_count = bin_counts_[quantity] * (viewport.width > 300 ? 3 : 2) / 2;
  std::vector<double> counts(bin_count);
  for (const double value : get_values(quantity)) {
    const double fraction = range.normalize(value);
    if (fraction >= 0 && fraction < 1) counts[static_cast<int>(fraction * bin_count)] += 1;
  }
  Curve outline{{range.low, 0}};
  for (int bin = 0; bin < bin_count; ++bin) {
    for (const double edge : {bin, bin + 1})
      outline.push_back({range.denormalize(edge / bin_count), counts[bin]});
  }
  outline.push_back({range.high, 0});
  PlotPanel panel(viewport, std::move(axis), {{0, 1.08 * std::ranges::max(counts) + 1e-9}, "", false});
  panel.fill_polygons({outline}, kLightBlue);
  panel.draw_line(outline, kDarkBlue, 1);
  return panel;
}

PlotPanel PosteriorPlots::make_joint_panel(int x_quantity, int y_quantity, Viewport viewport, PlotAxis x,
                                           PlotAxis y) const {
  PlotPanel panel(viewport, std::move(x), std::move(y));
  Curve scatter_points;
  for (std::size_t i = 0; i < run_.draws.get_column_count();
       i += run_.draws.get_column_count() / kMaxScatterPointCount + 1) {
    scatter_points.push_back({get_values(x_quantity)[i], get_values(y_quantity)[i]});
  }
  panel.draw_points(scatter_points, "#7d8896", 1.6);
  const SmoothedHistogram density(get_values(x_quantity), get_values(y_quantity), ranges_[x_quantity],
                                  ranges_[y_quantity],
                                  (bin_counts_[x_quantity] + bin_counts_[y_quantity]) / 2);
  panel.fill_polygons(density.compute_contours(0.95), kLightBlue);
  panel.fill_polygons(density.compute_contours(0.68), kMediumBlue);
  return panel;
}

std::string PosteriorPlots::render_corner_plot(const std::vector<int>& quantities) const {
  constexpr double kPanelSpacing = 8;
  const int quantity_count = static_cast<int>(quantities.size());
  const double height = std::min(260, 960 / quantity_count) - kPanelSpacing,
               width = quantity_count == 1 ? 640 : height;
  std::string panels;
  for (int row = 0; row < quantity_count; ++row) {
    for (int column = 0; column <= row; ++column) {
      const Viewport viewport{width, height, kLeftMargin + column * (width + kPanelSpacing),
                              kPanelSpacing + row * (height + kPanelSpacing)};
      const auto make_axis = [&](int quantity, bool has_labels) {
        return PlotAxis{ranges_[quantity], has_labels ? names_[quantity] : "", has_labels};
      };
      const int x_quantity = quantities[column], y_quantity = quantities[row];
      const PlotAxis x = make_axis(x_quantity, row == quantity_count - 1);
      panels += (row == column ? make_histogram_panel(y_quantity, viewport, x)
                               : make_joint_panel(x_quantity, y_quantity, viewport, x,
                                                  make_axis(y_quantity, column == 0)))
                    .render_group();
    }
  }
  return wrap_in_svg(kLeftMargin + quantity_count * (width + kPanelSpacing),
                     quantity_count * (height + kPanelSpacing) + kBottomMargin, panels);
}

std::string PosteriorPlots::render_marginal(int quantity) const {
  return make_histogram_panel(quantity, {158, 70, 8}, {ranges_[quantity], names_[quantity]}).render_svg();
}

std::string PosteriorPlots::render_trace(int quantity) const {
  const std::size_t draws_per_walker = run_.draws_per_walker,
                    walker_count = run_.draws.get_column_count() / draws_per_walker;
  const std::size_t stride = draws_per_walker / kMaxTracePointCount + 1;
  Curve band, mean;
  std::vector<Curve> paths(std::min(kTracedWalkerCount, walker_count));
  for (std::size_t t = 0; t < std::min(draws_per_walker, run_.draws.get_column_count()); t += stride) {
    const std::vector<double> sorted =
        make_sorted_subsample(get_values(quantity).subspan(t), 2000, draws_per_walker);
    // A single stored sweep is drawn as a short segment, so that it is visible.
    for (const double sweep : draws_per_walker == 1 ? std::vector{0.7, 1.3} : std::vector{t + 1.0}) {
      band.insert(band.begin() + std::ssize(band) / 2,
                  {{sweep, get_sorted_quantile(sorted, 0.05)}, {sweep, get_sorted_quantile(sorted, 0.95)}});
      mean.push_back({sweep, std::reduce(sorted.begin(), sorted.end()) / sorted.size()});
    }
    for (std::size_t w = 0; w < paths.size(); ++w) {
      paths[w].push_back(
          {t + 1.0, get_values(quantity)[w * walker_count / paths.size() * draws_per_walker + t]});
    }
  }
  const PlotRange range = ranges_[quantity];
  PlotPanel panel({440, 120}, {{0.5, draws_per_walker + 0.5}, "stored sweep", true, PlotAxis::Scale::integer},
                  {{range.denormalize(-0.03), range.denormalize(1.03)}, names_[quantity]});
  panel.fill_polygons({band}, kLightBlue);
  for (std::size_t w = 0; w < paths.size(); ++w) panel.draw_line(paths[w], get_palette_color(w + 1), 0.8);
  panel.draw_line(mean, kDarkBlue, 2);
  return panel.render_svg();
}

}  // namespace jaunt
