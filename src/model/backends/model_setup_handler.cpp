#include "model/backends/model_setup_handler.hpp"

#include <cmath>

#include "core/file_contents.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace jaunt {
namespace {

ModelSetupHandler& get_setup_handler(const jaunt_setup* setup) {
  return *static_cast<ModelSetupHandler*>(setup->host);
}

std::string format_name_and_size(std::string_view name, int size) {
  return size == 1 ? quote_text(name) : format_text("{} of size {}", quote_text(name), size);
}

}  // namespace

template <class Value>
const Value* ModelSetupHandler::find_option(const char* name, bool is_required) {
  requested_options_.insert(name);
  const auto entry = inputs_.options.find(name);
  if (entry == inputs_.options.end()) {
    if (is_required)
      throw InputError(
          format_text("the model requires the option {}; set it in model.options", quote_text(name)));
    defaulted_options_.emplace_back(name);
    return nullptr;
  }
  if (const Value* value = std::get_if<Value>(&entry->second)) return value;
  throw InputError(format_text(
      "option {} must be {}, got {}", quote_text(name),
      std::is_same_v<Value, double> ? "a number" : "a string",
      std::visit([](const auto& value) { return quote_text(format_value(value)); }, entry->second)));
}

ModelSetupHandler::ModelSetupHandler(ParameterSpace space, ModelInputs inputs)
    : space_(std::move(space)), inputs_(std::move(inputs)) {
  using Setup = const jaunt_setup*;
  setup_.size = space_.get_element_count();
  setup_.rank = inputs_.rank;
  setup_.names = store_strings(space_.get_element_names());
  setup_.scratch = scratch_directory_.get_path().c_str();
  setup_.host = this;
  setup_.column = [](Setup setup, const char* table, const char* name, int* row_count) {
    return get_setup_handler(setup).find_table(table, row_count).get_numeric_column(name).data();
  };
  setup_.text_column = [](Setup setup, const char* table, const char* name, int* row_count) {
    const DataTable::Column& column = get_setup_handler(setup).find_table(table, row_count).find_column(name);
    std::vector<std::string> strings = column.texts;
    while (strings.size() < column.numbers.size())
      strings.push_back(format_value(column.numbers[strings.size()]));
    return get_setup_handler(setup).store_strings(std::move(strings));
  };
  setup_.number = [](Setup setup, const char* name, double fallback) {
    const auto* value = get_setup_handler(setup).find_option<double>(name, std::isnan(fallback));
    return value != nullptr ? *value : fallback;
  };
  setup_.text = [](Setup setup, const char* name, const char* fallback) {
    const auto* value = get_setup_handler(setup).find_option<std::string>(name, fallback == nullptr);
    return *get_setup_handler(setup).store_strings({value != nullptr ? *value : fallback});
  };
  setup_.path = [](Setup setup, const char* name) {
    return get_setup_handler(setup).resolve_path_option(name);
  };
  setup_.expect = [](Setup setup, const char* name, int size) {
    get_setup_handler(setup).expected_parameters_.push_back(format_name_and_size(name, size));
  };
  setup_.derived = [](Setup setup, const char* name) { get_setup_handler(setup).add_derived_name(name); };
  setup_.fail = [](Setup, const char* message) { throw RunError(message); };
}

const DataTable& ModelSetupHandler::find_table(const char* name, int* row_count) const {
  const std::vector<DataTable>& tables = inputs_.tables;
  if (tables.empty()) throw InputError("the model requires a data table; set model.data to its file");
  const std::string requested_name = name == nullptr ? "" : name;
  std::vector<std::string> names;
  for (const DataTable& table : tables) {
    names.push_back(quote_text(table.name));
    if (table.name != requested_name &&
        !(tables.size() == 1 && (requested_name.empty() || table.name == "data")))
      continue;
    if (row_count != nullptr) *row_count = static_cast<int>(table.get_row_count());
    return table;
  }
  throw InputError(
      format_text("the model requests {}, but model.data has {}",
                  requested_name.empty() ? "the only table" : "the table " + quote_text(requested_name),
                  join_text(names, ", ")));
}

const char* const* ModelSetupHandler::store_strings(std::vector<std::string> strings) {
  std::vector<const char*>& pointers = pointers_.emplace_back();
  for (const std::string& text : strings_.emplace_back(std::move(strings))) pointers.push_back(text.c_str());
  return pointers.data();
}

const char* ModelSetupHandler::resolve_path_option(const char* name) {
  const std::filesystem::path path = inputs_.base_directory / *find_option<std::string>(name, true);
  // A directory that contains the run file also contains unrelated files, and may be arbitrarily large.
  if (!requested_paths_.contains(name) && !contains_path(path, inputs_.base_directory))
    requested_paths_.emplace(name, RequestedPath{path, get_latest_write_time(path)});
  return *store_strings({path});
}

void ModelSetupHandler::add_derived_name(const std::string& name) {
  const std::vector<Parameter>& parameters = space_.get_parameters();
  if (trim_whitespace(name).empty() || std::ranges::count(derived_names_, name) +
                                               std::ranges::count(space_.get_element_names(), name) +
                                               std::ranges::count(parameters, name, &Parameter::name) >
                                           0) {
    throw InputError(
        format_text("a derived quantity requires a unique, non-empty name, got {}", quote_text(name)));
  }
  derived_names_.push_back(name);
}

void ModelSetupHandler::validate_requests() const {
  std::vector<std::string> actual_parameters;
  for (const Parameter& parameter : space_.get_parameters())
    actual_parameters.push_back(format_name_and_size(parameter.name, parameter.size.value_or(1)));
  if (!expected_parameters_.empty() && expected_parameters_ != actual_parameters) {
    const auto [expected, actual] = std::ranges::mismatch(expected_parameters_, actual_parameters);
    throw InputError(format_text("for parameter {}, the model expects {}, but the run file has {}",
                                 expected - expected_parameters_.begin() + 1,
                                 expected == expected_parameters_.end() ? "nothing" : *expected,
                                 actual == actual_parameters.end() ? "nothing" : *actual));
  }
  // An option that is never read, while another falls back to its default, is probably misspelled.
  for (const auto& [name, value] : inputs_.options) {
    if (requested_options_.contains(name) || defaulted_options_.empty()) continue;
    throw InputError(format_text("the model does not read the option {}; the nearest that it reads is {}",
                                 quote_text(name),
                                 quote_text(find_nearest_choice(name, defaulted_options_))));
  }
}

}  // namespace jaunt
