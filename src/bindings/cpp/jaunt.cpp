#include "jaunt/jaunt.hpp"

#include <cstdio>

#include "bindings/common/library_call.hpp"
#include "bindings/cpp/sdp_conversion.hpp"
#include "core/cancellation.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "report/html_report.hpp"
#include "report/summary_text.hpp"

namespace jaunt {
namespace {

class FunctionLikelihood final : public Likelihood {
 public:
  FunctionLikelihood(const Functions& functions, std::size_t parameter_count)
      : functions_(functions), parameter_count_(parameter_count) {}

  void evaluate_points(const double* points, std::span<double> values) const override {
    if (functions_.batch && !are_model_calls_cancelled())
      return functions_.batch({points, values.size() * parameter_count_}, values);
    for (std::size_t i = 0; i < values.size() && !are_model_calls_cancelled(); ++i)
      values[i] = functions_.log_likelihood({points + i * parameter_count_, parameter_count_});
  }

  bool has_gradient() const override { return functions_.gradient || functions_.gradient_batch; }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override {
    const std::size_t value_count = values.size() * parameter_count_;
    if (functions_.gradient_batch && !are_model_calls_cancelled())
      return functions_.gradient_batch({points, value_count}, values, {gradients, value_count});
    for (std::size_t i = 0; i < values.size() && !are_model_calls_cancelled(); ++i)
      values[i] = functions_.gradient({points + i * parameter_count_, parameter_count_},
                                      {gradients + i * parameter_count_, parameter_count_});
  }

  std::vector<std::string> get_derived_names() const override {
    std::vector<std::string> names;
    names.reserve(functions_.derived.size());
    for (const DerivedQuantity& quantity : functions_.derived) names.push_back(quantity.name);
    return names;
  }
  void evaluate_derived(const double* points, std::size_t point_count, double* derived) const override {
    for (std::size_t i = 0; i < point_count && !are_model_calls_cancelled(); ++i) {
      for (const DerivedQuantity& quantity : functions_.derived)
        *derived++ = quantity.value({points + i * parameter_count_, parameter_count_});
    }
  }

  bool is_thread_safe() const override { return functions_.thread_safe; }
  bool is_vectorized() const override { return functions_.batch || functions_.gradient_batch; }

 private:
  const Functions& functions_;
  std::size_t parameter_count_;
};

void print_current_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "jaunt: error on rank %d: %s\n", Communicator::get_world().get_rank(), error.what());
  }
}

OutputCallbacks make_stderr_callbacks() {
  return {ProgressPrinter::make_for_stderr(), print_current_exception};
}

Posterior to_posterior(const SamplingCallResult& result) {
  const auto& [record, draws, draws_per_walker, history] = result.run;
  const std::vector<std::string> names = list_quantity_names(record.summary);
  const int quantity_count = static_cast<int>(names.size());
  const auto copy_row = [&block = draws](int r) {
    return std::vector(block[r], block[r] + block.get_column_count());
  };
  std::vector<std::vector<double>> quantity_draws(quantity_count);
  for (int r = 0; r < quantity_count; ++r) quantity_draws[r] = copy_row(r);
  const std::vector<double> mode_indices = copy_row(quantity_count + 2);
  return {record.summary,
          record.is_finished,
          result.signal,
          to_text(record),
          to_json(record),
          names,
          std::move(quantity_draws),
          copy_row(quantity_count),
          copy_row(quantity_count + 1),
          {mode_indices.begin(), mode_indices.end()}};
}

Graph convert_to_graph(std::size_t vertex_count, std::span<const WeightedEdge> edges) {
  std::vector<Edge> edge_list;
  edge_list.reserve(edges.size());
  for (const WeightedEdge& edge : edges) edge_list.push_back({edge.from, edge.to, edge.weight});
  return make_graph(vertex_count, std::move(edge_list));
}

MaxCutOptions convert_to_options(const CutSettings& settings) {
  return {{.method = settings.entropic ? SdpMethod::entropic : SdpMethod::automatic,
           .gap = settings.gap,
           .seed = settings.seed},
          {settings.search_seconds, settings.search_sweeps}};
}

}  // namespace

const std::vector<double>& Posterior::operator[](std::string_view name) const {
  const auto position = std::ranges::find(names, name);
  if (position == names.end())
    throw InputError(format_text("there are no draws of {}; the names are [{}]", quote_text(name),
                                 join_text(names, ", ")));
  return draws[position - names.begin()];
}

Posterior sample(const Functions& model, const std::vector<Parameter>& parameters, const Settings& settings,
                 const Execution& execution) {
  if (!model.log_likelihood && !model.batch)
    throw InputError("model.log_likelihood or model.batch must be set");
  RunFile run;
  run.settings = settings;
  run.parameters = parameters;
  run.on_error = model.reject_errors ? ErrorPolicy::reject : ErrorPolicy::stop;
  const auto likelihood = std::make_shared<FunctionLikelihood>(
      model, ParameterSpace(parameters, settings.start).get_element_count());
  return to_posterior(sample_in_process([&] { return run; }, likelihood, execution, make_stderr_callbacks()));
}

Posterior sample_run_file(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                          const Execution& execution) {
  return to_posterior(sample_in_process([&] { return read_run_file(path, overrides); }, nullptr, execution,
                                        make_stderr_callbacks()));
}

std::string report(const std::filesystem::path& result) {
  initialize_mpi();
  return render_report(result);
}

Cut maxcut(std::size_t vertex_count, std::span<const WeightedEdge> edges, const CutSettings& settings,
           const Execution& execution) {
  const MaxCutOptions options = convert_to_options(settings);
  Cut cut;
  cut.signal = run_library_call(execution, make_stderr_callbacks(), [&](const auto&... job_arguments) {
    auto [result, record, stop_status] =
        run_max_cut(convert_to_graph(vertex_count, edges), {.first_id = 0}, options, {job_arguments...});
    cut = {result.is_converged, result.cut_weight,       result.relaxation_value,
           result.upper_bound,  std::move(result.sides), record.json};
  });
  return cut;
}

QuboSolution solve_qubo(std::size_t variable_count, std::span<const QuboEntry> entries,
                        const CutSettings& settings, const Execution& execution) {
  std::vector<Edge> terms;
  terms.reserve(entries.size());
  for (const auto& [row, column, value] : entries) terms.push_back({row, column, value});
  QuboSolution solution;
  solution.signal = run_library_call(execution, make_stderr_callbacks(), [&](const auto&... job_arguments) {
    auto [result, record, stop_status] =
        run_qubo(convert_qubo_to_graph(variable_count, std::move(terms)), {.first_id = 0},
                 convert_to_options(settings), {job_arguments...});
    solution = {result.is_converged, result.objective, result.lower_bound, std::move(result.x), record.json};
  });
  return solution;
}

Clusters embed(std::size_t vertex_count, std::span<const WeightedEdge> edges, std::size_t cluster_count,
               std::uint64_t seed, const Execution& execution) {
  EmbeddingOptions options;
  options.cluster_count = cluster_count;
  options.seed = seed;
  Clusters clustering;
  clustering.signal = run_library_call(execution, make_stderr_callbacks(), [&](const auto&... job_arguments) {
    std::vector<float> coordinates;
    auto [result, record, stop_status] = run_embedding(convert_to_graph(vertex_count, edges), {.first_id = 0},
                                                       options, {job_arguments...}, &coordinates);
    clustering = {result.is_converged, std::move(result.labels), result.dimension, std::move(coordinates),
                  record.json};
  });
  return clustering;
}

SdpSolution solve_sdp(std::size_t row_count, const SymmetricMatrix& objective,
                      std::span<const SymmetricMatrix> constraints, std::span<const double> right_hand_side,
                      const SdpSettings& settings, const Execution& execution) {
  SdpSolution solution;
  solution.signal = run_library_call(execution, make_stderr_callbacks(), [&](const auto&... job_arguments) {
    solution = convert_to_solution(
        run_program(convert_to_program(row_count, objective, constraints, right_hand_side),
                    convert_to_options(settings), {job_arguments...}));
  });
  return solution;
}

}  // namespace jaunt
