#include "config/start_points.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>

#include "core/format.hpp"
#include "core/text.hpp"
#include "formats/table_file.hpp"
#include "jaunt/error.hpp"
#include "results/result_file.hpp"

namespace jaunt {
namespace {

// Enough to train the networks of a few modes. The new run evaluates each draw once.
constexpr std::size_t kMaxSeedDrawCount = 4096, kSeedDrawsPerParameter = 512;
// Bounds the memory for the draws that are read before they are thinned.
constexpr std::size_t kMaxReadValueCount = 20'000'000;

// For each element of x, its value in each point. Null for an element that is fixed or not given.
using ElementColumns = std::vector<const std::vector<double>*>;

std::vector<int> list_free_layout_elements(const ParameterLayout& layout) {
  std::vector<int> elements;
  for (const auto& [parameter, prior, first_element, size] : layout.get_entries()) {
    if (!parameter.fixed) elements.append_range(std::views::iota(first_element, first_element + size));
  }
  return elements;
}

std::vector<double> make_start_point(const ElementColumns& columns, std::size_t row_index,
                                     const ParameterLayout& layout) {
  std::vector<double> point;
  for (const auto& [parameter, prior, first_element, size] : layout.get_entries()) {
    for (const auto* column : std::span(columns).subspan(first_element, size))
      point.push_back(column != nullptr ? (*column)[row_index] : parameter.fixed.value_or(std::nan("")));
  }
  return point;
}

Points read_table_elements(const DataTable& table, const ParameterLayout& layout,
                           const std::vector<int>& elements) {
  ElementColumns columns(layout.get_names().size());
  for (const int element : elements)
    columns[element] = &table.get_numeric_column(layout.get_names()[element]);
  const bool is_partial = elements.size() < list_free_layout_elements(layout).size();
  Points points;
  for (std::size_t i = 0; i < table.get_row_count(); ++i) {
    try {
      layout.validate_point(points.emplace_back(make_start_point(columns, i, layout)), is_partial);
    } catch (const InputError& error) {
      throw InputError(table.line_numbers.empty()
                           ? format_text("{}, point {}: {}", table.path, i + 1, error.what())
                           : format_text("{}:{}: {}", table.path, table.line_numbers[i + 1], error.what()));
    }
  }
  return points;
}

void set_partial_start(Points points, Settings& settings) {
  set_start_from_points({}, settings);
  settings.partial_start = std::move(points);
}

}  // namespace

Points convert_table_to_points(const DataTable& table, const ParameterLayout& layout) {
  return read_table_elements(table, layout, list_free_layout_elements(layout));
}

void set_start_from_points(Points points, Settings& settings) {
  settings.start = std::move(points);
  settings.partial_start.clear();
  settings.start_log_densities.clear();
}

void set_start_from_table(const DataTable& table, const ParameterLayout& layout, Settings& settings) {
  const auto make_name_set = [](auto&& names) {
    return std::set<std::string>(std::from_range, names | std::views::transform([](const std::string& name) {
                                                    return to_lower_case(name);
                                                  }));
  };
  const std::set<std::string> column_names = make_name_set(table.columns |
                                                           std::views::transform(&DataTable::Column::name)),
                              element_names = make_name_set(layout.get_names());
  std::vector<int> elements = list_free_layout_elements(layout);
  const std::size_t missing_count = std::erase_if(elements, [&](int element) {
    return !column_names.contains(to_lower_case(layout.get_names()[element]));
  });
  // Otherwise the error for a missing column names the nearest one.
  if (missing_count > 0 && !elements.empty() && std::ranges::includes(element_names, column_names))
    return set_partial_start(read_table_elements(table, layout, elements), settings);
  set_start_from_points(convert_table_to_points(table, layout), settings);
}

void set_start_from_columns(const NamedColumns& columns, const ParameterLayout& layout, Settings& settings) {
  DataTable table{"start", "start", {}};
  for (const auto& [name, values] : columns) {
    if (!std::ranges::contains(layout.get_names(), name))
      throw InputError(format_text("start: there is no parameter {}; the nearest is {}", quote_text(name),
                                   quote_text(find_nearest_choice(name, layout.get_names()))));
    if (values.empty() || values.size() != columns.front().second.size())
      throw InputError(format_text(
          "start needs the same positive number of values for each name, got {} for {} and {} for {}",
          columns.front().second.size(), columns.front().first, values.size(), name));
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
      throw InputError(format_text("start: the values of {} must be finite", name));
    table.columns.push_back({name, values});
  }
  if (std::ranges::none_of(list_free_layout_elements(layout), [&](int element) {
        return std::ranges::contains(columns | std::views::keys, layout.get_names()[element]);
      }))
    throw InputError("start must name at least one parameter that is not fixed");
  set_start_from_table(table, layout, settings);
}

void set_start_from_result(const Summary& summary, MatrixView<const double> draws,
                           const ParameterLayout& layout, Settings& settings) {
  const std::size_t draw_count =
      std::min({draws.column_count, kMaxSeedDrawCount, kSeedDrawsPerParameter * summary.parameters.size()});
  const auto get_draw_value = [&](int row, std::size_t i) {
    return draws[row][i * draws.column_count / draw_count];
  };
  // The modes' means come first, so that a mode without a draw has a point too.
  std::map<std::string, std::vector<double>> values_by_name;
  for (const auto& [row, estimate] : std::views::enumerate(summary.parameters)) {
    std::vector<double>& values = values_by_name[estimate.name];
    for (const Mode& mode : summary.modes) values.push_back(mode.mean[row]);
    for (std::size_t i = 0; i < draw_count; ++i) values.push_back(get_draw_value(static_cast<int>(row), i));
  }
  const std::vector<int> elements = list_free_layout_elements(layout);
  ElementColumns columns(layout.get_names().size());
  std::size_t shared_count = 0;
  for (const int element : elements) {
    const auto position = values_by_name.find(layout.get_names()[element]);
    if (position == values_by_name.end()) continue;
    columns[element] = &position->second;
    ++shared_count;
  }
  if (shared_count == 0)
    throw InputError(format_text("start: the previous result has none of the parameters, such as {}",
                                 quote_text(layout.get_names().front())));

  const std::optional<double> log_evidence =
      summary.log_evidence ? summary.log_evidence : summary.log_normalizer;
  const std::size_t mode_count = summary.modes.size();
  Points points;
  std::vector<double> log_densities;
  if (mode_count + draw_count == 0)
    throw InputError("start: the previous result has neither modes nor draws");
  std::string last_error;
  for (std::size_t i = 0; i < mode_count + draw_count; ++i) {
    std::vector<double> point = make_start_point(columns, i, layout);
    try {
      layout.validate_point(point, shared_count < elements.size());
    } catch (const InputError& error) {
      last_error = error.what();
      continue;
    }
    points.push_back(std::move(point));
    log_densities.push_back(i < mode_count || !log_evidence
                                ? std::nan("")
                                : get_draw_value(draws.row_count - 3, i - mode_count) +
                                      get_draw_value(draws.row_count - 2, i - mode_count) - *log_evidence);
  }
  if (points.empty())
    throw InputError(
        format_text("start: no point of the previous result is inside the priors: {}", last_error));
  if (shared_count < elements.size()) return set_partial_start(std::move(points), settings);
  // The remaining draws have the previous posterior's density, restricted to the current support.
  const double log_retained_fraction =
      std::log(static_cast<double>(points.size()) / static_cast<double>(mode_count + draw_count));
  for (double& log_density : log_densities) log_density -= log_retained_fraction;
  set_start_from_points(std::move(points), settings);
  // The draws are no sample of a known density if the previous run had further parameters.
  if (shared_count < summary.parameters.size()) std::ranges::fill(log_densities, std::nan(""));
  settings.start_log_densities = std::move(log_densities);
}

void set_start_from_file(const std::filesystem::path& path, const ParameterLayout& layout,
                         Settings& settings) {
  if (to_lower_case(path.extension().string()) != ".h5")
    return set_start_from_table(read_table(path), layout, settings);
  const ResultFile file(path);
  const Summary& summary = file.get_record().summary;
  const std::size_t draw_count = std::min(
      file.get_draw_count(), kMaxReadValueCount / (summary.parameters.size() + summary.derived.size() + 3));
  const PaddedMatrix<double> draws = draw_count > 0 ? file.read_draws(0, draw_count) : PaddedMatrix<double>();
  set_start_from_result(summary, draws.get_view(), layout, settings);
}

}  // namespace jaunt
