#include "cli/export_commands.hpp"

#include "report/csv.hpp"
#include "report/export_file.hpp"
#include "report/html_report.hpp"

namespace jaunt {
namespace {

void write_export(const ExportOptions& options, const Console& console,
                  const std::function<void(const ChunkWriter&)>& generate_content) {
  if (options.output_path.empty())
    return generate_content([&](std::string_view text) { console.print_results(text); });
  ExportFile file{options.output_path, read_input_paths(options.result_path)};
  file.protected_paths.emplace_back(options.result_path);
  file.write_chunks(generate_content);
}

}  // namespace

ExitStatus run_report_command(const ExportOptions& options, const Console& console) {
  console.get_communicator().run_on_root([&] {
    const std::string page = render_report(options.result_path);
    write_export(options, console, [&](const ChunkWriter& write_chunk) { write_chunk(page); });
  });
  return kExitSuccess;
}

ExitStatus run_draws_command(const ExportOptions& options, const Console& console) {
  console.get_communicator().run_on_root([&] {
    const ResultFile file(options.result_path);
    write_export(options, console, [&](const ChunkWriter& write_chunk) { write_csv(file, write_chunk); });
    if (!file.get_record().summary.converged) console.log_message("warning: this run has not converged");
  });
  return kExitSuccess;
}

}  // namespace jaunt
