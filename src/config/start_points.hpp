// Converts tables and previous results to the points of `start` and `tempering.modes`.
#pragma once

#include <filesystem>

#include "core/matrix_view.hpp"
#include "jaunt/settings.hpp"
#include "jaunt/summary.hpp"
#include "model/data_table.hpp"
#include "model/priors/parameter_layout.hpp"

namespace jaunt {

using NamedColumns = std::vector<std::pair<std::string, std::vector<double>>>;

/// Returns a point for each row of `table`, which has a column for each element that is not fixed.
Points convert_table_to_points(const DataTable& table, const ParameterLayout& layout);

/// Replaces the start of `settings` with `points`.
void set_start_from_points(Points points, Settings& settings);
/// Replaces the start of `settings` with the rows of `table`. If it has columns for some elements only, it
/// may have no other column, since that could be a misspelled one.
void set_start_from_table(const DataTable& table, const ParameterLayout& layout, Settings& settings);
/// Like set_start_from_table(), for the values of each named element.
void set_start_from_columns(const NamedColumns& columns, const ParameterLayout& layout, Settings& settings);
/// Replaces the start of `settings` with the modes and some draws of a previous run. The rows of `draws` are
/// those of Draws::Segment::values. Points outside the current priors are omitted.
void set_start_from_result(const Summary& summary, MatrixView<const double> draws,
                           const ParameterLayout& layout, Settings& settings);
/// Reads a result file, if `path` ends in .h5, and otherwise a table.
void set_start_from_file(const std::filesystem::path& path, const ParameterLayout& layout,
                         Settings& settings);

}  // namespace jaunt
