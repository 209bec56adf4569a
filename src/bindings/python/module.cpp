// The extension module jaunt._core. A run holds the GIL only while it calls Python.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <utility>

#include "bindings/python/keyword_parser.hpp"
#include "bindings/python/python_likelihood.hpp"
#include "core/cancellation.hpp"
#include "jaunt/error.hpp"
#include "parallel/mpi.hpp"
#include "report/export_file.hpp"
#include "report/html_report.hpp"
#include "report/sdp_text.hpp"
#include "report/summary_text.hpp"
#include "results/draw_variable.hpp"

namespace py = pybind11;

namespace jaunt {
namespace {

py::object get_python_stderr() { return py::module_::import("sys").attr("stderr"); }

/// Rethrows the Python exception nested in the current exception, with the evaluation point added as an
/// exception note. If none is nested, rethrows the current exception.
[[noreturn]] void rethrow_unwrapped() {
  try {
    throw;
  } catch (const Interruption& interruption) {
    std::rethrow_exception(interruption.cause);
  } catch (const RunError& error) {
    try {
      std::rethrow_if_nested(error);
    } catch (const py::error_already_set& python_error) {
      const std::string_view text = error.what();
      python_error.value().attr("add_note")(
          "jaunt: " + std::string(text.substr(0, text.rfind(std::string(": ") + python_error.what()))));
      throw;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `error` repeats its message.
    }
    throw;
  }
}

void print_python_exception() {
  const py::gil_scoped_acquire gil;
  try {
    rethrow_unwrapped();
  } catch (const py::error_already_set& python_error) {
    py::module_::import("traceback").attr("print_exception")(python_error.value());
  } catch (const std::exception& error) {
    py::print("jaunt: error:", error.what(), py::arg("file") = get_python_stderr());
  }
  get_python_stderr().attr("flush")();
}

OutputCallbacks make_python_callbacks() {
  const auto write_text = [](const std::string& text) {
    const py::gil_scoped_acquire gil;
    py::print(text, py::arg("end") = "", py::arg("file") = get_python_stderr(), py::arg("flush") = true);
  };
  const py::object isatty = py::getattr(get_python_stderr(), "isatty", py::none());
  return {{write_text, !isatty.is_none() && isatty().cast<bool>()}, print_python_exception};
}

template <class Callback>
auto call_without_gil(const Callback& callback) {
  try {
    const py::gil_scoped_release gil_release;
    return callback();
  } catch (...) {
    rethrow_unwrapped();
  }
}

template <class T>
py::array_t<T> to_array(const std::vector<T>& values) {
  return py::array_t<T>(std::ssize(values), values.data());
}

py::tuple run_sample_call(const py::object& functions, const py::dict& input) {
  KeywordParser parser(input);
  const Execution execution = parser.parse_execution();
  RunFile run = parser.parse_run();
  parser.reject_unknown_keywords();
  std::shared_ptr<const Likelihood> likelihood;
  if (!functions.is_none()) {
    likelihood = std::make_shared<PythonLikelihood>(
        functions, ParameterSpace(run.parameters, run.settings.start).get_element_count());
  }
  const OutputCallbacks callbacks = make_python_callbacks();
  SamplingCallResult result = call_without_gil(
      [&] { return sample_in_process([&] { return std::move(run); }, likelihood, execution, callbacks); });
  return py::make_tuple(std::move(result.run), result.signal);
}

/// `run_solver(job)` must return an SdpRun. The other keywords must already be parsed.
template <class Solve>
auto run_sdp_job(KeywordParser& parser, const Solve& run_solver) {
  const Execution execution = parser.parse_execution();
  parser.reject_unknown_keywords();
  const OutputCallbacks callbacks = make_python_callbacks();
  return call_without_gil([&] {
    std::invoke_result_t<Solve, SdpJob> run;
    run.stop_status.signal = run_library_call(execution, callbacks, [&](const auto&... job_arguments) {
      run = run_solver(SdpJob{job_arguments...});
    });
    return run;
  });
}

/// `run_solver(convert_edges(vertex_count, edges), names, job)` must return an SdpRun.
template <class Convert, class Solve>
auto solve_graph(KeywordParser& parser, const Convert& convert_edges, const Solve& run_solver) {
  EdgeList edge_list = parser.parse_edge_list();
  auto problem = convert_edges(edge_list.vertex_count, std::move(edge_list.edges));
  return run_sdp_job(parser,
                     [&](const SdpJob& job) { return run_solver(std::move(problem), edge_list.names, job); });
}

py::tuple run_maxcut_call(const py::dict& input) {
  KeywordParser parser(input);
  const MaxCutOptions options{parser.parse_cut_options(), parser.parse_search_budget()};
  const auto run =
      solve_graph(parser, make_graph, [&](Graph graph, const VertexNames& names, const SdpJob& job) {
        return run_max_cut(std::move(graph), names, options, job);
      });
  return py::make_tuple(run.record, run.stop_status.signal, to_array(run.result.sides));
}

py::tuple run_qubo_call(const py::dict& input) {
  KeywordParser parser(input);
  const MaxCutOptions options{parser.parse_cut_options(), parser.parse_search_budget()};
  const auto run = solve_graph(parser, convert_qubo_to_graph,
                               [&](QuboGraph problem, const VertexNames& names, const SdpJob& job) {
                                 return run_qubo(std::move(problem), names, options, job);
                               });
  return py::make_tuple(run.record, run.stop_status.signal, to_array(run.result.x));
}

py::tuple run_embed_call(const py::dict& input) {
  KeywordParser parser(input);
  const EmbeddingOptions options = parser.parse_embedding_options();
  std::vector<float> coordinates;
  const auto run =
      solve_graph(parser, make_graph, [&](Graph graph, const VertexNames& names, const SdpJob& job) {
        return run_embedding(std::move(graph), names, options, job, &coordinates);
      });
  return py::make_tuple(run.record, run.stop_status.signal, to_array(run.result.labels),
                        to_array(coordinates));
}

py::tuple run_sdp_call(const py::dict& input) {
  KeywordParser parser(input);
  const ProgramOptions options = parser.parse_program_options();
  SemidefiniteProgram program = parser.parse_program();
  auto run =
      run_sdp_job(parser, [&](const SdpJob& job) { return run_program(std::move(program), options, job); });
  const ProgramSolution solution = std::move(run.result.solution).value_or(ProgramSolution());
  return py::make_tuple(run.record, run.stop_status.signal, to_array(solution.factor),
                        to_array(solution.multipliers));
}

/// Returns a NumPy view of the draws, which holds a reference to `owner`.
py::array_t<double> get_draw_rows(const py::object& owner) {
  const MatrixView<const double> rows = owner.cast<const GatheredResult&>().draws;
  return {{static_cast<std::size_t>(rows.row_count), rows.column_count},
          {rows.stride * sizeof(double), sizeof(double)},
          rows.data,
          owner};
}

py::list list_python_variables(const GatheredResult& run) {
  py::list list;
  for (const DrawVariable& variable : make_draw_variables(run.record.summary)) {
    list.append(py::make_tuple(variable.group_name, variable.name, variable.dataset_name, variable.first_row,
                               variable.shape));
  }
  return list;
}

/// Terminates all ranks with exit status 1. Does nothing unless MPI is running with several ranks.
void abort_parallel_job() {
  int is_initialized = 0, is_finalized = 0;
  check_mpi_status(MPI_Initialized(&is_initialized));
  check_mpi_status(MPI_Finalized(&is_finalized));
  if (is_initialized == 0 || is_finalized != 0) return;
  if (const Communicator world = Communicator::get_world(); world.get_rank_count() > 1) world.abort_job(1);
}

}  // namespace
}  // namespace jaunt

PYBIND11_MODULE(_core, module) {
  using namespace jaunt;
  module.attr("VERSION") = JAUNT_VERSION;
  module.attr("CHAIN_COUNT") = kOutputChainCount;
  module.attr("CANCELLATION_FLAG") = py::memoryview::from_memory(&std::as_const(model_cancellation_flag), 1);
  py::register_exception<InputError>(module, "InputError", PyExc_ValueError);
  py::register_exception<RunError>(module, "RunError", PyExc_RuntimeError);

  py::class_<GatheredResult>(module, "Run")
      .def("to_json", [](const GatheredResult& run) { return to_json(run.record); })
      .def("to_text", [](const GatheredResult& run) { return to_text(run.record); })
      .def("to_html", [](const GatheredResult& run, const std::string& title) { return to_html(run, title); })
      .def("get_rows", get_draw_rows)
      .def("list_variables", list_python_variables);
  py::class_<SdpRecord>(module, "Solution")
      .def("to_json", [](const SdpRecord& record) { return record.json; })
      .def("to_text", [](const SdpRecord& record) { return to_text(record); })
      .def("to_html",
           [](const SdpRecord& record, const std::string& title) { return to_html(record, title); });

  module.def("sample", run_sample_call).def("maxcut", run_maxcut_call).def("embed", run_embed_call);
  module.def("solve_qubo", run_qubo_call);
  module.def("solve_sdp", run_sdp_call);
  module.def("abort_parallel_job", abort_parallel_job);
  module.def("write_export", [](const std::filesystem::path& path, const std::string& text) {
    ExportFile{path}.write_text(text);
  });
  module.def("load", [](const std::filesystem::path& path) {
    initialize_mpi();
    return read_gathered_result(path);
  });
}
