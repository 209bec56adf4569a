#include "cli/sdp_commands.hpp"

#include "driver/stop_signal_handler.hpp"
#include "formats/sdpa_file.hpp"
#include "jaunt/error.hpp"
#include "report/label_file.hpp"
#include "report/sdp_text.hpp"
#include "report/solution_file.hpp"
#include "services/sdp_run.hpp"

namespace jaunt {
namespace {

SdpJob make_sdp_job(const auto& options, const Console& console) {
  const StorageOptions storage_options{options.output_path, options.fresh, options.max_seconds,
                                       options.checkpoint_seconds, console.get_start_time()};
  storage_options.validate_durations();
  return {storage_options, console.make_observer(), console.get_communicator(),
          options.should_report_timings};
}

/// Only the root reads the file.
GraphFile load_graph(const auto& options, const Console& console) {
  GraphFile file;
  console.get_communicator().run_on_root([&] { file = read_graph(options.input_path, options.format); });
  for (const std::string& message : file.messages) console.log_message(options.input_path + ": " + message);
  return file;
}

/// The file of --cut, --labels or a QUBO's --solution, if any. The constructor checks its path, so that the
/// solver does not run in vain.
class LabelExport {
 public:
  LabelExport(const auto& options, const VertexNames& names, std::size_t vertex_count,
              std::size_t label_count, const Communicator& communicator)
      : names_(names),
        communicator_(communicator),
        file_{options.labels_path,
              {options.input_path, options.output_path},
              [&names, vertex_count, label_count](std::istream& content) {
                return is_label_file(content, names, vertex_count, label_count);
              }} {
    if (!file_.path.empty()) communicator_.run_on_root([&] { file_.check_path(); });
  }

  /// A stopped run's labels are provisional, so they are not written.
  void write_labels(const auto& labels, const StopStatus& stop_status) const {
    if (file_.path.empty() || stop_status.is_stopped) return;
    communicator_.run_on_root([&] {
      file_.write_chunks([&](const ChunkWriter& write_chunk) {
        write_label_lines(names_, std::vector<std::int32_t>(labels.begin(), labels.end()), write_chunk);
      });
    });
  }

 private:
  const VertexNames& names_;
  Communicator communicator_;
  ExportFile file_;
};

ExitStatus report_sdp_outcome(const auto& run, bool should_print_json, const SdpJob& job,
                              const Console& console) {
  console.print_results(should_print_json ? run.record.json : to_text(run.record));
  return console.report_exit_status(run.stop_status, job.storage, run.result.is_converged);
}

}  // namespace

ExitStatus run_maxcut_command(const SdpCommandOptions<MaxCutOptions>& options, const Console& console) {
  options.solver.validate_ranges();
  options.solver.search.validate_ranges();
  const SdpJob job = make_sdp_job(options, console);
  const StopSignalHandler signals;  // SLURM's time-limit signal may arrive while the graph is read.
  GraphFile file = load_graph(options, console);
  const LabelExport label_export(options, file.names, file.graph.get_vertex_count(), 2, job.communicator);
  const auto run = run_max_cut(std::move(file.graph), file.names, options.solver, job);
  label_export.write_labels(run.result.sides, run.stop_status);
  return report_sdp_outcome(run, options.should_print_json, job, console);
}

ExitStatus run_qubo_command(const SdpCommandOptions<MaxCutOptions, QuboFormat>& options,
                            const Console& console) {
  options.solver.validate_ranges();
  options.solver.search.validate_ranges();
  const SdpJob job = make_sdp_job(options, console);
  const StopSignalHandler signals;
  EdgeList file;
  QuboGraph problem;
  job.communicator.run_on_root([&] {
    file = read_qubo(options.input_path, options.format);
    problem = convert_qubo_to_graph(file.vertex_count, std::move(file.edges));
  });
  for (const std::string& message : file.messages) console.log_message(options.input_path + ": " + message);
  const LabelExport label_export(options, file.names, file.vertex_count, 2, job.communicator);
  const auto run = run_qubo(std::move(problem), file.names, options.solver, job);
  label_export.write_labels(run.result.x, run.stop_status);
  return report_sdp_outcome(run, options.should_print_json, job, console);
}

ExitStatus run_sdp_command(const SdpCommandOptions<ProgramOptions>& options, const Console& console) {
  options.solver.validate_ranges();
  const SdpJob job = make_sdp_job(options, console);
  const StopSignalHandler signals;
  SemidefiniteProgram program;
  job.communicator.run_and_propagate_errors([&] { program = read_sdpa(options.input_path); });
  const ExportFile solution_file{
      options.labels_path, {options.input_path, options.output_path}, is_solution_file};
  ProgramOptions solver_options = options.solver;
  solver_options.requires_solution = !solution_file.path.empty();
  if (solver_options.requires_solution) job.communicator.run_on_root([&] { solution_file.check_path(); });
  const auto run = run_program(std::move(program), solver_options, job);
  if (const auto& solution = run.result.solution) {
    job.communicator.run_on_root([&] {
      solution_file.write_chunks([&](const ChunkWriter& write_chunk) {
        write_solution_json(*solution, run.result.is_converged, write_chunk);
      });
    });
  }
  const ExitStatus exit_status = report_sdp_outcome(run, options.should_print_json, job, console);
  if (run.result.defect != ProgramDefect::none) throw InputError(run.result.defect_message);
  return exit_status;
}

ExitStatus run_embed_command(const SdpCommandOptions<EmbeddingOptions>& options, const Console& console) {
  const SdpJob job = make_sdp_job(options, console);
  const StopSignalHandler signals;
  GraphFile file = load_graph(options, console);
  const LabelExport label_export(options, file.names, file.graph.get_vertex_count(),
                                 options.solver.cluster_count, job.communicator);
  const auto run = run_embedding(std::move(file.graph), file.names, options.solver, job);
  label_export.write_labels(run.result.labels, run.stop_status);
  return report_sdp_outcome(run, options.should_print_json, job, console);
}

}  // namespace jaunt
