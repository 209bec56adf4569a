#include "services/sdp_run.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <ctime>
#include <utility>

#include "core/format.hpp"
#include "services/storage_estimate.hpp"

namespace jaunt {
namespace {

double get_cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

template <class... Vectors>
std::string hash_vectors(const Vectors&... vectors) {
  XXH64_hash_t hash = 0;
  ((hash = XXH64(vectors.data(), vectors.size() * sizeof vectors[0], hash)), ...);
  return format_text("{:016x}", hash);
}

std::string format_fingerprint(const Graph& graph) {
  return format_text("{} vertices and {} edges ({})", graph.get_vertex_count(), graph.get_edge_count(),
                     hash_vectors(graph.row_offsets, graph.neighbors, graph.weights));
}

std::string format_fingerprint(const SemidefiniteProgram& program) {
  std::vector<double> flattened_entries;
  for (const auto& [matrix, row, column, value] : program.entries)
    flattened_entries.insert(flattened_entries.end(), {1.0 * matrix, 1.0 * row, 1.0 * column, value});
  for (const auto& [matrix, weight, rows, values] : program.rank_one_terms) {
    flattened_entries.insert(flattened_entries.end(), {1.0 * matrix, weight});
    flattened_entries.append_range(rows);
    flattened_entries.append_range(values);
  }
  return format_text("{} rows and {} constraints ({})", program.row_count, program.right_hand_sides.size(),
                     hash_vectors(flattened_entries, program.right_hand_sides));
}

template <class T>
std::string format_fingerprint(const std::optional<T>& value) {
  return value ? format_text("{}", *value) : "not set";
}

std::string format_fingerprint(SdpMethod method) {
  return std::array{"auto", "entropic", "low-rank", "interior-point"}[std::to_underlying(method)];
}

std::string join_vertex_names(const VertexNames& vertex_names, std::size_t vertex_count, const SdpJob& job) {
  std::string text;
  for (std::size_t v = 0; v < vertex_count && job.communicator.is_root(); ++v) text += vertex_names[v] + '\n';
  return text;
}

/// Measures CPU time. Construct it before the solver, because row ordering counts as solving time.
struct SolverStopwatch {
  double start_time = get_cpu_seconds();
  std::optional<double> solve_end_time{};

  SdpTimings measure_timings(const Communicator& communicator) const {
    const double current_time = get_cpu_seconds(), end_time = solve_end_time.value_or(current_time);
    return {start_time, end_time - start_time, current_time - end_time,
            communicator.all_reduce_max(read_peak_memory_bytes())};
  }
};

/// Runs `solver` with run_step_machine(). `write_file(destination, run)` writes the result file.
template <class Solver, class WriteCallback>
auto run_solver(const std::string& kind, Solver& solver, Fingerprints fingerprints, SolverStopwatch stopwatch,
                const SdpJob& job, const WriteCallback& write_file) {
  double previous_seconds = 0;
  const auto compute_elapsed_seconds = [&] {
    return job.communicator.all_reduce_max(previous_seconds + read_clock_seconds() - job.storage.start_time);
  };
  const auto make_run_report = [&] {
    SdpRun<decltype(solver.get_result())> run{solver.get_result(), {}, {}};
    SdpRunMetadata metadata{solver.is_finished(), compute_elapsed_seconds()};
    if (job.should_include_timings) metadata.timings = stopwatch.measure_timings(job.communicator);
    run.record = make_sdp_record(run.result, metadata);
    return run;
  };
  fingerprints["the command"] = kind;
  const StepMachine machine{
      .is_finished = [&] { return solver.is_finished(); },
      .step =
          [&] {
            if constexpr (requires { solver.is_relaxation_finished(); }) {
              if (!stopwatch.solve_end_time && solver.is_relaxation_finished())
                stopwatch.solve_end_time = get_cpu_seconds();
            }
            solver.step();
          },
      .get_progress =
          [&] {
            const SdpProgress progress = solver.get_progress();
            return ProgressSnapshot{progress.phase, progress.detail};
          },
      .serialize =
          [&](Archive& archive) {
            double elapsed_seconds = compute_elapsed_seconds();
            archive("seconds", archive.is_loading() ? previous_seconds : elapsed_seconds);
            archive("solver", solver);
          },
      .write_results =
          [&](const std::filesystem::path& path) {
            write_file(ResultDestination{job.communicator, path, job.observer.log_message},
                       make_run_report());
          },
      .fingerprints = std::move(fingerprints)};
  const StopStatus stop_status = run_step_machine(machine, job.storage, job.observer, job.communicator);
  auto run = make_run_report();
  run.stop_status = stop_status;
  return run;
}

/// Returns the inputs that must be unchanged on resume. The gap tolerance and the iteration limit may change.
template <class Problem, class Options>
Fingerprints compute_sdp_fingerprints(const Problem& problem, const Options& options, const SdpJob& job) {
  if (job.storage.output_path.empty()) return {};
  std::string problem_fingerprint = job.communicator.is_root() ? format_fingerprint(problem) : "";
  job.communicator.broadcast_values(problem_fingerprint);
  return {{"the problem", problem_fingerprint},
          {"the seed", std::to_string(options.seed)},
          {"beta", format_fingerprint(options.beta)}};
}

}  // namespace

SdpRun<MaxCutResult> run_max_cut(Graph graph, const VertexNames& vertex_names, const MaxCutOptions& options,
                                 const SdpJob& job) {
  Fingerprints fingerprints = compute_sdp_fingerprints(graph, options, job);
  fingerprints["the method"] = format_fingerprint(options.method);
  const SolverStopwatch stopwatch;
  MaxCutSolver solver(std::move(graph), options, job.communicator, 0, options.search);
  return run_solver("maxcut", solver, fingerprints, stopwatch, job,
                    [&](const auto& destination, const auto& run) {
                      write_max_cut_file(destination, run.record, run.result,
                                         join_vertex_names(vertex_names, run.result.sides.size(), job));
                    });
}

SdpRun<QuboResult> run_qubo(QuboGraph problem, const VertexNames& variable_names,
                            const MaxCutOptions& options, const SdpJob& job) {
  Fingerprints fingerprints = compute_sdp_fingerprints(problem.graph, options, job);
  fingerprints["the method"] = format_fingerprint(options.method);
  const SolverStopwatch stopwatch;
  QuboSolver solver(std::move(problem), options, job.communicator);
  return run_solver("qubo", solver, fingerprints, stopwatch, job,
                    [&](const auto& destination, const auto& run) {
                      write_qubo_file(destination, run.record, run.result,
                                      join_vertex_names(variable_names, run.result.x.size(), job));
                    });
}

SdpRun<ProgramResult> run_program(SemidefiniteProgram program, const ProgramOptions& options,
                                  const SdpJob& job) {
  Fingerprints fingerprints = compute_sdp_fingerprints(program, options, job);
  fingerprints["the method"] = format_fingerprint(options.method);
  fingerprints["the trace"] = format_fingerprint(options.trace_limit);
  const SolverStopwatch stopwatch;
  ProgramSolver solver(std::move(program), options, job.communicator);
  return run_solver(
      "sdp", solver, fingerprints, stopwatch, job,
      [&](const auto& destination, const auto& run) { write_program_file(destination, run.record); });
}

SdpRun<EmbeddingResult> run_embedding(Graph graph, const VertexNames& vertex_names,
                                      const EmbeddingOptions& options, const SdpJob& job,
                                      std::vector<float>* coordinates) {
  Fingerprints fingerprints = compute_sdp_fingerprints(graph, options, job);
  fingerprints["the number of clusters"] = std::to_string(options.cluster_count);
  fingerprints["the dimension"] = format_fingerprint(options.dimension);
  const SolverStopwatch stopwatch;
  SpectralEmbedding solver(std::move(graph), options, job.communicator);
  auto embedding_run = run_solver(
      "embed", solver, fingerprints, stopwatch, job, [&](const auto& destination, const auto& run) {
        write_embedding_file(destination, run.record, run.result,
                             solver.is_finished() ? solver.gather_coordinates() : std::vector<float>(),
                             join_vertex_names(vertex_names, run.result.labels.size(), job));
      });
  if (coordinates != nullptr && solver.is_finished()) *coordinates = solver.gather_coordinates();
  return embedding_run;
}

}  // namespace jaunt
