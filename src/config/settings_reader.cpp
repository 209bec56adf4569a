#include "config/settings_reader.hpp"

#include <algorithm>

#include "config/run_file.hpp"
#include "config/start_points.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "formats/table_file.hpp"

namespace jaunt {
namespace {

std::vector<double> read_finite_numbers(const ConfigValue& list) {
  std::vector<double> values;
  for (const ConfigValue& item : list.get_elements()) values.push_back(item.get_finite_number());
  return values;
}

// The parameters of a Stan model are not yet known, and its back end validates the points.
void require_known_layout(const ConfigValue& field, const ParameterLayout& layout) {
  if (layout.get_entries().empty())
    field.throw_input_error(format_text("{} must be a list of points for a Stan model", field.get_key()));
}

/// Reads `field` as the path of a table file with a header, a list of complete points, or a single point.
Points read_points(const ConfigValue& field, const ParameterLayout& layout) {
  if (field.is_string()) {
    require_known_layout(field, layout);
    return convert_table_to_points(read_table(field.get_existing_path()), layout);
  }
  std::vector<ConfigValue> rows = field.get_elements();
  if (rows.empty() || !rows.front().is_array()) rows = {field};
  Points points;
  for (const ConfigValue& row : rows) {
    std::vector<double>& point = points.emplace_back(read_finite_numbers(row));
    if (!layout.get_entries().empty()) row.add_error_location([&] { layout.validate_point(point); });
    for (const auto& [parameter, prior, first_index, element_count] : layout.get_entries()) {
      if (parameter.fixed) std::fill_n(&point[first_index], element_count, *parameter.fixed);
    }
  }
  return points;
}

/// Reads `field` as a file, a table with a number or a list of numbers for each name, or points.
void read_start(const ConfigValue& field, const ParameterLayout& layout, Settings& settings) {
  if (!field.is_string() && !field.is_table())
    return set_start_from_points(read_points(field, layout), settings);
  require_known_layout(field, layout);
  if (field.is_string()) return set_start_from_file(field.get_existing_path(), layout, settings);
  NamedColumns columns;
  for (const ConfigValue& member : field.get_members())
    columns.emplace_back(member.get_key(), member.is_array() ? read_finite_numbers(member)
                                                             : std::vector{member.get_finite_number()});
  field.add_error_location([&] { set_start_from_columns(columns, layout, settings); });
}

std::vector<std::string> list_local_keys(const std::vector<SettingRow>& rows) {
  std::vector<std::string> keys;
  keys.reserve(rows.size());
  for (const SettingRow& row : rows) keys.push_back(row.get_local_key());
  return keys;
}

/// Visitor of a SettingMember, which assigns `field` to it.
struct SettingReader {
  void operator()(bool* value) const { *value = field.get_boolean(); }
  void operator()(std::uint64_t* value) const { *value = field.get_integer(0, INT64_MAX); }
  void operator()(std::optional<std::int64_t>* value) const { *value = field.get_integer(); }
  void operator()(double* value) const { *value = field.get_number(); }
  void operator()(std::optional<double>* value) const { *value = field.get_number(); }
  void operator()(std::filesystem::path* path) const { *path = field.get_path(); }
  void operator()(std::string* value) const { *value = read_string(); }
  void operator()(ErrorPolicy* policy) const {
    const std::string name = read_string();
    *policy = field.add_error_location([&] { return parse_error_policy(row, name); });
  }
  void operator()(std::vector<double>* values) const {
    for (const ConfigValue& element : field.get_elements()) values->push_back(element.get_number());
  }
  void operator()(std::vector<std::string>* values) const {
    for (const ConfigValue& element : field.get_elements()) values->push_back(element.get_string());
  }
  void operator()(Points* rows) const {
    if (row.is_point_list) {
      *rows = read_points(field, layout);
    } else {
      for (const ConfigValue& element : field.get_elements())
        SettingReader{element, row, layout}(&rows->emplace_back());
    }
  }
  void operator()(Settings* settings) const { read_start(field, layout, *settings); }
  void operator()(std::optional<Tempering>* table) const {
    const std::vector<SettingRow> rows = bind_schema(table->emplace());
    validate_table_keys(field, list_local_keys(rows));
    read_settings(field, rows, layout);
  }

  /// A choice may be in any letter case.
  std::string read_string() const {
    return row.choices.empty() ? field.get_string() : to_lower_case(trim_whitespace(field.get_string()));
  }

  const ConfigValue& field;
  const SettingRow& row;
  const ParameterLayout& layout;
};

}  // namespace

std::vector<std::string> list_top_level_keys() {
  RunFile run_file;
  std::vector<std::string> keys = list_local_keys(bind_schema(run_file));
  keys.emplace_back("model");
  keys.emplace_back("parameter");
  return keys;
}

void validate_table_keys(const ConfigValue& table, const std::vector<std::string>& allowed_keys) {
  for (const ConfigValue& member : table.get_members()) {
    if (std::ranges::contains(allowed_keys, member.get_key()) ||
        !std::ranges::contains(list_top_level_keys(), member.get_key()))
      continue;
    member.throw_input_error(
        format_text("unknown key {} in {}; it belongs at the top of the file, above every [table]",
                    quote_text(member.get_key()), table.get_key()));
  }
  table.validate_keys(allowed_keys);
}

void read_settings(const ConfigValue& table, const std::vector<SettingRow>& rows,
                   const ParameterLayout& layout) {
  for (const SettingRow& row : rows) {
    const auto field = table.find_member(row.get_local_key());
    if (!field) continue;
    if (!row.conflicting_key.empty()) table.reject_conflicting_keys(row.get_local_key(), row.conflicting_key);
    std::visit(SettingReader{*field, row, layout}, row.member);
    field->add_error_location([&] { validate_setting(row); });
  }
}

}  // namespace jaunt
