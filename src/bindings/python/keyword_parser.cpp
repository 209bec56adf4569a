#include "bindings/python/keyword_parser.hpp"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <algorithm>
#include <cstring>

#include "config/backend_registry.hpp"
#include "config/backends/stan_backend.hpp"
#include "config/start_points.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "formats/table_file.hpp"
#include "jaunt/error.hpp"
#include "results/run_record.hpp"

namespace py = pybind11;

namespace jaunt {
namespace {

DataTable convert_to_table(const std::string& name, const py::handle& source) {
  if (py::isinstance<py::str>(source)) {
    DataTable table = read_table(source.cast<std::filesystem::path>());
    table.name = name;
    return table;
  }
  DataTable table{name, name, {}};
  for (const auto& [column, values] : source.cast<py::dict>()) {
    table.columns.push_back({column.cast<std::string>(), values.cast<std::vector<double>>(), {}, {}});
  }
  return table;
}

}  // namespace

template <class T>
bool KeywordParser::pop_keyword(const char* name, T& value) {
  known_names_.emplace_back(name);
  py::object input = remaining_.attr("pop")(name, py::none());
  if (input.is_none()) return false;
  if constexpr (std::is_same_v<T, std::optional<std::int64_t>>) {  // Counts are often written as 1e6.
    if (py::isinstance<py::float_>(input) && input.attr("is_integer")().cast<bool>()) input = py::int_(input);
  }
  try {
    value = input.cast<T>();
  } catch (const std::runtime_error&) {
    throw py::type_error(
        format_text("invalid value for {}: {}", name, quote_text(py::repr(input).cast<std::string>())));
  }
  return true;
}

void KeywordParser::reject_unknown_keywords() const {
  if (remaining_.empty()) return;
  const auto name = py::str(remaining_.begin()->first).cast<std::string>();
  throw py::type_error(format_text("unknown keyword {}; the nearest is {}", quote_text(name),
                                   find_nearest_choice(name, known_names_)));
}

Execution KeywordParser::parse_execution() {
  initialize_mpi();
  Execution execution{.progress = true};
  pop_keyword("output", execution.output);
  pop_keyword("fresh", execution.fresh);
  pop_keyword("max_seconds", execution.max_seconds);
  pop_keyword("checkpoint_seconds", execution.checkpoint_seconds);
  pop_keyword("progress", execution.progress);
  if (py::object input; pop_keyword("comm", input)) {
    // A communicator handle is valid only within the MPI library that created it.
    const auto mpi4py_version =
        py::module_::import("mpi4py.MPI").attr("Get_library_version")().cast<std::string>();
    std::string linked_version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
    int length = 0;
    MPI_Get_library_version(linked_version.data(), &length);
    if (std::strcmp(mpi4py_version.c_str(), linked_version.c_str()) != 0) {
      throw InputError(format_text("mpi4py uses {}, but jaunt uses {}", quote_text(mpi4py_version),
                                   quote_text(linked_version.c_str())));
    }
    execution.communicator = MPI_Comm_f2c(input.attr("py2f")().cast<MPI_Fint>());
  }
  return execution;
}

bool KeywordParser::pop_setting(const SettingRow& row) {
  const std::string keyword = row.get_local_key();
  const auto pop_member = [&]<class T>(T* member) {
    if constexpr (std::is_same_v<T, ErrorPolicy>) {
      std::string name;
      if (!pop_keyword(keyword.c_str(), name)) return false;
      *member = parse_error_policy(row, name);
      return true;
    } else if constexpr (std::is_same_v<T, std::optional<Tempering>>) {
      py::dict table;
      if (!pop_keyword(keyword.c_str(), table)) return false;
      KeywordParser parser(table);
      parser.parse_settings(bind_schema(member->emplace()));
      parser.reject_unknown_keywords();
      return true;
    } else if constexpr (std::is_same_v<T, Settings>) {
      Points points;
      if (!pop_keyword(keyword.c_str(), points)) return false;
      set_start_from_points(std::move(points), *member);
      return true;
    } else {
      return pop_keyword(keyword.c_str(), *member);
    }
  };
  return std::visit(pop_member, row.member);
}

void KeywordParser::parse_settings(const std::vector<SettingRow>& rows) {
  for (const SettingRow& row : rows) {
    if (!pop_setting(row)) continue;
    validate_setting(row);
    const auto conflicting_row = std::ranges::find(rows, row.conflicting_key, &SettingRow::get_local_key);
    if (conflicting_row == rows.end()) continue;
    if (pop_setting(*conflicting_row))
      throw InputError(format_text("set {} or {}, not both", row.key, conflicting_row->key));
    // Discard the run file's value.
    std::visit([]<class T>(T* member) { *member = T(); }, conflicting_row->member);
  }
}

ModelSpecification KeywordParser::parse_model() {
  ModelSpecification model;
  pop_keyword("options", model.options);
  if (py::dict tables; pop_keyword("data", tables)) {
    for (const auto& [name, source] : tables)
      model.data.push_back(convert_to_table(name.cast<std::string>(), source));
  }
  pop_keyword("json_data", model.json_data);
  if (std::string path; pop_keyword("json_path", path))
    read_json_data(ConfigValue::make_table("model", {{"data", path}}).get_member("data"), model);
  ConfigMembers members;
  for (const std::string& key : list_backend_keys()) {
    if (ConfigMembers::mapped_type value; pop_keyword(key.c_str(), value)) members[key] = std::move(value);
  }
  reject_unknown_keywords();
  model.backend = read_model_backend(ConfigValue::make_table("model", members), model);
  return model;
}

void KeywordParser::parse_parameters(RunFile& run) {
  if (std::vector<py::dict> tables; pop_keyword("parameters", tables)) {
    for (const py::dict& table : tables) {
      KeywordParser parser(table);
      Parameter& parameter = run.parameters.emplace_back();
      parser.pop_keyword("name", parameter.name);
      parser.pop_keyword("prior", parameter.prior);
      parser.pop_keyword("size", parameter.size);
      parser.pop_keyword("fixed", parameter.fixed);
      parser.pop_keyword("lower", parameter.lower);
      parser.pop_keyword("upper", parameter.upper);
      parser.pop_keyword("ordered", parameter.ordered);
    }
  }
}

void KeywordParser::parse_named_start(RunFile& run) {
  const auto make_layout = [&] {
    if (run.parameters.empty())
      throw InputError("start must be an array of points, unless the parameters have priors");
    return ParameterLayout(run.parameters);
  };
  if (std::filesystem::path path; pop_keyword("start_path", path)) {
    set_start_from_file(path, make_layout(), run.settings);
    run.table_paths.push_back(std::filesystem::absolute(path));
  }
  if (NamedColumns columns; pop_keyword("start_columns", columns))
    set_start_from_columns(columns, make_layout(), run.settings);
  if (std::pair<std::string, py::array_t<double, py::array::c_style | py::array::forcecast>> result;
      pop_keyword("start_result", result)) {
    const auto& [json_text, rows] = result;
    const auto draw_count = static_cast<std::size_t>(rows.shape(1));
    set_start_from_result(parse_run_record(json_text).summary,
                          {rows.data(), static_cast<int>(rows.shape(0)), draw_count, draw_count},
                          make_layout(), run.settings);
  }
}

RunFile KeywordParser::parse_run() {
  RunFile run;
  parse_parameters(run);
  if (std::filesystem::path path; pop_keyword("run_file", path)) run = read_run_file(path);
  if (py::dict input; pop_keyword("model", input)) {
    run.model = KeywordParser(input).parse_model();
    if (auto defined = run.model.backend->get_defined_parameters()) {
      if (!run.parameters.empty())
        throw InputError("priors must be None, because this model defines its own");
      run.parameters = std::move(defined->parameters);
      run.settings.start = std::move(defined->start);
    }
  }
  parse_settings(bind_schema(run));
  parse_named_start(run);
  const bool defines_parameters = run.model.backend && run.model.backend->get_defined_parameters();
  if (run.parameters.empty() && !defines_parameters) {  // The model is a log posterior density.
    if (run.settings.start.empty())
      throw InputError("priors is required, unless model is a log posterior density and start is set");
    run.parameters = {
        {.name = "x", .prior = "flat", .size = static_cast<int>(run.settings.start.front().size())}};
  }
  return run;
}

SdpOptions KeywordParser::parse_cut_options() {
  SdpOptions options;
  if (std::string method; pop_keyword("method", method)) {
    validate_choice("method", method, {"auto", "entropic"});
    options.method = method == "auto" ? SdpMethod::automatic : SdpMethod::entropic;
  }
  pop_keyword("gap", options.gap);
  pop_keyword("beta", options.beta);
  pop_keyword("max_iterations", options.max_iterations);
  pop_keyword("seed", options.seed);
  return options;
}

EmbeddingOptions KeywordParser::parse_embedding_options() {
  EmbeddingOptions options;
  pop_keyword("clusters", options.cluster_count);
  pop_keyword("dimension", options.dimension);
  pop_keyword("beta", options.beta);
  pop_keyword("seed", options.seed);
  return options;
}

ProgramOptions KeywordParser::parse_program_options() {
  ProgramOptions options;
  if (std::string method; pop_keyword("method", method)) {
    validate_choice("method", method, {"auto", "low-rank", "interior-point"});
    if (method != "auto")
      options.method = method == "low-rank" ? SdpMethod::low_rank : SdpMethod::interior_point;
  }
  pop_keyword("gap", options.gap);
  pop_keyword("max_iterations", options.max_iterations);
  pop_keyword("seed", options.seed);
  options.requires_solution = true;
  return options;
}

SemidefiniteProgram KeywordParser::parse_program() {
  using Indices = py::array_t<std::int32_t>;
  using Term = std::tuple<std::int32_t, double, std::vector<std::int32_t>, std::vector<double>>;
  std::tuple<std::size_t, std::vector<double>, Indices, Indices, Indices, py::array_t<double>,
             std::vector<Term>>
      input;
  pop_keyword("program", input);
  auto& [row_count, right_hand_sides, matrix_indices, rows, columns, values, terms] = input;
  SemidefiniteProgram program{row_count, std::move(right_hand_sides), {}};
  program.entries.reserve(values.size());
  for (py::ssize_t i = 0; i < values.size(); ++i)
    program.entries.push_back({matrix_indices.at(i), rows.at(i), columns.at(i), values.at(i)});
  for (Term& term : terms)
    program.rank_one_terms.push_back(std::make_from_tuple<SemidefiniteProgram::RankOneTerm>(std::move(term)));
  return program;
}

SearchBudget KeywordParser::parse_search_budget() {
  SearchBudget budget;
  pop_keyword("search_seconds", budget.seconds);
  pop_keyword("search_sweeps", budget.sweeps);
  return budget;
}

EdgeList KeywordParser::parse_edge_list() {
  std::tuple<std::size_t, py::array_t<std::int32_t>, py::array_t<std::int32_t>, py::array_t<double>,
             std::vector<std::string>>
      input;
  pop_keyword("graph", input);
  auto& [vertex_count, from, to, weights, names] = input;
  std::vector<Edge> edges(weights.size());
  for (py::ssize_t i = 0; i < weights.size(); ++i) edges[i] = {from.at(i), to.at(i), weights.at(i)};
  return {vertex_count, std::move(edges), {.first_id = 0, .labels = std::move(names)}};
}

}  // namespace jaunt
