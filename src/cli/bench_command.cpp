#include "cli/bench_command.hpp"

#include <algorithm>
#include <numeric>

#include "core/format.hpp"
#include "core/temporary_directory.hpp"
#include "driver/stop_signal_handler.hpp"
#include "parallel/launch.hpp"
#include "parallel/reproducible_sum.hpp"
#include "parallel/threads.hpp"
#include "report/export_file.hpp"
#include "report/scaling_report.hpp"
#include "results/result_writer.hpp"
#include "services/bench_workloads.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/file_descriptor.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

/// Plans a single-core measurement, then measurements on 1, 2, 4, ... and `max_rank_count` ranks with
/// `threads_per_rank` threads each.
std::vector<ScalingMeasurement> plan_measurements(const BenchOptions& options, int max_rank_count,
                                                  int threads_per_rank) {
  std::vector<ScalingMeasurement> plan;
  for (const std::string& workload : options.workloads) {
    for (const std::string& scaling : options.scalings) {
      if (threads_per_rank > 1) plan.push_back({workload, scaling, 1, 1});
      for (int rank_count = 1; rank_count < max_rank_count; rank_count *= 2)
        plan.push_back({workload, scaling, rank_count, threads_per_rank});
      plan.push_back({workload, scaling, max_rank_count, threads_per_rank});
    }
  }
  return plan;
}

void time_steps(const Workload& workload, const BenchOptions& options, const Communicator& communicator,
                ScalingMeasurement& measurement) {
  workload.step();  // An untimed step takes the first-touch page faults.
  communicator.wait_at_barrier();
  Profiler profile(options.should_use_cpu_time ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);
  for (int step = 0; step < options.step_count; ++step) workload.step();
  const Profiler::Totals totals = profile.get_totals();

  const auto compute_mean_per_step = [&](Activity activity) {
    const double seconds = totals.seconds[static_cast<int>(activity)];
    return sum_reproducibly(communicator, {&seconds, 1}) / communicator.get_rank_count() / options.step_count;
  };
  const auto compute_max_per_step = [&](double total) {
    return communicator.all_reduce_max(total) / options.step_count;
  };
  measurement.density_seconds = compute_mean_per_step(Activity::density_evaluation);
  measurement.kernel_sum_seconds = compute_mean_per_step(Activity::numerical_kernel);
  measurement.communication_seconds = compute_mean_per_step(Activity::communication);
  measurement.other_seconds = compute_mean_per_step(Activity::other);
  measurement.step_seconds =
      compute_max_per_step(std::accumulate(totals.seconds.begin(), totals.seconds.end(), 0.0));
  measurement.collective_count = compute_max_per_step(totals.collective_count);
  measurement.message_count = compute_max_per_step(totals.message_count);
  measurement.byte_count = compute_max_per_step(totals.byte_count);
}

void record_whole_run(const BatchHistogram& batches, double run_seconds, ScalingMeasurement& measurement) {
  measurement.run_seconds = run_seconds;
  measurement.call_count = batches.count_calls();
  measurement.batch_count = batches.count_batches();
  measurement.critical_path = batches.compute_critical_path(measurement.get_core_count());
  measurement.busy_fraction = batches.model_seconds / run_seconds / measurement.get_core_count();
}

double time_checkpoint(const Workload& workload, const fs::path& directory,
                       const Communicator& communicator) {
  std::optional<TemporaryDirectory> root_directory;
  communicator.run_on_root([&] { root_directory.emplace(directory); });
  std::string output_path = root_directory ? (root_directory->get_path() / "run.h5").string() : "";
  communicator.broadcast_values(output_path);
  const double start_time = read_clock_seconds();
  CheckpointStore(communicator, output_path).save_checkpoint(workload.serialize);
  return read_clock_seconds() - start_time;
}

/// A step machine that takes one measurement per step. Only the root rank has all of the results.
struct ScalingStudy {
  const BenchOptions& options;
  Communicator world;
  std::vector<ScalingMeasurement> plan =
      plan_measurements(options, world.get_rank_count(), get_thread_count());
  EvaluationCost cost{world.all_reduce_max(EvaluationCost::measure_iterations_per_second()) * 1e-6 *
                          options.evaluation_microseconds,
                      options.has_variable_cost};
  std::vector<ScalingMeasurement> completed{};

  void step() {
    ScalingMeasurement measurement = plan[completed.size()];
    set_thread_count(measurement.thread_count);
    run_on_first_ranks(world, measurement.rank_count, [&](const Communicator& communicator) {
      const double start_time = read_clock_seconds();
      const Workload workload = prepare_workload(
          measurement.workload,
          options.problem_size * (measurement.scaling == "weak" ? measurement.get_core_count() : 1), cost,
          communicator);
      measurement.problem_size = workload.problem_size;
      time_steps(workload, options, communicator, measurement);
      const double run_seconds = communicator.all_reduce_max(read_clock_seconds() - start_time);
      if (workload.collect_batches) record_whole_run(workload.collect_batches(), run_seconds, measurement);
      measurement.checkpoint_seconds =
          time_checkpoint(workload, get_parent_directory(options.output_path), communicator);
    });
    completed.push_back(measurement);
    const auto compute_throughput_per_core = [](const ScalingMeasurement& entry) {
      return static_cast<double>(entry.problem_size) / entry.step_seconds / entry.get_core_count();
    };
    const auto single_core = std::find_if(completed.rbegin(), completed.rend(),
                                          [](const auto& entry) { return entry.get_core_count() == 1; });
    completed.back().efficiency =
        compute_throughput_per_core(measurement) / compute_throughput_per_core(*single_core);
  }

  StepMachine make_step_machine(const ProgressObserver& observer) {
    const auto get_progress = [this] {
      return ProgressSnapshot{"measuring", format_text("{} of {}", completed.size(), plan.size()),
                              static_cast<double>(completed.size())};
    };
    const auto serialize = [this](Archive& archive) {
      archive("rounds", cost.iteration_count);
      archive("measurements", completed);
    };
    const auto write_results = [this, &observer](const fs::path& output_path) {
      replace_result_file({world, output_path, observer.log_message}, format_scaling_json(completed),
                          {"bench", 0, {}});
    };
    const std::string fingerprint = format_text(
        "{} ({}) on {} x {} cores, size {}, {} steps, {} us{}{}", join_text(options.workloads, ", "),
        join_text(options.scalings, ", "), world.get_rank_count(), get_thread_count(), options.problem_size,
        options.step_count, options.evaluation_microseconds, options.has_variable_cost ? ", uneven" : "",
        options.should_use_cpu_time ? ", CPU time" : "");
    return {[this] { return completed.size() == plan.size(); },
            [this] { step(); },
            get_progress,
            serialize,
            write_results,
            {{"the study", fingerprint}}};
  }
};

}  // namespace

ExitStatus run_bench_command(const BenchOptions& options, const Console& console) {
  const StopSignalHandler signals;
  const Communicator& world = console.get_communicator();
  ScalingStudy study{options, world};
  const StorageOptions storage_options{options.output_path, options.fresh, options.max_seconds, 0,
                                       console.get_start_time()};
  storage_options.validate_durations();
  const ExportFile plot_file{options.plot_path, {options.output_path}};
  if (!plot_file.path.empty()) world.run_on_root([&] { plot_file.check_path(); });
  const ProgressObserver observer = console.make_observer();
  const StopStatus stop_status =
      run_step_machine(study.make_step_machine(observer), storage_options, observer, world);
  console.print_results(options.should_print_json ? format_scaling_json(study.completed)
                                                  : format_scaling_table(study.completed));
  if (!plot_file.path.empty())
    world.run_on_root([&] { plot_file.write_text(render_scaling_svg(study.completed)); });
  return console.report_exit_status(stop_status, storage_options, true);
}

}  // namespace jaunt
