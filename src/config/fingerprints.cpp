#include "config/fingerprints.hpp"

#include <algorithm>

#include "config/settings_schema.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "formats/table_file.hpp"
#include "model/priors/call_expression.hpp"

namespace jaunt {
namespace {

std::string hash_values(const std::vector<double>& values) {
  return compute_hash({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});
}

std::string format_row_hash(std::size_t row_count, const std::string& hashes) {
  return format_text("{} rows with hash {}", row_count, compute_hash(hashes).substr(0, 16));
}

std::string format_row_hash(const Points& points) {
  std::string hashes;
  for (const auto& point : points) hashes += hash_values(point);
  return format_row_hash(points.size(), hashes);
}

/// Hashes the parsed values, so that the fingerprint is independent of the file's formatting and column
/// order.
std::string format_row_hash(const DataTable& table) {
  std::vector<std::string> columns;
  columns.reserve(table.columns.size());
  for (const DataTable::Column& column : table.columns) {
    columns.push_back(to_lower_case(column.name) + (has_plain_numbers(column)
                                                        ? hash_values(column.numbers)
                                                        : join_text(column.texts, "\n")));
  }
  std::ranges::sort(columns);
  return format_row_hash(table.get_row_count(), join_text(columns, "\n"));
}

std::string format_parameter_fingerprint(const Parameter& parameter) {
  std::string text = parameter.fixed ? format_text("fixed at {}", *parameter.fixed)
                                     : format_call_expression(parse_call_expression(parameter.prior));
  if (parameter.size) text += format_text(", size {}", *parameter.size);
  if (parameter.lower) text += format_text(", lower {}", *parameter.lower);
  if (parameter.upper) text += format_text(", upper {}", *parameter.upper);
  return parameter.ordered ? text + ", ordered" : text;
}

void add_setting_fingerprints(const std::vector<SettingRow>& rows, Fingerprints& fingerprints);

/// Visitor of a SettingMember. An empty optional or list has no fingerprint.
struct SettingFingerprinter {
  template <class T>
  void operator()(T* value) const {
    fingerprints[key] = format_value(*value);
  }
  template <class T>
  void operator()(std::optional<T>* value) const {
    if (*value) (*this)(&**value);
  }
  template <class T>
  void operator()(std::vector<T>* values) const {
    if (!values->empty()) fingerprints[key] = join_text(*values, ", ");
  }
  void operator()(Points* rows) const {
    if (!rows->empty()) fingerprints[key] = format_row_hash(*rows);
  }
  void operator()(Settings* settings) const {
    Points points = settings->start;
    points.append_range(settings->partial_start);
    (*this)(&points);
  }
  void operator()(Tempering* table) const { add_setting_fingerprints(bind_schema(*table), fingerprints); }
  // These types do not occur in Settings.
  void operator()(std::filesystem::path* /*path*/) const {}
  void operator()(ErrorPolicy* /*policy*/) const {}

  const std::string& key;
  Fingerprints& fingerprints;
};

void add_setting_fingerprints(const std::vector<SettingRow>& rows, Fingerprints& fingerprints) {
  for (const SettingRow& row : rows) {
    if (row.is_fingerprinted) std::visit(SettingFingerprinter{row.key, fingerprints}, row.member);
  }
}

}  // namespace

Fingerprints compute_fingerprints(const RunFile& run_file) {
  Fingerprints fingerprints;
  Settings settings = run_file.settings;
  // "teleport" was the default in formats 1 and 2. The checkpoint records which sampler is running.
  if (settings.move == "auto") settings.move = "teleport";
  add_setting_fingerprints(bind_schema(settings), fingerprints);
  std::vector<std::string> parameter_names;
  // The program and the data determine the parameters of a Stan model.
  const auto defined =
      run_file.model.backend ? run_file.model.backend->get_defined_parameters() : std::nullopt;
  for (const Parameter& parameter : defined ? defined->parameters : run_file.parameters) {
    fingerprints["parameter " + parameter_names.emplace_back(parameter.name)] =
        format_parameter_fingerprint(parameter);
  }
  fingerprints["the order of the parameters"] = join_text(parameter_names, ", ");
  if (run_file.model.backend) run_file.model.backend->add_fingerprints(fingerprints);
  for (const DataTable& table : run_file.model.data)
    fingerprints[table.name == "data" ? "data" : "data " + table.name] = format_row_hash(table);
  for (const auto& [name, value] : run_file.model.options) {
    fingerprints["option " + name] =
        std::visit([](const auto& alternative) { return format_value(alternative); }, value);
  }
  return fingerprints;
}

}  // namespace jaunt
