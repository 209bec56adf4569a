// The only file that includes CLI11. Each command has an options struct and a run function in its own header,
// and a function here that binds the options.
#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/bench_command.hpp"
#include "cli/export_commands.hpp"
#include "cli/sample_commands.hpp"
#include "cli/sdp_commands.hpp"
#include "jaunt/error.hpp"
#include "services/bench_workloads.hpp"

namespace jaunt {
namespace {

class CommandLineParser {
 public:
  CommandLineParser() {
    app_.set_version_flag("--version", "jaunt " JAUNT_VERSION);
    app_.require_subcommand(0, 1);
  }

  /// Registers a subcommand. Returns it and the options struct to bind its arguments to.
  template <class Options>
  std::pair<CLI::App&, Options&> add_command(const char* name, const char* description,
                                             ExitStatus (*run_command)(const Options&, const Console&)) {
    const auto options = std::make_shared<Options>();
    CLI::App* command = app_.add_subcommand(name, description);
    command->callback([this, options, run_command] {
      selected_command_ = [options, run_command](const Console& console) {
        return run_command(*options, console);
      };
    });
    if constexpr (requires { options->should_print_json; })
      command->add_flag("--json", options->should_print_json, "Print JSON");
    return {*command, *options};
  }

  Command parse_command(int argument_count, char** arguments) {
    try {
      app_.parse(argument_count, arguments);
    } catch (const CLI::Success& request) {
      std::ostringstream text;
      app_.exit(request, text);
      return [help = text.str()](const Console& console) {
        console.print_results(help);
        return kExitSuccess;
      };
    } catch (const CLI::ParseError& error) {
      throw InputError(std::string(error.what()) + "\nSee --help");
    }
    if (!selected_command_) throw InputError("a command is required\n" + app_.help());
    return selected_command_;
  }

 private:
  CLI::App app_{"Samples multimodal posteriors and solves large semidefinite programs.", "jaunt"};
  Command selected_command_;
};

template <class Options>
void add_run_file_options(CLI::App& command, Options& options) {
  command.add_option("RUN.toml", options.run_file, "The run file")->required();
  command.add_option("--set", options.overrides, "Override a key of the run file")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_sample_command(CommandLineParser& parser) {
  auto [command, options] =
      parser.add_command("sample", "Sample a posterior, or resume or extend its run", run_sample_command);
  add_run_file_options(command, options);
  command.add_option("--output", options.output_path, "The result file")->type_name("FILE.h5");
  command.add_flag("--fresh", options.fresh, "Rename an existing run to a backup and start a new one");
}

void add_check_command(CommandLineParser& parser) {
  auto [command, options] = parser.add_command(
      "check", "Estimate a run's evaluation count, time, efficiency, memory and disk space",
      run_check_command);
  add_run_file_options(command, options);
  command.add_option("--seconds", options.max_pilot_seconds, "Time limit of the pilot run [10]")
      ->check(CLI::Range(0.001, 1e6));
  command.add_option("--cores", options.core_count, "Core count of the forecast [that of this command]")
      ->check(CLI::Range(1, 100'000'000));
}

void add_bench_command(CommandLineParser& parser) {
  auto [command, options] =
      parser.add_command("bench", "Measure scaling on 1, 2, 4, ... and all of the ranks", run_bench_command);
  command.add_option("--workload", options.workloads, "[islands ladder sdp]")
      ->check(CLI::IsMember(list_workload_names()));
  command.add_option("--scaling", options.scalings, "[both]")->check(CLI::IsMember({"strong", "weak"}));
  command
      .add_option("--size", options.problem_size,
                  "Walker or vertex count: total for strong scaling, per core for weak [50000]")
      ->check(CLI::Range(1, 100'000'000));
  command.add_option("--microseconds", options.evaluation_microseconds, "Time per likelihood evaluation [3]")
      ->check(CLI::Range(0.0, 1e7));
  command.add_flag("--uneven", options.has_variable_cost,
                   "Vary the evaluation time by a factor of 100 between points");
  command.add_option("--steps", options.step_count, "Number of timed steps [5]")
      ->check(CLI::Range(1, 100'000));
  command.add_flag("--cpu-time", options.should_use_cpu_time, "Measure CPU time, for more ranks than cores");
  command.add_option("--plot", options.plot_path, "Write a scaling plot to this file")->type_name("FILE.svg");
  command.add_option("--output", options.output_path, "The result file; enables checkpoints and resuming")
      ->type_name("FILE.h5");
  command.add_flag("--fresh", options.fresh, "Rename an existing study to a backup and start a new one");
  command.add_option("--max-seconds", options.max_seconds,
                     "Stop after this many seconds, with exit status 75");
}

void add_summary_command(CommandLineParser& parser) {
  auto [command, options] =
      parser.add_command("summary", "Print the results of a run, finished or not", run_summary_command);
  command.add_option("FILE.h5", options.result_path, "The result file")->required();
}

void add_export_command(CommandLineParser& parser, const char* name, const char* description,
                        ExitStatus (*run_command)(const ExportOptions&, const Console&)) {
  auto [command, options] = parser.add_command(name, description, run_command);
  command.add_option("FILE.h5", options.result_path, "The result file")->required();
  command.add_option("-o,--output", options.output_path, "The output file [standard output]")
      ->type_name("FILE");
}

template <class Enum>
void add_enum_option(CLI::App& command, const char* name, Enum& value,
                     const std::map<std::string, Enum>& choices, const char* description) {
  command
      .add_option_function<std::string>(
          name, [&value, choices](const std::string& token) { value = choices.at(token); }, description)
      ->check(CLI::IsMember(choices));
}

template <class Options>
void add_sdp_options(CLI::App& command, Options& options) {
  if constexpr (requires { options.solver.gap; }) {
    command.add_option("--gap", options.solver.gap, "The target relative gap [1e-3; 1e-2 if entropic]");
    std::map<std::string, SdpMethod> methods{{"auto", SdpMethod::automatic},
                                             {"entropic", SdpMethod::entropic}};
    if constexpr (requires { options.solver.trace_limit; })
      methods.insert({{"low-rank", SdpMethod::low_rank}, {"interior-point", SdpMethod::interior_point}});
    add_enum_option(command, "--method", options.solver.method, methods, "The algorithm [auto]");
    command.add_option("--max-iterations", options.solver.max_iterations, "The iteration limit");
  }
  command.add_option("--beta", options.solver.beta, "The inverse temperature [adaptive]");
  command.add_option("--seed", options.solver.seed, "The random seed [1]");
  command.add_option("--output", options.output_path, "The result file; enables checkpoints and resuming")
      ->type_name("FILE.h5");
  command.add_flag("--fresh", options.fresh, "Rename an existing run to a backup and start a new one");
  command.add_option("--max-seconds", options.max_seconds,
                     "Stop after this many seconds, with exit status 75");
  command.add_option("--checkpoint-seconds", options.checkpoint_seconds, "The time between checkpoints [60]");
  command.add_flag("--timings", options.should_report_timings, "Add CPU times and peak memory to the JSON");
}

template <class Options>
void add_graph_options(CLI::App& command, Options& options, const char* labels_option) {
  command.add_option("GRAPH", options.input_path, "Gset, an edge list, Matrix Market, METIS or DIMACS")
      ->required();
  add_enum_option(command, "--format", options.format,
                  {{"gset", GraphFormat::gset},
                   {"edges", GraphFormat::edges},
                   {"mtx", GraphFormat::matrix_market},
                   {"metis", GraphFormat::metis},
                   {"dimacs", GraphFormat::dimacs}},
                  "The graph's format [auto-detected]");
  command.add_option(labels_option, options.labels_path, "Write a line \"VERTEX LABEL\" for each vertex")
      ->type_name("FILE");
  add_sdp_options(command, options);
}

void add_search_options(CLI::App& command, SearchBudget& budget) {
  command.add_option("--search-seconds", budget.seconds, "Search this long for a better solution [0]");
  command.add_option("--search-sweeps", budget.sweeps, "Search for this many sweeps, reproducibly [0]");
}

void add_qubo_command(CommandLineParser& parser) {
  auto [command, options] = parser.add_command(
      "qubo", "Minimize x'Qx over x in {0, 1}, and bound the minimum from below", run_qubo_command);
  command.add_option("FILE", options.input_path, "Q, as Matrix Market, a coordinate list or a matrix")
      ->required();
  add_enum_option(command, "--format", options.format,
                  {{"mtx", QuboFormat::matrix_market},
                   {"coordinates", QuboFormat::coordinates},
                   {"matrix", QuboFormat::matrix}},
                  "The file's format [auto-detected]");
  command.add_option("--solution", options.labels_path, "Write a line \"VARIABLE VALUE\" for each variable")
      ->type_name("FILE");
  add_sdp_options(command, options);
  add_search_options(command, options.solver.search);
}

void add_sdp_commands(CommandLineParser& parser) {
  auto [maxcut, cut_options] = parser.add_command(
      "maxcut", "Find a large cut of a graph, and an upper bound on the maximum cut", run_maxcut_command);
  add_graph_options(maxcut, cut_options, "--cut");
  add_search_options(maxcut, cut_options.solver.search);
  add_qubo_command(parser);

  auto [sdp, program_options] =
      parser.add_command("sdp", "Solve a semidefinite program, and bound its optimum", run_sdp_command);
  sdp.add_option("PROBLEM.dat-s", program_options.input_path, "The problem, in SDPA sparse format")
      ->required();
  sdp.add_option("--trace", program_options.solver.trace_limit,
                 "Add the constraint that Tr Y is at most this");
  sdp.add_option("--solution", program_options.labels_path,
                 "Write the factor of Y and the multipliers, as JSON")
      ->type_name("FILE");
  add_sdp_options(sdp, program_options);

  auto [embed, embedding_options] =
      parser.add_command("embed", "Embed a graph's vertices, and cluster them", run_embed_command);
  embed.add_option("--clusters", embedding_options.solver.cluster_count, "The number of clusters")
      ->required();
  embed.add_option("--dimension", embedding_options.solver.dimension, "The embedding dimension [32 to 128]");
  add_graph_options(embed, embedding_options, "--labels");
}

}  // namespace

Command parse_arguments(int argument_count, char** arguments) {
  CommandLineParser parser;
  add_sample_command(parser);
  add_check_command(parser);
  add_summary_command(parser);
  add_export_command(parser, "report",
                     "Write an HTML page with a run's convergence status, estimates and plots",
                     run_report_command);
  add_export_command(parser, "draws", "Write a run's draws as CSV", run_draws_command);
  add_sdp_commands(parser);
  add_bench_command(parser);
  return parser.parse_command(argument_count, arguments);
}

}  // namespace jaunt
