#include "cli/sample_commands.hpp"

#include "config/run_file.hpp"
#include "driver/stop_signal_handler.hpp"
#include "model/crash_handler.hpp"
#include "report/resource_estimate_text.hpp"
#include "report/scaling_report.hpp"
#include "report/sdp_text.hpp"
#include "report/summary_text.hpp"
#include "results/program_status.hpp"
#include "results/result_file.hpp"
#include "services/open_model.hpp"
#include "services/resource_estimate.hpp"
#include "services/sampling_run.hpp"
#include "storage/atomic_file.hpp"

namespace jaunt {
namespace {

std::pair<RunFile, Model> load_run_and_model(const auto& options, const Communicator& communicator) {
  install_crash_handlers();
  RunFile run;
  communicator.run_and_propagate_errors([&] { run = read_run_file(options.run_file, options.overrides); });
  Model model = open_model(run, communicator);
  return {std::move(run), std::move(model)};
}

/// Returns the summary of the result file at `path` as (JSON, text).
std::pair<std::string, std::string> read_stored_summary(const std::filesystem::path& path) {
  if (const auto record = read_sdp_record(path)) return {record->json, to_text(*record)};
  if (const hdf5::Node file = open_jaunt_file(path); read_file_kind(file) == "bench") {
    const std::string json = file.read_string_attribute("summary");
    return {json, format_scaling_table(parse_scaling_json(json))};
  }
  const ResultFile file(path);
  return {to_json(file.get_record()), to_text(file.get_record())};
}

}  // namespace

ExitStatus run_sample_command(const SampleOptions& options, const Console& console) {
  const StopSignalHandler signals;  // SLURM's time-limit signal may arrive while the model compiles.
  // The model may call chdir.
  const std::filesystem::path initial_directory = std::filesystem::current_path();
  const auto [run, model] = load_run_and_model(options, console.get_communicator());
  const StorageOptions storage_options{
      initial_directory /
          (options.output_path.empty() ? run.output_path : std::filesystem::path(options.output_path)),
      options.fresh, run.max_seconds, run.checkpoint_seconds, console.get_start_time()};
  const SamplingRun outcome =
      run_sampler(model, run, storage_options, console.make_observer(), console.get_communicator());
  console.print_results(options.should_print_json ? to_json(outcome.record) : to_text(outcome.record));
  return console.report_exit_status(outcome.stop_status, storage_options, outcome.record.summary.converged);
}

ExitStatus run_check_command(const CheckOptions& options, const Console& console) {
  const auto [run, model] = load_run_and_model(options, console.get_communicator());
  const ResourceEstimate estimate = estimate_resources(model, run.settings, options.max_pilot_seconds,
                                                       options.core_count, console.get_communicator());
  console.print_results(options.should_print_json ? to_json(estimate) : to_text(estimate));
  return kExitSuccess;
}

ExitStatus run_summary_command(const SummaryOptions& options, const Console& console) {
  bool is_unconverged = false, has_defect = false;
  console.get_communicator().run_on_root([&] {
    const auto [json, text] = read_stored_summary(options.result_path);
    console.print_results(options.should_print_json ? json : text);
    is_unconverged = is_finished_without_convergence(json);
    has_defect = has_program_defect(json);
  });
  if (console.get_communicator().all_reduce_or(has_defect)) return kExitInputError;
  return console.get_communicator().all_reduce_or(is_unconverged) ? kExitNotConverged : kExitSuccess;
}

}  // namespace jaunt
