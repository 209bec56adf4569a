#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "report/plot_panel.hpp"
#include "results/gathered_result.hpp"

namespace jaunt {

/// SVG plots of a run's draws, which must not be empty. A `quantity` is a row index into the draws.
class PosteriorPlots {
 public:
  explicit PosteriorPlots(const GatheredResult& run);

  /// Returns at most `max_count` parameter indices in ascending order: those that best separate the modes or
  /// are most correlated with another parameter.
  std::vector<int> select_plot_parameters(std::size_t max_count) const;

  std::string render_corner_plot(const std::vector<int>& quantities) const;
  std::string render_marginal(int quantity) const;
  /// Plots the ensemble mean and central 90% interval at each stored sweep, and the paths of up to three
  /// walkers.
  std::string render_trace(int quantity) const;

  int get_log_likelihood_index() const { return static_cast<int>(names_.size()) - 1; }

 private:
  std::span<const double> get_values(int quantity) const {
    if (unwrapped_rows_.contains(quantity)) return unwrapped_rows_.at(quantity);
    return {run_.draws[quantity], run_.draws.get_column_count()};
  }
  /// Unwraps `value` about the mean if `quantity` is a periodic parameter.
  double unwrap_value(int quantity, double value) const;
  PlotRange compute_axis_range(int quantity, const std::vector<double>& sorted) const;
  PlotPanel make_histogram_panel(int quantity, Viewport viewport, PlotAxis axis) const;
  PlotPanel make_joint_panel(int x_quantity, int y_quantity, Viewport viewport, PlotAxis x, PlotAxis y) const;

  const GatheredResult& run_;
  std::vector<std::string> names_;
  std::map<int, std::vector<double>> unwrapped_rows_;  ///< The draws of each periodic parameter.
  std::vector<PlotRange> ranges_;
  std::vector<int> bin_counts_;
};

}  // namespace jaunt
