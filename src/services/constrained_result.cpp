#include "services/constrained_result.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "parallel/reproducible_sum.hpp"

namespace jaunt {
namespace {

constexpr int kStatisticRowCount = 3;  // The log likelihood, the log prior and the mode index.
constexpr double kMinModeDrawCount = 30;

/// Sets each row of `segment` to the row in `source_rows`, or to NaN.
void select_rows(const std::vector<std::optional<int>>& source_rows, Draws::Segment& segment) {
  const std::size_t draw_count = segment.values.get_column_count();
  PaddedMatrix<double> values(static_cast<int>(source_rows.size()), draw_count);
  for (int r = 0; r < values.get_row_count(); ++r) {
    if (const std::optional<int> source_row = source_rows[r]) {
      std::copy_n(segment.values[*source_row], draw_count, values[r]);
    } else {
      std::fill_n(values[r], draw_count, std::nan(""));
    }
  }
  segment.values = std::move(values);
}

/// Returns the mean of each of `rows` over the draws of one mode, or nothing if they are too few. Collective.
std::vector<double> compute_mode_row_means(const Draws& draws, const std::vector<int>& rows,
                                           std::size_t mode_index, const Communicator& communicator) {
  std::vector<std::pair<const PaddedMatrix<double>*, std::size_t>> columns;
  for (const Draws::Segment& segment : draws.segments) {
    for (std::size_t i = 0; i < segment.values.get_column_count(); ++i) {
      if (segment.values[segment.values.get_row_count() - 1][i] == static_cast<double>(mode_index))
        columns.emplace_back(&segment.values, i);
    }
  }
  const auto draw_count = static_cast<double>(communicator.all_reduce_sum(std::int64_t{std::ssize(columns)}));
  if (draw_count < kMinModeDrawCount || rows.empty()) return {};
  PaddedMatrix<double> terms(static_cast<int>(rows.size()), columns.size());
  for (int r = 0; r < terms.get_row_count(); ++r) {
    for (std::size_t i = 0; i < columns.size(); ++i)
      terms[r][i] = (*columns[i].first)[rows[r]][columns[i].second] / draw_count;
  }
  return reduce_reproducibly(communicator, terms);
}

}  // namespace

void constrain_result(const ConstrainedModel& model, const Communicator& communicator, Result& result) {
  Summary& summary = result.summary;
  const std::vector<Estimate> elements = std::exchange(summary.parameters, {}),
                              derived = std::exchange(summary.derived, {});
  const int element_count = static_cast<int>(elements.size()),
            derived_count = static_cast<int>(derived.size());
  std::vector<std::optional<int>> source_rows;
  std::vector<int> transformed_rows;
  int derived_index = 0;
  for (const auto& [name, element] : model.list_reported_parameters()) {
    if (element) {
      source_rows.push_back(element);
      summary.parameters.push_back(elements[*element]);
    } else if (derived_index < derived_count) {
      transformed_rows.push_back(static_cast<int>(source_rows.size()));
      source_rows.emplace_back(element_count + derived_index);
      summary.parameters.push_back(derived[derived_index++]);
    } else {  // The run stopped before it computed any derived quantity.
      const double unknown = std::nan("");
      source_rows.emplace_back();
      summary.parameters.push_back(
          {name, unknown, unknown, unknown, 0, unknown, unknown, unknown, unknown, unknown, unknown});
    }
  }
  summary.derived.assign(derived.begin() + derived_index, derived.end());
  for (int r = derived_index; r < derived_count + kStatisticRowCount; ++r)
    source_rows.emplace_back(element_count + r);
  for (Draws::Segment& segment : result.draws.segments) select_rows(source_rows, segment);

  summary.first_index = 1;
  if (!summary.best_point.empty()) summary.best_point = model.constrain_point(summary.best_point);
  for (std::size_t m = 0; m < summary.modes.size(); ++m) {
    // The transformed mean approximates the mean of a mode that has few draws.
    std::vector<double>& mean = summary.modes[m].mean = model.constrain_point(summary.modes[m].mean);
    if (summary.modes.size() == 1) {
      for (const int row : transformed_rows) mean[row] = summary.parameters[row].mean;
      continue;
    }
    const std::vector<double> row_means =
        compute_mode_row_means(result.draws, transformed_rows, m, communicator);
    for (std::size_t r = 0; r < row_means.size(); ++r) mean[transformed_rows[r]] = row_means[r];
  }
}

}  // namespace jaunt
