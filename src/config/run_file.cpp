#include "config/run_file.hpp"

#include <algorithm>
#include <ranges>

#include "config/backend_registry.hpp"
#include "config/backends/stan_backend.hpp"
#include "config/config_value.hpp"
#include "config/settings_reader.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "formats/table_file.hpp"
#include "formats/text_file.hpp"
#include "model/priors/parameter_layout.hpp"
#include "model/priors/prior_hierarchy.hpp"

namespace jaunt {
namespace {

std::vector<DataTable> read_data_tables(const ConfigValue& data) {
  std::vector<DataTable> tables;
  for (const ConfigValue& file : data.is_table() ? data.get_members() : data.get_elements()) {
    tables.push_back(read_table(file.get_existing_path()));
    tables.back().name =
        data.is_array() ? remove_gzip_extension(file.get_path()).stem().string() : file.get_key();
    if (std::ranges::count(tables, tables.back().name, &DataTable::name) > 1) {
      file.throw_input_error(format_text("duplicate table name {}", quote_text(tables.back().name)));
    }
  }
  return tables;
}

ModelOptions read_options(const ConfigValue& table) {
  ModelOptions options;
  for (const ConfigValue& option : table.get_members()) {
    if (option.is_array() || option.is_table())
      option.throw_input_error(format_text("option {} must be a number, a string or a boolean, but is {}",
                                           quote_text(option.get_key()),
                                           option.is_array() ? "an array" : "a table"));
    auto& value = options[option.get_key()];
    if (option.is_string()) {
      value = option.get_string();
    } else {
      value = option.is_boolean() ? static_cast<double>(option.get_boolean()) : option.get_number();
    }
  }
  return options;
}

ModelSpecification read_model_specification(const ConfigValue& table,
                                            const std::filesystem::path& base_directory) {
  std::vector<std::string> allowed_keys = list_backend_keys();
  allowed_keys.insert(allowed_keys.end(), {"data", "options"});
  validate_table_keys(table, allowed_keys);
  ModelSpecification model{.base_directory = base_directory};
  if (const auto data = table.find_member("data"); data && has_stan_source(table)) {
    read_json_data(*data, model);
  } else if (data) {
    model.data = read_data_tables(*data);
  }
  if (const auto options = table.find_member("options")) model.options = read_options(*options);
  model.backend = read_model_backend(table, model);
  return model;
}

Parameter read_parameter(const ConfigValue& table) {
  validate_table_keys(table, {"name", "prior", "fixed", "size", "ordered", "lower", "upper"});
  if (!table.find_member("name")) table.throw_input_error("[[parameter]] requires the key name");
  Parameter parameter{table.find_member("name")->get_string(), ""};
  if (const auto field = table.find_member("prior")) parameter.prior = field->get_string();
  if (const auto field = table.find_member("fixed")) parameter.fixed = field->get_finite_number();
  if (const auto field = table.find_member("size")) parameter.size = field->get_integer(1, kMaxElementCount);
  if (const auto field = table.find_member("ordered")) parameter.ordered = field->get_boolean();
  if (const auto field = table.find_member("lower")) parameter.lower = field->get_number();
  if (const auto field = table.find_member("upper")) parameter.upper = field->get_number();
  return parameter;
}

ParameterLayout read_parameters(const ConfigValue& root, RunFile& run_file) {
  const auto tables = root.find_member("parameter");
  if (const auto defined = run_file.model.backend->get_defined_parameters()) {
    if (tables)
      tables->throw_input_error("parameter must not be set, because this model defines its own parameters");
    run_file.settings.start = defined->start;
    return ParameterLayout(run_file.parameters = defined->parameters);
  }
  if (!tables) root.throw_input_error("the run file requires a [[parameter]] table for each parameter");
  ParameterLayout layout;
  for (const ConfigValue& table : tables->get_elements()) {
    const Parameter& parameter = run_file.parameters.emplace_back(read_parameter(table));
    const ConfigValue prior = table.find_member("prior").value_or(table);
    prior.add_error_location([&] {
      if (make_prior(parameter).family == PriorFamily::flat && !root.find_member("start")) {
        throw InputError(
            format_text("parameter {}: a flat prior requires the key start, which sets the initial points",
                        quote_text(parameter.name)));
      }
    });
    table.find_member("name")->add_error_location([&] { layout.add_parameter(parameter); });
  }
  const PriorHierarchy hierarchy(layout);
  for (const auto& [index, table] : std::views::enumerate(tables->get_elements()))
    table.find_member("prior").value_or(table).add_error_location([&] { hierarchy.list_parents(index); });
  root.add_error_location([&] { hierarchy.sort_topologically(); });
  return layout;
}

std::vector<KeyReplacement> list_key_replacements() {
  std::vector<KeyReplacement> replacements = {
      {"prior", "fixed"}, {"fixed", "prior"}, {"fixed", "lower"}, {"fixed", "upper"}, {"fixed", "ordered"}};
  replacements.append_range(list_backend_key_replacements());
  Settings settings;
  for (const SettingRow& row : bind_schema(settings)) {
    if (row.conflicting_key.empty()) continue;
    replacements.push_back({row.key, row.conflicting_key});
    replacements.push_back({row.conflicting_key, row.key});
  }
  return replacements;
}

std::vector<std::filesystem::path> list_table_paths(const ConfigValue& root,
                                                    const ModelSpecification& model) {
  std::vector<std::filesystem::path> paths;
  paths.reserve(model.data.size());
  for (const DataTable& table : model.data) paths.push_back(std::filesystem::absolute(table.path));
  if (!model.json_path.empty()) paths.push_back(std::filesystem::absolute(model.json_path));
  const auto append_point_file = [&](const auto& field) {
    if (field && field->is_string()) paths.push_back(std::filesystem::absolute(field->get_path()));
  };
  append_point_file(root.find_member("start"));
  if (const auto tempering = root.find_member("tempering"))
    append_point_file(tempering->find_member("modes"));
  return paths;
}

}  // namespace

RunFile read_run_file(const std::filesystem::path& path, const std::vector<std::string>& overrides) {
  const ConfigValue root = ConfigValue::read_file(path, overrides, list_key_replacements());
  root.validate_keys(list_top_level_keys());
  if (!root.find_member("model"))
    root.throw_input_error("the run file requires a [model] table, with a key such as source");
  RunFile run_file;
  run_file.model = read_model_specification(root.get_member("model"), path.parent_path());
  run_file.output_path = std::filesystem::path(path).replace_extension(".h5");
  read_settings(root, bind_schema(run_file), read_parameters(root, run_file));
  run_file.table_paths = list_table_paths(root, run_file.model);
  return run_file;
}

}  // namespace jaunt
